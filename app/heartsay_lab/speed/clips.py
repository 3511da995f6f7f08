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
from heartsay_lab.harness.utterances import QUESTIONS, REMARKS
from heartsay_lab.speed.wer import read_manifest

SHORTEST_SECONDS, LONGEST_SECONDS = 2, 15
AUDIO_SUFFIXES = {".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a"}


@dataclass(frozen=True)
class Clip:
    """Speech that ends on its last sound, from which every wait is counted. A right reply holds the word `answer`."""

    audio: Samples
    text: str | None
    answer: str | None = None
    recorded: bool = False

    @property
    def seconds(self) -> float:
        """The length of the audio."""
        return len(self.audio) / RATE


def spoken(runtime: Runtime, lines: Iterable[tuple[str, str | None]]) -> Iterator[Clip]:
    """A clip in the second voice for each text and any answer that it needs. Each starts on its first sound."""
    person = runtime.sample_speaker()
    for text, answer in lines:
        audio = resample(person.speak(text), person.rate)
        yield Clip(audio[len(audio) - last_sound(audio[::-1]) : last_sound(audio)], text, answer)


def recorded(runtime: Runtime, paths: Sequence[Path]) -> Iterator[Clip]:
    """The recordings of a turn's length in these files, folders or manifests, in a seeded order.

    Raises `InputError` if paths are given and none is that long.
    """
    sources: list[tuple[Path, str | None]] = []
    for path in paths:
        if path.suffix.lower() == ".csv" or (path / "manifest.csv").is_file():
            sources += read_manifest(path)
        elif path.is_dir():
            sources += [(file, None) for file in sorted(path.iterdir()) if file.suffix.lower() in AUDIO_SUFFIXES]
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
    """`count` clips. Every other one needs a memory. Of the rest, every other is a real recording, if there are any."""
    real = list(islice(recorded(runtime, recordings), max(1, count // 4)))
    remarks = spoken(runtime, ((text, None) for text in cycle(REMARKS)))
    others = chain.from_iterable(zip(remarks, cycle(real))) if real else remarks
    questions = spoken(runtime, ((each.asked, each.answer) for each in cycle(QUESTIONS)))
    return list(islice(chain.from_iterable(zip(others, questions, strict=False)), count))
