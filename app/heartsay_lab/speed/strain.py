"""Two faults that show only in time or memory: noise that slows transcription, and calls that leak."""

import asyncio
import threading
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import psutil

from heartsay.errors import InputError
from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress
from heartsay_audio import RATE, Samples
from heartsay_audio.files import read_audio
from heartsay_audio.stt import without_loops
from heartsay_lab.harness import Stopwatch
from heartsay_lab.harness.resources import settled_mb
from heartsay_lab.harness.utterances import QUESTIONS, REMARKS
from heartsay_lab.speed.clips import Clip, recorded, spoken
from heartsay_lab.speed.pipeline import HeartsayPipeline, stored_history, take_turn, until_mid_reply

CLIP_SECONDS = 4
CLIPS = 8
REPEATS = 3
# Memory is compared from this share of the calls on: call 10 of 50.
WARMED = 0.2
# Time for the threads of a call that has ended to leave.
TEARDOWN_SECONDS = 0.2
_CALL_TURNS = ("I like gardening.", "Why do cats purr?", "I feel tired.", "What is a comet?", "I made some soup.")


def with_noise(speech: Samples, noise: Samples) -> Samples:
    """Speech with the noise mixed in at 0 dB, repeated as needed. Raises `InputError` if the noise is silent."""
    noise = np.resize(noise, len(speech))
    if not noise.any():
        raise InputError("The noise is silent: give a recording with sound in it.")
    mixed: Samples = speech + noise * (np.linalg.norm(speech) / np.linalg.norm(noise))
    return mixed / max(1.0, float(np.abs(mixed).max()))


def _time_in_noise(runtime: Runtime, clips: Sequence[Clip], noise: Samples, progress: Progress) -> dict[str, Any]:
    """Each clip meets another stretch of the noise."""
    runtime.analyzer.warm_up()
    clean, noisy, loops = [], [], 0
    for done, clip in enumerate(clips):
        mixed = with_noise(clip.audio, np.roll(noise, -done * len(noise) // len(clips)))
        watches = Stopwatch(), Stopwatch()
        for _ in range(REPEATS):
            for audio, watch in zip((clip.audio, mixed), watches, strict=True):
                with watch.running():
                    text = runtime.whisper.transcribe(audio).text
        loops += without_loops(text) != text
        clean.append(watches[0].milliseconds()["wall"])
        noisy.append(watches[1].milliseconds()["wall"])
        progress("Transcribing", done + 1, len(clips))
    ratios = [slow / fast for slow, fast in zip(noisy, clean, strict=True)]
    return {
        "case": "slow-transcript",
        "clips": len(clips),
        "clean_ms": round(median(clean)),
        "noisy_ms": round(median(noisy)),
        "ratio": round(median(ratios), 2),
        "worst_ratio": round(max(ratios), 2),
        "loops": loops,
    }


def open_resources() -> dict[str, int]:
    """How many asyncio tasks, threads and open files the process has."""
    return {"tasks": len(asyncio.all_tasks()), "threads": threading.active_count(), "files": psutil.Process().num_fds()}


async def _repeat_calls(runtime: Runtime, clips: Sequence[Clip], calls: int, progress: Progress) -> dict[str, Any]:
    """Every other call is hung up in the middle of its reply."""
    counts, resident, hung_up = [], [], 0
    for number, clip in zip(range(1, calls + 1), cycle(clips)):
        pipeline = HeartsayPipeline(runtime)
        async with pipeline.connected():
            if number % 2:
                await take_turn(pipeline, number, clip)
            else:
                pipeline.line.skip_playback = False
                await pipeline.line.play(clip.audio)
                hung_up += await until_mid_reply(pipeline, played=0.1, waiting=0.1)
        del pipeline
        await asyncio.sleep(TEARDOWN_SECONDS)
        resident.append(settled_mb())
        counts.append(open_resources())
        progress("Calling", number, calls)
    warmed = max(1, int(WARMED * calls))
    return {
        "case": "call-leak",
        "calls": calls,
        "hung_up_mid_reply": hung_up,
        "after_first": counts[0],
        "after_last": counts[-1],
        "resident_mb": {
            "from_call": warmed,
            "early": resident[warmed - 1],
            "late": resident[-1],
            "each_call": resident,
        },
        "memory_growth": round(resident[-1] / resident[warmed - 1] - 1, 3),
    }


def measure_noise(
    runtime: Runtime, recordings: Sequence[Path], noise: Path | None, progress: Progress
) -> dict[str, Any]:
    """How much longer transcription takes in noise. The defaults are the second voice and white noise."""
    sound = read_audio(noise) if noise else np.random.default_rng(0).normal(0, 0.1, 30 * RATE).astype(np.float32)
    speech = recorded(runtime, recordings) if recordings else spoken(runtime, ((text, None) for text in REMARKS))
    nearest = sorted(speech, key=lambda clip: abs(clip.seconds - CLIP_SECONDS))[:CLIPS]
    return _time_in_noise(runtime, nearest, sound, progress)


def measure_calls(runtime: Runtime, calls: int, progress: Progress) -> dict[str, Any]:
    """The tasks, threads, files and memory that remain after this many calls in a row."""
    runtime.llm.check()
    clips = list(spoken(runtime, ((text, None) for text in _CALL_TURNS)))
    with stored_history(runtime, len(QUESTIONS), progress):
        return asyncio.run(_repeat_calls(runtime, clips, calls, progress))
