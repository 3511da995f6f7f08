"""What a call costs: the wait, CPU time and memory, with one caller and with several at once."""

import asyncio
import time
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any

import psutil

from heartsay import heap
from heartsay.runtime import Runtime
from heartsay.server import Server
from heartsay_audio import Samples
from heartsay_audio.files import resample
from heartsay_lab.caller import Answered, dial
from heartsay_lab.harness import scratch_memory
from heartsay_lab.latency_turns import QUESTIONS, REMARKS

# A person takes about this long to start answering.
PAUSE_SECONDS = 1.0
# A turn and its reply take about this long. The callers' starts are spread over it, as strangers' would be.
EXCHANGE_SECONDS = 8.0
MEMORY_EVERY_SECONDS = 0.1
MEGABYTE = 1e6

Figures = dict[str, Any]


def measure(runtime: Runtime, callers: Sequence[int], turns: int, report: Callable[[Figures], None]) -> Figures:
    """Each caller asks about a memory of their own, and makes a remark, by turns. `report` gets each round."""
    usual = runtime.settings
    # A server of its own, whatever the settings say of the real one.
    own = type(usual.server)(port=0, max_calls=max(callers))
    runtime.settings = usual.model_copy(update={"server": own})
    try:
        with scratch_memory(runtime):
            runtime.warm_up()
            scripts = _scripts(runtime, max(callers), turns)
            rounds, resting = [], None
            for number, count in enumerate(callers):
                users = [f"caller-{number}-{each}" for each in range(count)]
                for each, user in enumerate(users):
                    for turn in range(0, turns, 2):
                        runtime.memory.add_fact(user, QUESTIONS[_question(each, turn, turns)].told)
                # A new server for each round, so that none inherits facts that are still to be extracted.
                with Server(runtime).in_background() as server:
                    heap.trim()
                    resting = resting or psutil.Process().memory_info().rss
                    calls = dict(zip(users, scripts, strict=False))
                    rounds.append(asyncio.run(_round(f"127.0.0.1:{server.port}", calls, resting)))
                report(rounds[-1])
    finally:
        runtime.settings = usual
    return {"rounds": rounds, "resting_memory_mb": round((resting or 0) / MEGABYTE), "threads": runtime.threads}


def _question(caller: int, turn: int, turns: int) -> int:
    return (caller * turns + turn) % len(QUESTIONS)


def _scripts(runtime: Runtime, callers: int, turns: int) -> list[list[Samples]]:
    person = runtime.sample_speaker()

    def line(caller: int, turn: int) -> Samples:
        text = (
            REMARKS[(caller + turn // 2) % len(REMARKS)]
            if turn % 2
            else QUESTIONS[_question(caller, turn, turns)].asked
        )
        return resample(person.speak(text), person.rate)

    return [[line(caller, turn) for turn in range(turns)] for caller in range(callers)]


async def _round(address: str, scripts: dict[str, list[Samples]], resting: int) -> Figures:
    process, peak = psutil.Process(), 0

    async def call(user: str, delay: float) -> list[Answered]:
        await asyncio.sleep(delay)
        answers = []
        async with dial(address, user) as caller:
            for speech in scripts[user]:
                await asyncio.sleep(PAUSE_SECONDS)
                answers.append(await caller.say(speech))
        return answers

    began, cpu = time.monotonic(), _server_cpu()
    calls = asyncio.gather(*(call(user, EXCHANGE_SECONDS * n / len(scripts)) for n, user in enumerate(scripts)))
    while not calls.done():
        peak = max(peak, process.memory_info().rss)
        await asyncio.wait([calls], timeout=MEMORY_EVERY_SECONDS)
    cpu, seconds = _server_cpu() - cpu, time.monotonic() - began
    answers = [answer for each in calls.result() for answer in each]
    waits = [1000 * answer.wait for answer in answers if answer.wait is not None]
    return {
        "callers": len(scripts),
        "turns": len(answers),
        "unanswered": sum(answer.wait is None or bool(answer.turn["error"]) for answer in answers),
        "wait_ms": {"median": round(median(waits)), "longest": round(max(waits))} if waits else None,
        "cpu_seconds_per_turn": round(cpu / len(answers), 2),
        "cores_busy": round(cpu / seconds, 2),
        "memory_per_call_mb": round((peak - resting) / len(scripts) / MEGABYTE),
        "peak_memory_mb": round(peak / MEGABYTE),
    }


def _server_cpu() -> float:
    """The callers are all on this thread, and every other is the server's."""
    return time.process_time() - time.thread_time()
