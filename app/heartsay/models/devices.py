"""Choosing CUDA or the CPU for each stage, and on a GPU, the largest model that fits."""

import logging
import re
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from heartsay.config import LARGER_ASR, LARGER_LLM, Settings
from heartsay.errors import DeviceError
from heartsay.gpu import Gpu, NoGpuError, find_gpu
from heartsay.models.catalog import LARGEST_ASR, Asset, Kind
from heartsay.models.store import ModelStore

logger = logging.getLogger(__name__)

# The first use of a GPU can compile kernels.
SELF_TEST_SECONDS = 300
# What a GPU needs besides an LLM's weights: its cache and graphs, CUDA itself, and the speech models.
SPARE_GIGABYTES = 3
# Unless the settings name a model, it is the first of these for which the GPU has this many gigabytes.
_DEFAULTS = {Kind.ASR: {LARGEST_ASR: 15, LARGER_ASR: 6}, Kind.LLM: {LARGER_LLM: 10}}


@dataclass(frozen=True)
class Placement:
    """Where a stage runs, "cpu" or "cuda", why, in words for `heartsay doctor`, and the model that it has there."""

    device: str
    reason: str
    asset: Asset


def self_test(kind: Kind, model: Path, settings: Settings) -> str | None:
    """Run the model once on CUDA and say what failed. A failure can spoil CUDA for its process, so a child runs it."""
    arguments = [kind, str(model), str(settings.llm.context_tokens)]
    command = [sys.executable, "-m", "heartsay.models.self_test", *arguments]
    try:
        child = subprocess.run(command, capture_output=True, text=True, timeout=SELF_TEST_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        return "its self-test hung"
    if not child.returncode:
        return None
    lines = child.stderr.strip().splitlines() or [f"its self-test ended with status {child.returncode}"]
    missing = re.search(r"[\w.+-]+\.so[.\d]*(?=: cannot open| is not found)", child.stderr)
    return f"{missing[0]} is missing" if missing else lines[-1]


class Devices:
    """Each method takes the model that a stage would have on the CPU."""

    def __init__(self, settings: Settings, models: ModelStore) -> None:
        self._settings, self._models = settings, models
        self._warned = False

    @cached_property
    def gpu(self) -> Gpu | DeviceError:
        """The GPU to use, or why there is none."""
        if self._settings.device == "cpu":
            return NoGpuError("The settings ask for the CPU.")
        try:
            return find_gpu()
        except DeviceError as error:
            return error

    def planned(self, asset: Asset) -> Asset:
        """The model that the stage gets if its self-test passes. Nothing is fetched or run."""
        if isinstance(self.gpu, Gpu):
            with suppress(DeviceError):
                return self._for_gpu(asset, self.gpu)
        return asset

    def place(self, asset: Asset) -> Placement:
        """Put a stage on CUDA when it works there. `auto` falls back and says why; `cuda` raises `DeviceError`."""
        wanted, gpu = self._settings.device, self.gpu
        if wanted == "cpu":
            return Placement("cpu", "as configured", asset)
        if isinstance(gpu, DeviceError):
            if wanted == "cuda":
                raise DeviceError(f'{gpu} With device = "auto", the models run on the CPU.')
            if not (isinstance(gpu, NoGpuError) or self._warned):
                logger.warning("%s Until then, the models run on the CPU.", gpu)
                self._warned = True
            return Placement("cpu", "no GPU can be used", asset)
        if asset.is_kokoro or (asset.kind is Kind.VOICE and asset.name.endswith(".bin")):
            return Placement("cpu", "Kokoro runs only there", asset)
        try:
            larger = self._for_gpu(asset, gpu)
        except DeviceError as error:
            failure: str | None = str(error)
        else:
            if not (failure := self_test(asset.kind, self._models.ready(larger), self._settings)):
                return Placement("cuda", "its self-test passed", larger)
        fix = "fix that, or choose another model"
        if wanted == "cuda":
            raise DeviceError(f'The {asset.kind} model cannot run on CUDA ({failure}): {fix}, or set device = "auto".')
        logger.warning("The %s model runs on the CPU, as CUDA failed (%s): %s.", asset.kind, failure, fix)
        return Placement("cpu", str(failure), asset)

    def _for_gpu(self, asset: Asset, gpu: Gpu) -> Asset:
        """Raises `DeviceError` for an LLM that is known to be too large, so that it is not fetched in vain."""
        if asset.kind is Kind.VOICE:
            return asset
        section = self._settings.llm if asset.kind is Kind.LLM else self._settings.asr
        defaults = {} if "model" in section.model_fields_set else _DEFAULTS[asset.kind]
        name = next((name for name, least in defaults.items() if gpu.gigabytes >= least), asset.name)
        chosen = Asset(asset.kind, name, "cuda")
        needed = (chosen.megabytes or 0) / 1000 + SPARE_GIGABYTES
        if asset.kind is Kind.LLM and needed > gpu.gigabytes:
            raise DeviceError(f"{name} needs about {needed:.1f} GB, and the GPU has {gpu.gigabytes:.1f}")
        return chosen
