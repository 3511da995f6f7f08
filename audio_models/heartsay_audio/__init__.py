"""Heartsay's audio models: arrays in, dataclasses out, and no knowledge of the application.

Each model lives in its own module, so importing one does not load the runtimes of the others.
"""

import os

# ONNX Runtime reads this once, when it loads, and otherwise reports usage to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
from numpy.typing import NDArray

__all__ = ["RATE", "AudioError", "ModelLoadError", "Samples", "first_line"]

RATE = 16_000
"""Samples a second for every model that listens."""

Samples = NDArray[np.float32]
"""Mono audio between -1 and 1."""


class AudioError(Exception):
    """Audio or an audio model cannot be used. The message names the cause and the fix."""


class ModelLoadError(AudioError):
    """A model's files, or the libraries of its device, are missing or damaged."""


def first_line(error: BaseException | str) -> str:
    """The start of a library's error, to quote in a message of one line."""
    return str(error).strip().partition("\n")[0]
