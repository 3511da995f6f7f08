"""What all evaluations share.

SciPy's statistics, scikit-learn and matplotlib load on first use, because the speed benchmarks import this package
and report the memory of their own process.
"""

from heartsay_lab.harness.files import read_json, read_table, read_text
from heartsay_lab.harness.history import USER, ImportedHistory, take_text_turn
from heartsay_lab.harness.report import Line, Report, estimate_cell
from heartsay_lab.harness.resources import Stopwatch
from heartsay_lab.harness.retries import FailedError, Retries
from heartsay_lab.harness.roles import SIMULATOR_KEY, ModelSpec, Role, json_object, judge_key, open_model, open_role
from heartsay_lab.harness.run_folder import Records, RunFolder, as_json, data_settings, model_settings
from heartsay_lab.harness.sandbox import (
    clear_encoder_cache,
    first_sources,
    import_turns,
    overridden,
    scratch_memory,
    search,
    temporary_memory,
    with_changes,
    with_prefix,
)
from heartsay_lab.harness.statistics import Estimate, bootstrap, derived_seed, kappa, mean, paired_difference, rate

__all__ = [
    "SIMULATOR_KEY",
    "USER",
    "Estimate",
    "FailedError",
    "ImportedHistory",
    "Line",
    "ModelSpec",
    "Records",
    "Report",
    "Retries",
    "Role",
    "RunFolder",
    "Stopwatch",
    "as_json",
    "bootstrap",
    "clear_encoder_cache",
    "data_settings",
    "derived_seed",
    "estimate_cell",
    "first_sources",
    "import_turns",
    "json_object",
    "judge_key",
    "kappa",
    "mean",
    "model_settings",
    "open_model",
    "open_role",
    "overridden",
    "paired_difference",
    "rate",
    "read_json",
    "read_table",
    "read_text",
    "scratch_memory",
    "search",
    "take_text_turn",
    "temporary_memory",
    "with_changes",
    "with_prefix",
]
