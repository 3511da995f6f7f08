"""How often a recording gets a request to repeat it."""

from collections import Counter
from pathlib import Path
from typing import Any

from heartsay.errors import InputError
from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress
from heartsay.voice.analyzer import doubt_about
from heartsay_audio.files import read_audio
from heartsay_lab.speed.clips import AUDIO_SUFFIXES
from heartsay_lab.speed.strain import with_noise


def measure(runtime: Runtime, folder: Path, clips: int, noise: Path | None, progress: Progress) -> dict[str, Any]:
    """Run `eval unheard` on up to `clips` recordings, spread evenly over a folder, with any `noise` as loud as each."""
    # Every other file, as the rest were in view when the thresholds were set.
    files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in AUDIO_SUFFIXES)[::2]
    if not files:
        raise InputError(f"{folder} holds no recordings: name a folder of them.")
    files, din = files[:: max(1, len(files) // clips)][:clips], read_audio(noise) if noise else None
    outcomes: Counter[str] = Counter(dict.fromkeys(("understood", "unclear", "not_english", "no_words"), 0))
    for done, path in enumerate(files, 1):
        audio = read_audio(path)
        segments = runtime.analyzer.analyze_recording(audio if din is None else with_noise(audio, din))
        outcomes[doubt_about(segments) or ("understood" if segments else "no_words")] += 1
        progress(f"Listening to {folder.name}", done, len(files))
    return {"folder": str(folder), "clips": len(files), **outcomes}
