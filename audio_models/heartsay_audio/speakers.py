"""Opening a voice with the engine that its file is for."""

from pathlib import Path

from heartsay_audio.kokoro import KokoroSpeaker
from heartsay_audio.tts import PiperSpeaker, Speaker


def open_speaker(voice: Path, *, device: str = "cpu", threads: int = 0, repeatable: bool = False) -> Speaker:
    """A `.bin` file is Kokoro's, and any other is Piper's. Only Piper varies its timing, unless it is `repeatable`."""
    if voice.suffix == ".bin":
        return KokoroSpeaker(voice, device=device, threads=threads)
    return PiperSpeaker(voice, device=device, threads=threads, repeatable=repeatable)
