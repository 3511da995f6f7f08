"""What a timed pipeline must offer, Heartsay as one, and one turn or one run of barge-ins through any of them."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager
from dataclasses import dataclass, field
from itertools import cycle, islice
from time import time
from typing import Any, Protocol

import numpy as np

from heartsay.dialogue import Persona, TurnResult
from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress
from heartsay.voice.events import CallEvent, ReplyClause
from heartsay.voice.transports import BLOCKS_PER_SECOND, PlayedReply
from heartsay_lab.harness import overridden, scratch_memory
from heartsay_lab.harness.utterances import write_history
from heartsay_lab.speed.clips import Clip
from heartsay_lab.speed.timed_transport import ReplyPiece, TimedTransport, longest_gap_in_sentence

# A pipeline that has said nothing by then has failed the turn.
GIVE_UP_SECONDS = 45
# So has one that stays idle this long, which outlasts the longest time-out of any of them.
IGNORED_SECONDS = 6
# A turn is over after this many idle polls in a row, which outlasts the hand-overs inside a pipeline.
SETTLED_POLLS, POLL_SECONDS = 8, 0.025
# Time for extraction to be well under way when the person starts.
EXTRACTION_LEAD_SECONDS = 0.5
# A barge-in comes this far into a reply, and only over this much more of it: silence must be the pipeline's doing.
BARGE_AFTER_SECONDS = 1.0
BARGE_OVER_SECONDS = 1.0
# Some replies are too short to be talked over.
TRIES_PER_BARGE_IN = 3

OnTrial = Callable[[dict[str, Any]], None]
"""Gets each `Trial` as a dict."""


@dataclass(frozen=True)
class TurnReport:
    """A pipeline's own record of its latest turn. `stages` is in milliseconds."""

    transcript: str
    reply: str = ""
    counted_at: float | None = None
    """When the audio with the LLM's fourth word began."""
    stages: Mapping[str, int] = field(default_factory=dict)
    pieces: Sequence[ReplyPiece] = ()


class Pipeline(Protocol):
    """A voice agent that can be timed. Several share the processor, so only one runs at a time."""

    name: str
    transport: TimedTransport

    def connected(self) -> AbstractAsyncContextManager[None]:
        """Run on `transport` inside the block."""

    def is_idle(self) -> bool:
        """Whether it is neither hearing a turn nor answering one."""

    async def resume(self) -> None:
        """Start any background work, as its turn comes next."""

    async def suspend(self) -> None:
        """Finish the work between turns, and then use no processor time."""

    def report(self, ended_at: float, played: PlayedReply | None) -> TurnReport:
        """Its record of the turn whose speech ended at `ended_at`. This is asked once after each turn."""


class HeartsayPipeline:
    """A call with Heartsay, as a `Pipeline`. It is extracting facts when each turn starts."""

    name = "heartsay"

    def __init__(self, runtime: Runtime, user: str | None = None, persona: Persona | None = None) -> None:
        self._turns: list[TurnResult] = []
        self._pieces: list[ReplyPiece] = []
        self.transport = TimedTransport()
        self._call = runtime.call(self._turns.append, user, on_event=self._note)
        if persona:
            self._call.conversation.become(persona)

    def connected(self) -> AbstractAsyncContextManager[None]:
        return self._call.connected(self.transport)

    def is_idle(self) -> bool:
        return self._call.is_idle()

    async def resume(self) -> None:
        await self._call.allow_extraction(True)
        await asyncio.sleep(EXTRACTION_LEAD_SECONDS)

    async def suspend(self) -> None:
        await self._call.allow_extraction(False)

    def report(self, ended_at: float, played: PlayedReply | None) -> TurnReport:
        turns, pieces = self._turns.copy(), self._pieces.copy()
        self._turns.clear()
        self._pieces.clear()
        heard = " ".join(each.perception.transcript for each in turns)
        if not (played and turns):
            return TurnReport(heard)
        timing = turns[-1].timing
        first, counted = timing.first_audio, timing.first_llm_audio
        at = None if first is None or counted is None else played.started_at + (counted - first) / 1000
        return TurnReport(heard, turns[-1].reply, at, dict(timing.stages), pieces)

    def _note(self, event: CallEvent) -> None:
        if isinstance(event, ReplyClause):
            self._pieces.append(ReplyPiece(event.text, time()))


