"""The wait for a reply: the same turns, alternating, through Heartsay, a stock `AgentSession` and Pipecat.

All are timed from outside, from the last sample of speech going in to the audio coming out.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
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
from heartsay_lab.harness.resources import peak_mb, settled_mb, watching_memory
from heartsay_lab.harness.utterances import INTERRUPTIONS
from heartsay_lab.speed.clips import Clip, prepare_clips, spoken
from heartsay_lab.speed.peer_livekit import LiveKitPipeline
from heartsay_lab.speed.pipeline import (
    HeartsayPipeline,
    OnTrial,
    Pipeline,
    Trial,
    barge_in,
    median_and_p95,
    stored_history,
    take_turn,
)
from heartsay_lab.speed.wer import word_error_rate

logger = logging.getLogger(__name__)

# Silence before each turn, in which a pipeline's voice detector starts again.
LEAD_SECONDS = 0.1
# A peer stops after a set length of speech, so its figure hardly varies, and each barge-in takes it a whole turn.
PEER_BARGE_INS = 3
IDLE_SECONDS = 5
# A quiet room, at -60 dB. Digital silence could be cheaper to listen to.
ROOM_LEVEL = 0.001

Peer = Callable[[Runtime], Pipeline]


def find_pipecat() -> Peer | None:
    """Pipecat's pipeline, or None with a log message if Pipecat is absent or does not load."""
    if not find_spec("pipecat"):
        logger.info("Pipecat is not installed, so it is left out: docs/contributing.md says how to add it.")
        return None
    try:
        # It logs every transcript.
        import_module("loguru").logger.disable("pipecat")
        from heartsay_lab.speed.peer_pipecat import PipecatPipeline
    except ImportError as error:
        logger.warning("Pipecat is left out, as it does not load (%s): see docs/contributing.md.", error)
        return None
    return PipecatPipeline


async def idle_share(runtime: Runtime) -> float:
    """The share of one core that a call takes to listen to a quiet room, with no facts left to extract."""
    room = np.random.default_rng(0).normal(0, ROOM_LEVEL, IDLE_SECONDS * RATE).astype(np.float32)
    call = runtime.call(lambda turn: None, "idle-listener")
    transport = RecordedTransport(cancel_echo=runtime.settings.turns.echo_cancellation)
    async with call.connected(transport):
        await transport.play(room[:RATE])
        await call.wait_for_workers()
        cpu, wall = time.process_time(), time.perf_counter()
        await transport.play(room)
        return round((time.process_time() - cpu) / (time.perf_counter() - wall), 3)


@asynccontextmanager
async def running_alone(pipeline: Pipeline) -> AsyncIterator[None]:
    """Inside the block the pipeline listens and works. Afterwards it uses no processor time."""
    pipeline.transport.live = True
    await asyncio.gather(pipeline.resume(), asyncio.sleep(LEAD_SECONDS))
    yield
    await pipeline.suspend()
    pipeline.transport.live = False


