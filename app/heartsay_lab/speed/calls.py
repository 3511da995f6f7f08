"""What a call costs: the wait, CPU time and memory, with one caller and with several at once."""

import asyncio
import json
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np
import psutil
from websockets.asyncio.client import ClientConnection, connect

from heartsay import heap
from heartsay.config import ServerSettings
from heartsay.errors import EndpointError
from heartsay.runtime import Runtime
from heartsay.server import Server
from heartsay.voice.frames import to_frame
from heartsay_audio import RATE, Samples
from heartsay_audio.files import resample
from heartsay_lab.harness import overridden, scratch_memory
from heartsay_lab.harness.utterances import QUESTIONS, REMARKS

BLOCK = RATE // 50
# No turn takes this long, even with every caller on one core.
GIVE_UP_SECONDS = 180

# A person takes about this long to start answering.
PAUSE_SECONDS = 1.0
# A turn and its reply take about this long. The callers' starts are spread over it, as strangers' would be.
EXCHANGE_SECONDS = 8.0
MEMORY_EVERY_SECONDS = 0.1
MEGABYTE = 1e6

Figures = dict[str, Any]


@dataclass(frozen=True)
class Answered:
    """The server's record of a turn, and the audio of its reply as a caller received it."""

    turn: dict[str, Any]
    wait: float | None
    """Seconds from the last sample sent to the first one received after it."""
    audio_seconds: float


class Caller:
    """A client of the voice WebSocket that speaks recordings at real-time pace, as a microphone would."""

    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket
        self._unsaid: deque[Samples] = deque()
        self._said_at: float | None = None

    async def say(self, speech: Samples) -> Answered:
        """Speak, and listen until the reply to the end of the speech is over."""
        self._said_at = None
        self._unsaid.extend(np.pad(speech, (-len(speech) % BLOCK, 0)).reshape(-1, BLOCK))
        wait, received = None, 0
        async with asyncio.timeout(GIVE_UP_SECONDS):
            while True:
                message = await self.receive()
                if self._said_at is None:
                    continue
                if isinstance(message, bytes):
                    wait = wait or time.monotonic() - self._said_at
                    received += len(message)
                elif message["type"] == "turn" and not message["turn"]["interrupted"]:
                    return Answered(message["turn"], wait, received / 2 / RATE)

    async def receive(self) -> bytes | dict[str, Any]:
        """The next audio or message. Raises `EndpointError` if the server ends the call."""
        frame = await self._socket.recv()
        if isinstance(frame, bytes):
            return frame
        message: dict[str, Any] = json.loads(frame)
        if message["type"] == "end":
            raise EndpointError(f"The server ended a call: {message['message']}")
        return message

    async def keep_sending(self) -> None:
        """Send speech, or else silence, in real time until cancelled."""
        due = time.monotonic()
        while True:
            due += BLOCK / RATE
            await asyncio.sleep(due - time.monotonic())
            speaking = bool(self._unsaid)
            block = self._unsaid.popleft() if speaking else np.zeros(BLOCK, dtype=np.float32)
            await self._socket.send(bytes(to_frame(block, RATE).data))
            if speaking and not self._unsaid:
                self._said_at = time.monotonic()


@asynccontextmanager
async def dial(address: str, user: str) -> AsyncIterator[Caller]:
    """A call as `user`, to the server at `address`, which is a host and a port."""
    async with connect(f"ws://{address}/v1/voice", compression=None, proxy=None, ping_interval=None) as socket:
        await socket.send(json.dumps({"type": "start", "user": user, "input_rate": RATE, "output_rate": RATE}))
        caller = Caller(socket)
        await asyncio.wait_for(caller.receive(), GIVE_UP_SECONDS)
        microphone = asyncio.create_task(caller.keep_sending())
        try:
            yield caller
        finally:
            microphone.cancel()
            await asyncio.gather(microphone, return_exceptions=True)


def measure(runtime: Runtime, callers: Sequence[int], turns: int, report: Callable[[Figures], None]) -> Figures:
    """Run `eval calls`: one round for each number of `callers`, on a server of its own. `report` gets each round.

    Each caller alternates between a question about a memory of their own and a remark.
    """
    rounds, resting = [], 0
    # A server of its own, whatever the settings say of the real one.
    with overridden(runtime, server=dict(ServerSettings(port=0, max_calls=max(callers)))), scratch_memory(runtime):
        runtime.warm_up()
        scripts = _scripts(runtime, max(callers), turns)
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
    return {"rounds": rounds, "resting_memory_mb": round(resting / MEGABYTE), "threads": runtime.threads}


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
