"""Choosing CUDA or the CPU for each stage."""

import ctypes
import logging
import re
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path

from heartsay.errors import DeviceError
from heartsay.models.catalog import Kind

logger = logging.getLogger(__name__)

# The first use of a GPU can compile kernels.
SELF_TEST_SECONDS = 300
_FIX = "install the CUDA libraries that docs/models.md lists"


@dataclass(frozen=True)
class Placement:
    """Where a stage runs, "cpu" or "cuda", and why, in words for `heartsay doctor`."""

    device: str
    reason: str


def _built_for_cuda() -> bool:
    """A build that carries CUDA as a plug-in lists no such provider until NVIDIA's libraries are loaded."""
    import onnxruntime

    return bool(onnxruntime.cuda_version) or "CUDAExecutionProvider" in onnxruntime.get_available_providers()


def cuda_obstacle(kind: Kind) -> str | None:
    """Say why this stage cannot even try CUDA, without loading a model."""
    import ctranslate2

    if not ctranslate2.get_cuda_device_count():
        return "no NVIDIA GPU is visible"
    if kind is not Kind.ASR and not _built_for_cuda():
        return "onnxruntime-gpu is not installed"
    return None


def load_cuda_libraries() -> None:
    """NVIDIA's wheels put their libraries where the system's loader does not look."""
    import onnxruntime

    if _built_for_cuda():
        with redirect_stdout(sys.stderr):
            onnxruntime.preload_dlls()
    # CTranslate2 is built on CUDA 12, whichever version ONNX Runtime and torch use. It opens cuBLAS by name, so the
    # library need only be loaded: its symbols stay out of the way of theirs.
    for library in Path(sysconfig.get_path("purelib")).glob("nvidia/cublas/lib/libcublas.so.12"):
        with suppress(OSError):  # the self-test then names it
            ctypes.CDLL(str(library))


def self_test(kind: Kind, model: Path) -> str | None:
    """Run the model once on CUDA and say what failed. A missing library can abort, so a child runs it."""
    command = [sys.executable, "-m", "heartsay.models.self_test", kind, str(model)]
    try:
        child = subprocess.run(command, capture_output=True, text=True, timeout=SELF_TEST_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        return "its self-test hung"
    if not child.returncode:
        return None
    lines = child.stderr.strip().splitlines() or [f"its self-test ended with status {child.returncode}"]
    missing = re.search(r"[\w.+-]+\.so[.\d]*(?=: cannot open| is not found)", child.stderr)
    return f"{missing[0]} is missing" if missing else lines[-1].partition(": ")[2] or lines[-1]


def place(kind: Kind, wanted: str, cuda_model: Callable[[], Path]) -> Placement:
    """Put a stage on CUDA when it works there. `auto` falls back and says why; `cuda` refuses."""
    if wanted == "cpu":
        return Placement("cpu", "as configured")
    obstacle = cuda_obstacle(kind)
    failure = obstacle or self_test(kind, cuda_model())
    if not failure:
        load_cuda_libraries()
        return Placement("cuda", "its self-test passed")
    if wanted == "cuda":
        raise DeviceError(f'The {kind} model cannot run on CUDA ({failure}): {_FIX}, or set device = "auto".')
    if not obstacle:
        logger.warning("The %s model runs on the CPU, as CUDA failed (%s): %s.", kind, failure, _FIX)
    return Placement("cpu", failure)