async def compare(
    runtime: Runtime,
    peers: Sequence[Peer],
    clips: Sequence[Clip],
    interruptions: Sequence[Clip],
    barge_ins: int,
    report: OnTrial,
) -> dict[str, Any]:
    """Play each clip through Heartsay and each peer in rotation, and then talk over their replies.

    Returns the figures of `summarise`, with the memory taken. `report` gets each trial as it ends.
    """
    ours = HeartsayPipeline(runtime)
    pipelines: list[Pipeline] = [ours]
    trials, silences = [], {}
    async with ours.connected():
        await ours.suspend()
        async with AsyncExitStack() as connections:
            hang_ups = [await connections.enter_async_context(AsyncExitStack()) for _ in peers]
            for peer, hang_up in zip(peers, hang_ups, strict=True):
                pipelines.append(peer(runtime))
                await hang_up.enter_async_context(pipelines[-1].connected())
            for pipeline in pipelines:
                pipeline.transport.live = False
            for turn, clip in enumerate(clips, 1):
                # Who goes first changes every two turns, so that it does not follow the kind of turn.
                first = turn // 2 % len(pipelines)
                for pipeline in pipelines[first:] + pipelines[:first]:
                    async with running_alone(pipeline):
                        trials.append(await take_turn(pipeline, turn, clip))
                    report(asdict(trials[-1]))
            together = settled_mb()
            for pipeline, hang_up in zip(pipelines[1:], hang_ups, strict=True):
                pipeline.transport.live = True
                silences[pipeline.name] = await barge_in(pipeline, interruptions, min(barge_ins, PEER_BARGE_INS))
                await hang_up.aclose()
        freed = together - settled_mb()
        ours.transport.live = True
        async with watching_memory() as readings:
            await ours.resume()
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
    report: OnTrial,
    barge_ins: int = 5,
    pipecat: bool = True,
) -> dict[str, Any]:
    """Run `eval latency` with `memories` stored turns, and return its figures. `report` gets each trial as it ends.

    `peak_memory_mb` is of all pipelines together. Heartsay's own peak is from its barge-ins, once the peers are gone.
    """
    runtime.llm.check()
    clips = prepare_clips(runtime, turns, recordings)
    interruptions = list(spoken(runtime, ((text, None) for text in INTERRUPTIONS)))
    with stored_history(runtime, memories, progress):
        runtime.warm_up(wait=True)
        # Afterwards, the turns' facts would still be being extracted.
        idle = asyncio.run(idle_share(runtime))
        third = find_pipecat() if pipecat else None
        peers = [LiveKitPipeline, third] if third else [LiveKitPipeline]
        found = asyncio.run(compare(runtime, peers, clips, interruptions, barge_ins, report))
    return found | {
        "idle_core_share": idle,
        "memories": memories,
        "extraction": runtime.settings.extraction.enabled,
        "versions": {name: version(name) for name in ("livekit-agents", "pipecat-ai")[: len(peers)]},
    }


def _figures(trials: Sequence[Trial], clips: Sequence[Clip], barge_ins: Sequence[int]) -> dict[str, Any]:
    asked = [trial for trial in trials if trial.answered_right is not None]
    known = [(clip.text, trial.transcript) for clip, trial in zip(clips, trials, strict=True) if clip.text]
    staged = [trial.stages for trial in trials if trial.stages]
    silence = median_and_p95(barge_ins)
    return {
        "first_llm_audio": median_and_p95(trial.first_llm_audio for trial in trials),
        "first_audio": median_and_p95(trial.first_audio for trial in trials),
        "memory_turns": median_and_p95(trial.first_llm_audio for trial in asked),
        "without_llm_audio": sum(trial.first_llm_audio is None for trial in trials),
        "answered_right": sum(bool(trial.answered_right) for trial in asked),
        "asked": len(asked),
        "cut_early": sum(trial.cut_early for trial in trials),
        "longest_gap_ms": max(trial.longest_gap_ms for trial in trials),
        "longest_gap_in_sentence_ms": max(trial.longest_gap_in_sentence_ms for trial in trials),
        "barge_in_ms": silence and silence | {"count": len(barge_ins)},
        "wer": round(word_error_rate([said for said, _ in known], [heard for _, heard in known]), 4),
        "stages": {name: round(np.median([each[name] for each in staged])) for name in (staged[0] if staged else ())},
    }


def _ratio(peer: dict[str, Any] | None, ours: dict[str, Any], statistic: str) -> float | None:
    slow, fast = peer and peer["first_llm_audio"], ours["first_llm_audio"]
    return round(float(slow[statistic] / fast[statistic]), 2) if slow and fast else None


def summarise(
    trials: Sequence[Trial], clips: Sequence[Clip], barge_ins: Mapping[str, Sequence[int]] | None = None
) -> dict[str, Any]:
    """Each pipeline's figures, and the peers' waits as ratios to Heartsay's. `pipecat` is None if it did not run."""
    systems = {
        name: _figures([trial for trial in trials if trial.system == name], clips, (barge_ins or {}).get(name, ()))
        for name in {trial.system for trial in trials}
    }
    ours, stock, pipecat = systems["heartsay"], systems["stock"], systems.get("pipecat")
    lengths = [round(clip.seconds, 1) for clip in clips]
    return {
        "turns": len(clips),
        "recordings": sum(clip.recorded for clip in clips),
        "seconds": {"shortest": min(lengths), "longest": max(lengths)},
        "heartsay": ours,
        "stock": stock,
        "pipecat": pipecat,
        "ratio": _ratio(stock, ours, "median"),
        "p95_ratio": _ratio(stock, ours, "p95"),
        "pipecat_ratio": _ratio(pipecat, ours, "median"),
        "pipecat_p95_ratio": _ratio(pipecat, ours, "p95"),
    }
