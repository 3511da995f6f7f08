"""What the benchmarks of a spoken turn say into the microphone."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, cycle, islice
from pathlib import Path

import numpy as np

from heartsay.errors import InputError
from heartsay.runtime import Runtime
from heartsay_audio import RATE, Samples
from heartsay_audio.files import read_audio, resample
from heartsay_audio.vad import last_sound
from heartsay_lab.latency_turns import QUESTIONS, REMARKS
from heartsay_lab.wer import read_manifest

SHORTEST_SECONDS, LONGEST_SECONDS = 2, 15
_AUDIO_SUFFIXES = {".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a"}


@dataclass(frozen=True)
class Clip:
    """It ends on its last sample of speech, from which every wait is counted."""

    audio: Samples
    text: str | None
    answer: str | None = None
    recorded: bool = False

    @property
    def seconds(self) -> float:
        return len(self.audio) / RATE


def spoken(runtime: Runtime, lines: Iterable[tuple[str, str | None]]) -> Iterator[Clip]:
    """Texts, each with any answer that it needs, in the second voice. They start on their first sound."""
    person = runtime.sample_speaker()
    for text, answer in lines:
        audio = resample(person.speak(text), person.rate)
        yield Clip(audio[len(audio) - last_sound(audio[::-1]) : last_sound(audio)], text, answer)


def recorded(runtime: Runtime, paths: Sequence[Path]) -> Iterator[Clip]:
    """The recordings that hold a turn's length of speech, in a seeded order."""
    sources: list[tuple[Path, str | None]] = []
    for path in paths:
        if path.suffix.lower() == ".csv" or (path / "manifest.csv").is_file():
            sources += read_manifest(path)
        elif path.is_dir():
            sources += [(file, None) for file in sorted(path.iterdir()) if file.suffix.lower() in _AUDIO_SUFFIXES]
        else:
            sources.append((path, None))
    found = False
    for at in np.random.default_rng(0).permutation(len(sources)):
        audio = read_audio(sources[at][0])
        if spans := runtime.analyzer.vad.segments(audio):
            clip = Clip(audio[spans[0][0] : last_sound(audio[: spans[-1][1]])], sources[at][1], recorded=True)
            if SHORTEST_SECONDS <= clip.seconds <= LONGEST_SECONDS:
                found = True
                yield clip
    if paths and not found:
        raise InputError(f"No recording holds {SHORTEST_SECONDS} to {LONGEST_SECONDS} s of speech: give others.")


def prepare_clips(runtime: Runtime, count: int, recordings: Sequence[Path]) -> list[Clip]:
    """Every other turn needs a memory. Of the rest, every other is a real recording, if there are any."""
    real = list(islice(recorded(runtime, recordings), max(1, count // 4)))
    remarks = spoken(runtime, ((text, None) for text in cycle(REMARKS)))
    others = chain.from_iterable(zip(remarks, cycle(real))) if real else remarks
    questions = spoken(runtime, ((each.asked, each.answer) for each in cycle(QUESTIONS)))
    return list(islice(chain.from_iterable(zip(others, questions, strict=False)), count))
