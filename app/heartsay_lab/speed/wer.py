"""Word error rate of Heartsay's transcription, beside faster-whisper's own on the same model."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from num2words import num2words
from rapidfuzz.distance import Levenshtein

from heartsay.errors import InputError
from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress
from heartsay.voice import words_of
from heartsay_audio import RATE, Samples
from heartsay_audio.ctranslate import CTranslateEngine
from heartsay_audio.files import read_audio
from heartsay_audio.spoken import spoken_form
from heartsay_audio.stt import MAX_SECONDS, Whisper
from heartsay_lab.harness import read_table

# Whisper's own limit for a window.
MOST_TOKENS = 224


def transcribe(whisper: Whisper, audio: Samples) -> str:
    """The text from faster-whisper's own `transcribe`, with one beam.

    It does not run on a GPU here, so there the same work is done by Heartsay's engine: a pass over each full window.
    """
    engine, size = whisper.engine, MAX_SECONDS * RATE
    if not isinstance(engine, CTranslateEngine):
        windows = np.pad(audio, (0, -len(audio) % size)).reshape(-1, size)
        return " ".join(engine.decode(engine.encode(window), MOST_TOKENS).text for window in windows)
    segments, _ = engine.model.transcribe(audio, language="en", beam_size=1)
    return " ".join(segment.text.strip() for segment in segments)


def words(text: str) -> list[str]:
    """Lower-case words as they are said, so that "Mr. 2" and "mister two" are the same."""
    said = re.sub(r"\d{1,12}", lambda number: f" {num2words(int(number[0]))} ", spoken_form(text))
    return re.findall(r"[^\W_]+(?:'[^\W_]+)*", said.lower())


def word_error_rate(references: Sequence[str], transcripts: Sequence[str]) -> float:
    """The word edits between each reference and its transcript, over the words of all references."""
    pairs = [(words(said), words(heard)) for said, heard in zip(references, transcripts, strict=True)]
    return sum(Levenshtein.distance(*pair) for pair in pairs) / max(1, sum(len(said) for said, _ in pairs))


def read_manifest(path: Path) -> list[tuple[Path, str]]:
    """Each recording's path and words, from a CSV or a folder's `manifest.csv`. Raises `InputError` if it is bad."""
    path = path / "manifest.csv" if path.is_dir() else path
    rows = read_table(path, ("path", "text"))
    if not rows or not all(map(all, rows)):
        raise InputError(f"{path} is no manifest: give it the columns path and text, filled in on every row.")
    return [(path.parent / name, text) for name, text in rows]


def measure(runtime: Runtime, manifest: Path, progress: Progress) -> dict[str, float]:
    """Run `eval wer`: the number of clips, and each system's word error rate on them."""
    clips = read_manifest(manifest)
    if not isinstance(runtime.whisper.engine, CTranslateEngine):
        raise InputError("faster-whisper runs only on the CPU: compare with it by adding --device cpu.")
    ours, theirs = [], []
    for done, (path, _) in enumerate(clips, 1):
        audio = read_audio(path)
        ours.append(words_of(runtime.analyzer.analyze_recording(audio)))
        theirs.append(transcribe(runtime.whisper, audio))
        progress("Transcribing", done, len(clips))
    said = [text for _, text in clips]
    return {
        "clips": len(clips),
        "heartsay": round(word_error_rate(said, ours), 4),
        "faster_whisper": round(word_error_rate(said, theirs), 4),
    }
