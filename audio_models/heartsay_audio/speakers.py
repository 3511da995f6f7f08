"""Opening a voice with the engine that its file is for."""

from pathlib import Path

from heartsay_audio.kokoro import KokoroSpeaker
from heartsay_audio.tts import PiperSpeaker, Speaker


def open_speaker(voice: Path, *, device: str = "cpu", threads: int = 0, repeatable: bool = False) -> Speaker:
    """A `.bin` file is Kokoro's, and any other is Piper's. Only Piper varies its timing, unless it is `repeatable`.

    On any `device` but "cpu", PyTorch runs Piper's network. Kokoro stays on the CPU.
    """
    if voice.suffix == ".bin":
        return KokoroSpeaker(voice, threads=threads)
    if device == "cpu":
        return PiperSpeaker(voice, threads=threads, repeatable=repeatable)
    from heartsay_audio.accelerated.vits import TorchVoice

    return PiperSpeaker(voice, repeatable=repeatable, session=TorchVoice.load(voice, device))
