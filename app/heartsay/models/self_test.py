"""Run one model once on CUDA, as a child process: `python -m heartsay.models.self_test KIND PATH`."""

import sys
from pathlib import Path

import numpy as np

from heartsay.config import LlmSettings
from heartsay.llm import Message, Request
from heartsay.models.catalog import Kind
from heartsay.models.devices import load_cuda_libraries
from heartsay_audio import RATE


def run(kind: Kind, model: Path, device: str) -> None:
    """Load the model on `device` and use it once. Whatever the runtime raises is passed on."""
    if kind is Kind.ASR:
        from heartsay_audio.stt import Whisper

        Whisper(model, name=model.name, device=device).transcribe(np.zeros(RATE, dtype=np.float32))
    elif kind is Kind.VOICE:
        from heartsay_audio.speakers import open_speaker

        open_speaker(model, device=device).speak("Hello.")
    else:
        from heartsay.llm.embedded import EmbeddedModel

        chat = EmbeddedModel(model, LlmSettings(), device=device).chat()
        list(chat.stream(Request([Message("user", "Hello.")], 2)))


if __name__ == "__main__":
    load_cuda_libraries()
    run(Kind(sys.argv[1]), Path(sys.argv[2]), "cuda")
