"""What a persona with documents adds to the wait: the same spoken turns, alternating, with it and without."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import asdict
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from heartsay.dialogue import HEARTSAY, Persona
from heartsay.runtime import Runtime
from heartsay_lab.errands.venue import Question, receptionist
from heartsay_lab.harness import overridden, scratch_memory
from heartsay_lab.harness.utterances import REMARKS
from heartsay_lab.speed.clips import Clip, spoken
from heartsay_lab.speed.latency import running_alone
from heartsay_lab.speed.pipeline import HeartsayPipeline, OnTrial, Trial, median_and_p95, take_turn


def measure(
    runtime: Runtime, pages: Path, questions: Sequence[Question], turns: int, report: OnTrial
) -> dict[str, Any]:
    """Play this many remarks and then this many questions. `report` gets each trial as it ends."""
    spread = questions[:: max(1, len(questions) // turns)]
    kinds = {"remarks": REMARKS, "questions": [each.question for each in spread]}
    found: dict[str, Any] = {}
    with scratch_memory(runtime), overridden(runtime, extraction={"enabled": False}):
        runtime.warm_up(wait=True)
        personas = {"none": HEARTSAY, "persona": receptionist(runtime, pages)}
        for kind, texts in kinds.items():
            clips = list(spoken(runtime, ((text, None) for text in islice(cycle(texts), turns))))
            found |= summarise(kind, asyncio.run(_alternate(runtime, personas, clips, report)))
    return found


def summarise(kind: str, trials: Sequence[Trial]) -> dict[str, Any]:
    """The median waits in milliseconds, and the share that the persona adds. None where the LLM never spoke."""
    waits = (median_and_p95(each.first_llm_audio for each in trials if each.system == it) for it in ("none", "persona"))
    none, persona = (each["median"] if each else None for each in waits)
    added = round(persona / none - 1, 3) if none and persona else None
    return {f"{kind}_none_ms": none, f"{kind}_persona_ms": persona, f"{kind}_added": added}


async def _alternate(
    runtime: Runtime, personas: dict[str, Persona], clips: Sequence[Clip], report: OnTrial
) -> list[Trial]:
    pipelines, trials = [], []
    async with AsyncExitStack() as calls:
        for name, persona in personas.items():
            pipelines.append(pipeline := HeartsayPipeline(runtime, name, persona))
            pipeline.name = name
            await calls.enter_async_context(pipeline.connected())
            await pipeline.suspend()
            pipeline.transport.live = False
        for turn, clip in enumerate(clips, 1):
            for pipeline in pipelines if turn % 2 else pipelines[::-1]:
                async with running_alone(pipeline):
                    trials.append(await take_turn(pipeline, turn, clip))
                report(asdict(trials[-1]))
    return trials
