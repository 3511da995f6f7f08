"""What the long evaluations share: a run that resumes, a model for any role, intervals, and the HTML report."""

from heartsay_lab.study.charts import Bar
from heartsay_lab.study.folder import Records, RunFolder
from heartsay_lab.study.report import Line, Report
from heartsay_lab.study.retries import FailedError, Retries
from heartsay_lab.study.roles import ModelSpec, Role, json_object, open_model, open_role
from heartsay_lab.study.statistics import (
    Estimate,
    derived_seed,
    kappa,
    mean,
    paired_difference,
    rate,
    resampled,
)

__all__ = [
    "Bar",
    "Estimate",
    "FailedError",
    "Line",
    "ModelSpec",
    "Records",
    "Report",
    "Retries",
    "Role",
    "RunFolder",
    "derived_seed",
    "json_object",
    "kappa",
    "mean",
    "open_model",
    "open_role",
    "paired_difference",
    "rate",
    "resampled",
]
