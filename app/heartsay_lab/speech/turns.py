"""Turns that are cut at a pause, and the wait after a finished one, through the real detector on a simulated clock.

A turn that is cut may then be said again to a whole call, which joins its halves if little of the reply was played.
"""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np

from heartsay.config import TurnSettings
from heartsay.errors import InputError
from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress
from heartsay.voice import SpeechAnalyzer
from heartsay.voice.turn_detection import TurnDetector, Utterance
from heartsay.voice.turn_rules import pause_needed
from heartsay.voice.worker import Worker
from heartsay_audio import RATE, Samples
from heartsay_audio.vad import WINDOW
from heartsay_lab.harness import scratch_memory
from heartsay_lab.harness.files import read_text
from heartsay_lab.speech.stepped import paused_turn
from heartsay_lab.speed.clips import spoken

SHORTEST_PAUSE, LONGEST_PAUSE = 0.5, 1.5
# The voice holds its pitch before a comma, as a person who will go on mostly does, and drops it before a full stop.
PITCHES = {"level": ",", "falling": "."}
CALLED_PITCH = "level"
# This much of the words after the last pause shows whether the turn was still open.
RESUMED = RATE // 4
STAGE_SECONDS = 600


@dataclass(frozen=True)
class _WithoutCaptions(SpeechAnalyzer):
    """Captions of unfinished speech decide nothing here, and would be most of the work."""

    def transcribe(self, audio: Samples) -> str:
        return ""


class _Listener:
    """A call's part in turn detection, for a person who is not upset."""

    def __init__(self, analyzer: SpeechAnalyzer, settings: TurnSettings) -> None:
        self._analyzer, self._settings = analyzer, settings
        self.pauses: list[dict[str, Any]] = []
        self.ended = False

    async def on_pause(self, utterance: Utterance) -> float:
        unfinished = self._analyzer.heads.is_unfinished(utterance.text)
        wait = pause_needed(unfinished=unfinished, distressed=False, settings=self._settings)
        self.pauses.append({"heard": utterance.text, "wait": wait})
        return wait

    def on_turn_ended(self) -> None:
        self.ended = True

    def known_names(self) -> Sequence[str]:
        return ()

    def on_speech_started(self) -> None: ...
    def on_speech(self, seconds: float) -> None: ...
    def on_speech_resumed(self) -> None: ...
    async def on_partial_transcript(self, text: str) -> None: ...


async def _listen(runtime: Runtime, audio: Samples) -> _Listener:
    """Play the audio until the turn ends. Time stands still while a model works."""
    analyzer = _WithoutCaptions(*(getattr(runtime.analyzer, each.name) for each in fields(SpeechAnalyzer)))
    listener, worker = _Listener(analyzer, runtime.settings.turns), Worker("heartsay-stt", STAGE_SECONDS)
    detector, audio = TurnDetector(analyzer, listener, worker), np.pad(audio, (RATE // 2, 0))
    try:
        for at in range(0, len(audio), WINDOW):
            detector.push(audio[at : at + WINDOW], at / RATE)
            await worker.run(lambda: None)
            if listener.ended:
                break
    finally:
        await detector.abandon()
        worker.close()
    return listener


def read_lines(path: Path) -> list[str]:
    """The lines of a set that are neither blank nor comments. Raises `InputError` if there are none."""
    if lines := [line for line in map(str.strip, read_text(path).splitlines()) if line and not line.startswith("#")]:
        return lines
    raise InputError(f"{path} is empty: give it one turn a line.")


def _in_a_call(runtime: Runtime, parts: Sequence[Samples], pause: float, reply_after: float) -> dict[str, bool]:
    with scratch_memory(runtime):
        return asyncio.run(paused_turn(partial(runtime.call, guest=True), parts, pause, reply_after))


def _trials(
    runtime: Runtime, paused: Sequence[str], finished: Sequence[str], reply_after: Sequence[float]
) -> Iterator[dict[str, Any]]:
    def speech(texts: Sequence[str]) -> list[Samples]:
        return [clip.audio for clip in spoken(runtime, ((text, None) for text in texts))]

    pauses = np.random.default_rng(0).permutation(np.linspace(SHORTEST_PAUSE, LONGEST_PAUSE, len(paused)))
    parts = [[part.strip() for part in line.split("|")] for line in paused]
    rests = speech([each[-1] for each in parts])
    for pitch, mark in PITCHES.items():
        said = iter(speech([part.rstrip(".,…") + mark for each in parts for part in each[:-1]]))
        for line, each, rest, pause in zip(paused, parts, rests, pauses, strict=True):
            before = [next(said) for _ in each[:-1]]
            padded = (np.pad(part, (0, int(pause * RATE))) for part in before)
            heard = asyncio.run(_listen(runtime, np.concatenate([*padded, rest[:RESUMED]])))
            # A turn that the detector holds open gets no reply in its pause, so it needs no call.
            delays = reply_after if heard.ended and pitch == CALLED_PITCH else ()
            calls = {delay: _in_a_call(runtime, [*before, rest], pause, delay) for delay in delays}
            trial = {"kind": pitch, "text": line, "pause": round(pause, 2), "cut": heard.ended, "pauses": heard.pauses}
            yield trial | {"calls": calls}
    for line, audio in zip(finished, speech(finished), strict=True):
        heard = asyncio.run(_listen(runtime, np.pad(audio, (0, RATE))))
        yield {"kind": "finished", "text": line, "pauses": heard.pauses}


def measure(
    runtime: Runtime, folder: Path, progress: Progress, reply_after: Sequence[float] = ()
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Run `eval turns` on a folder's `pauses.txt` and `finished.txt`. Gives each trial, and the summary.

    For each of `reply_after`, the cut turns go through a call whose reply takes that many seconds. That needs the LLM.
    """
    paused, finished = read_lines(folder / "pauses.txt"), read_lines(folder / "finished.txt")
    if not all("|" in line and all(any(map(str.isalnum, part)) for part in line.split("|")) for line in paused):
        raise InputError(f"{folder / 'pauses.txt'} has a line with no pause: put | between two of its words.")
    trials = []
    for trial in _trials(runtime, paused, finished, reply_after):
        trials.append(trial)
        progress("Listening", len(trials), len(PITCHES) * len(paused) + len(finished))
    waits = [each["pauses"][-1]["wait"] for each in trials if each["kind"] == "finished" and each["pauses"]] or [0]
    called = [each["calls"] for each in trials if each.get("calls")]
    return trials, {
        "paused": len(paused),
        "cut": {pitch: sum(each["cut"] for each in trials if each["kind"] == pitch) for pitch in PITCHES},
        "calls": [
            {"reply_after": delay} | {key: sum(each[delay][key] for each in called) for key in ("talked_over", "split")}
            for delay in reply_after
        ],
        "finished": len(finished),
        "waited_longer": sum(wait > runtime.settings.turns.pause_seconds for wait in waits),
        "median_wait": median(waits),
        "mean_wait": round(fmean(waits), 3),
    }