@dataclass(frozen=True)
class Trial:
    """One turn through one pipeline. The waits are None if there was no reply from the LLM."""

    system: str
    turn: int
    seconds: float
    transcript: str
    reply: str
    first_audio: int | None
    """To any audio, even a reply to half of the turn."""
    first_llm_audio: int | None
    cut_early: bool
    longest_gap_ms: int
    answered_right: bool | None
    longest_gap_in_sentence_ms: int
    stages: Mapping[str, int]


@contextmanager
def stored_history(runtime: Runtime, memories: int, progress: Progress) -> Iterator[None]:
    """Inside the block the user has a temporary memory of this many turns, from which no facts are extracted yet."""
    # Nothing here is kept, so a call that has ended need not stay to extract facts.
    with scratch_memory(runtime) as folder, overridden(runtime, extraction={"exit_seconds": 0}):
        write_history(folder / "history.jsonl", memories)
        runtime.memory.import_file(runtime.settings.user, folder / "history.jsonl", progress=progress)
        yield


def median_and_p95(waits: Iterable[int | None]) -> dict[str, int] | None:
    """The `median` and `p95` of the waits that were measured, or None if none was."""
    known = [wait for wait in waits if wait is not None]
    return {"median": round(np.median(known)), "p95": round(np.percentile(known, 95))} if known else None


async def take_turn(pipeline: Pipeline, turn: int, clip: Clip) -> Trial:
    """Play a clip in real time, wait until the pipeline has answered or given up, and return what was measured."""
    transport = pipeline.transport
    transport.replies.clear()
    ended_at = busy_at = await transport.play(clip.audio)

    def replies() -> list[PlayedReply]:
        return [reply for reply in transport.replies if reply.started_at > ended_at]

    def over() -> bool:
        nonlocal busy_at
        if not pipeline.is_idle():
            busy_at = time()
            return busy_at > ended_at + GIVE_UP_SECONDS
        return bool(replies()) or time() > busy_at + IGNORED_SECONDS

    quiet = 0
    while quiet < SETTLED_POLLS:
        await asyncio.sleep(POLL_SECONDS)
        quiet = quiet + 1 if over() else 0
    # The last reply is the one to the whole turn.
    played = next(reversed(replies()), None)
    said = pipeline.report(ended_at, played)
    return Trial(
        system=pipeline.name,
        turn=turn,
        seconds=round(clip.seconds, 1),
        transcript=said.transcript,
        reply=said.reply,
        first_audio=round((replies()[0].started_at - ended_at) * 1000) if played else None,
        first_llm_audio=round((said.counted_at - ended_at) * 1000) if said.counted_at else None,
        cut_early=len(transport.replies) > bool(played),
        longest_gap_ms=round(played.longest_gap * 1000) if played else 0,
        answered_right=clip.answer in said.reply.lower() if clip.answer else None,
        longest_gap_in_sentence_ms=round(longest_gap_in_sentence(played, said.pieces) * 1000) if played else 0,
        stages=said.stages,
    )


async def barge_in(pipeline: Pipeline, clips: Sequence[Clip], count: int) -> list[int]:
    """Talk over up to `count` replies. Returns the ms of audio from each onset to the reply's last sound."""
    transport = pipeline.transport
    transport.skip_playback = False
    found: list[int] = []
    over_a_reply = False
    for clip in islice(cycle(clips), count * TRIES_PER_BARGE_IN):
        await transport.play(clip.audio)
        if over_a_reply:
            found.append(transport.talked_over * 1000 // BLOCKS_PER_SECOND)
        if len(found) == count:
            break
        over_a_reply = await until_mid_reply(pipeline)
    transport.skip_playback = True
    return found


async def until_mid_reply(
    pipeline: Pipeline, *, played: float = BARGE_AFTER_SECONDS, waiting: float = BARGE_OVER_SECONDS
) -> bool:
    """Wait for a new reply to be this many seconds in, with this many more to play. False if none gets that far."""
    transport = pipeline.transport
    earlier, deadline = len(transport.replies), time() + GIVE_UP_SECONDS
    while time() < deadline:
        await asyncio.sleep(1 / BLOCKS_PER_SECOND)
        if len(transport.replies) > earlier:
            if transport.seconds_played >= played and transport.seconds_waiting >= waiting:
                return True
            if pipeline.is_idle():
                break
    return False
