"""The wait for a reply: the same turns, alternating, through Heartsay, a stock `AgentSession` and Pipecat.

All are timed from outside, from the last sample of speech going in to the audio coming out.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import asdict
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress
from heartsay.voice.transports import RecordedTransport
from heartsay_audio import RATE
from heartsay_lab.harness import scratch_memory
from heartsay_lab.latency_clips import Clip, prepare_clips, spoken
from heartsay_lab.latency_figures import summarise
from heartsay_lab.latency_trial import HeartsayPipeline, Pipeline, Trial, barge_in, take_turn
from heartsay_lab.latency_turns import INTERRUPTIONS, write_history
from heartsay_lab.resources import peak_mb, settled_mb, watching_memory
from heartsay_lab.stock import StockCall

__all__ = ["Clip", "Trial", "measure", "prepare_clips", "remembering", "summarise"]

logger = logging.getLogger(__name__)

# Silence before each turn, in which a pipeline's voice detector starts again.
LEAD_SECONDS = 0.1
# A peer stops after a set length of speech, so its figure hardly varies, and each barge-in takes it a whole turn.
PEER_BARGE_INS = 3
IDLE_SECONDS = 5
# A quiet room, at -60 dB. Digital silence could be cheaper to listen to.
ROOM_LEVEL = 0.001

Peer = Callable[[Runtime], Pipeline]
Report = Callable[[dict[str, Any]], None]


@contextmanager
def remembering(runtime: Runtime, memories: int, progress: Progress) -> Iterator[None]:
    """Meanwhile the user has this many stored turns, none yet read for facts, in a folder that goes afterwards."""
    with scratch_memory(runtime) as folder:
        # Nothing here is kept, so a call that has ended need not stay to extract facts. Leaving restores the settings.
        extraction = runtime.settings.extraction.model_copy(update={"exit_seconds": 0})
        runtime.settings = runtime.settings.model_copy(update={"extraction": extraction})
        write_history(folder / "history.jsonl", memories)
        runtime.memory.import_file(runtime.settings.user, folder / "history.jsonl", progress=progress)
        yield


def find_pipecat() -> Peer | None:
    if not find_spec("pipecat"):
        logger.info("Pipecat is not installed, so it is left out: docs/benchmarks.md says how to add it.")
        return None
    try:
        # It logs every transcript.
        import_module("loguru").logger.disable("pipecat")
        from heartsay_lab.pipecat import PipecatCall
    except ImportError as error:
        logger.warning("Pipecat is left out, as it does not load (%s): see docs/benchmarks.md.", error)
        return None
    return PipecatCall


async def idle_share(runtime: Runtime) -> float:
    """The share of one core that a call takes to listen to a quiet room, with no facts left to extract."""
    room = np.random.default_rng(0).normal(0, ROOM_LEVEL, IDLE_SECONDS * RATE).astype(np.float32)
    call = runtime.call(lambda turn: None, "idle-listener")
    line = RecordedTransport(cancel_echo=runtime.settings.turns.echo_cancellation)
    async with call.connected(line):
        await line.play(room[:RATE])
        await call.wait_for_workers()
        cpu, wall = time.process_time(), time.perf_counter()
        await line.play(room)
        return round((time.process_time() - cpu) / (time.perf_counter() - wall), 3)


@asynccontextmanager
async def _alone(pipeline: Pipeline) -> AsyncIterator[None]:
    pipeline.line.live = True
    await asyncio.gather(pipeline.take_cores(), asyncio.sleep(LEAD_SECONDS))
    yield
    await pipeline.leave_cores()
    pipeline.line.live = False


async def compare(
    runtime: Runtime,
    peers: Sequence[Peer],
    clips: Sequence[Clip],
    interruptions: Sequence[Clip],
    barge_ins: int,
    report: Report,
) -> dict[str, Any]:
    ours = HeartsayPipeline(runtime)
    pipelines: list[Pipeline] = [ours]
    trials, silences = [], {}
    async with ours.connected():
        await ours.leave_cores()
        async with AsyncExitStack() as connections:
            hang_ups = [await connections.enter_async_context(AsyncExitStack()) for _ in peers]
            for peer, hang_up in zip(peers, hang_ups, strict=True):
                pipelines.append(peer(runtime))
                await hang_up.enter_async_context(pipelines[-1].connected())
            for pipeline in pipelines:
                pipeline.line.live = False
            for turn, clip in enumerate(clips, 1):
                # Who goes first changes every two turns, so that it does not follow the kind of turn.
                first = turn // 2 % len(pipelines)
                for pipeline in pipelines[first:] + pipelines[:first]:
                    async with _alone(pipeline):
                        trials.append(await take_turn(pipeline, turn, clip))
                    report(asdict(trials[-1]))
            together = settled_mb()
            for pipeline, hang_up in zip(pipelines[1:], hang_ups, strict=True):
                pipeline.line.live = True
                silences[pipeline.name] = await barge_in(pipeline, interruptions, min(barge_ins, PEER_BARGE_INS))
                await hang_up.aclose()
        freed = together - settled_mb()
        ours.line.live = True
        async with watching_memory() as readings:
            await ours.take_cores()
            silences[ours.name] = await barge_in(ours, interruptions, barge_ins)
    memory = {"peak_memory_mb": peak_mb(), "peers_memory_mb": freed, "heartsay_peak_memory_mb": max(readings)}
    return summarise(trials, clips, silences) | memory


def measure(
    runtime: Runtime,
    *,
    turns: int,
    memories: int,
    recordings: Sequence[Path],
    progress: Progress,
    report: Report,
    barge_ins: int = 5,
    pipecat: bool = True,
) -> dict[str, Any]:
    """`peak_memory_mb` is of all pipelines together. Heartsay's own is from its barge-ins, once the peers are gone."""
    runtime.llm.check()
    clips = prepare_clips(runtime, turns, recordings)
    interruptions = list(spoken(runtime, ((text, None) for text in INTERRUPTIONS)))
    with remembering(runtime, memories, progress):
        third = find_pipecat() if pipecat else None
        peers = [StockCall, third] if third else [StockCall]
        found = asyncio.run(compare(runtime, peers, clips, interruptions, barge_ins, report))
        idle = asyncio.run(idle_share(runtime))
    return found | {
        "idle_core_share": idle,
        "memories": memories,
        "extraction": runtime.settings.extraction.enabled,
        "versions": {name: version(name) for name in ("livekit-agents", "pipecat-ai")[: len(peers)]},
    }
