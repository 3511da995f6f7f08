"""Run one model once on CUDA, as a child process: `python -m heartsay.models.self_test KIND PATH CONTEXT_TOKENS`."""

import sys
from pathlib import Path

import numpy as np

from heartsay.config import LlmSettings
from heartsay.llm import Message, Request
from heartsay.models.catalog import Kind
from heartsay_audio import RATE, first_line


def run(kind: Kind, model: Path, settings: LlmSettings, device: str) -> None:
    """Load the model into PyTorch on `device` and use it once. Whatever fails is passed on."""
    if kind is Kind.ASR:
        from heartsay_audio.accelerated.whisper import TorchEngine
        from heartsay_audio.stt import Whisper

        Whisper(TorchEngine.load(model, device), name=model.name).transcribe(np.zeros(RATE, dtype=np.float32))
    elif kind is Kind.VOICE:
        from heartsay_audio.speakers import open_speaker

        open_speaker(model, device=device).speak("Hello.")
    else:
        from heartsay.llm.accelerated import AcceleratedModel

        chat = AcceleratedModel.load(model, settings, device).chat()
        list(chat.stream(Request([Message("user", "Hello.")], 2)))


if __name__ == "__main__":
    try:
        run(Kind(sys.argv[1]), Path(sys.argv[2]), LlmSettings(context_tokens=int(sys.argv[3])), "cuda")
    except Exception as error:  # the parent shows the last line
        sys.exit(first_line(error.__cause__ or error))
