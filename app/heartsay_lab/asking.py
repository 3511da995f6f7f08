"""Putting questions to Heartsay about an imported history, through its own turn."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from heartsay.config import Settings
from heartsay.dialogue import Conversation, Plan, Reply
from heartsay.memory import Memory, MemorySettings
from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress
from heartsay_lab.study import FailedError, ModelSpec, Retries

USER = "evaluated"
# Questions are asked this long after the last turn, so that "in June" means the same on whatever day a run is made.
LATER = timedelta(days=1)


@contextmanager
def seeded(runtime: Runtime, seed: int) -> Iterator[None]:
    """For a while, the LLM's chance comes from this seed."""
    usual = runtime.settings
    runtime.settings = usual.model_copy(update={"llm": usual.llm.model_copy(update={"seed": seed})})
    try:
        yield
    finally:
        runtime.settings = usual


def run_settings(settings: Settings, path: Path, content: object) -> dict[str, Any]:
    """What of the configuration and the data decides a run's results. It holds no secret."""
    return {
        "file": path.name,
        "content": hashlib.sha256(repr(content).encode()).hexdigest()[:16],
        "responder": str(ModelSpec.own(settings.llm)),
        "llm": settings.llm.model_dump(mode="json", include={"temperature", "context_tokens"}),
        "memory": settings.memory.model_dump(include={"alpha", "factual_alpha"}),
        **settings.model_dump(mode="json", include={"policy", "heads"}),
    }


class Remembered:
    """Past turns in a throwaway memory. They are imported on first use, as a resumed run may not need them."""

    def __init__(self, runtime: Runtime, turns: Sequence[Mapping[str, str]], progress: Progress) -> None:
        self._runtime, self._turns, self._progress = runtime, turns, progress
        self._stack = ExitStack()
        usual = runtime.settings
        self._settings = usual.model_copy(
            update={
                # Embedded stores, whatever server holds the user's own memory.
                "memory": MemorySettings(timezone="UTC", **usual.memory.model_dump(include={"alpha", "factual_alpha"})),
                "extraction": usual.extraction.model_copy(update={"enabled": False}),
                "consent": usual.consent.model_copy(update={"memory": True}),
            }
        )
        zone = self._settings.memory.zone
        times = (datetime.fromisoformat(turn["time"]) for turn in turns)
        self.now = max(time if time.tzinfo else time.replace(tzinfo=zone) for time in times) + LATER

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    @cached_property
    def memory(self) -> Memory:
        runtime, folder = self._runtime, Path(self._stack.enter_context(TemporaryDirectory(prefix="heartsay-eval-")))
        feel, settings = runtime.perceiver.feeling, self._settings.memory
        memory = Memory.open(folder / "data", runtime.encoder, settings, feel=feel, clock=lambda: self.now)
        self._stack.enter_context(memory)
        (folder / "turns.jsonl").write_text("".join(f"{json.dumps(turn)}\n" for turn in self._turns), "utf-8")
        memory.import_file(USER, folder / "turns.jsonl", progress=self._progress)
        return memory

    def conversation(self) -> Conversation:
        """A new one, which has already said that it is an AI, as a call has by its first question."""
        runtime = self._runtime
        started = Conversation(USER, self._settings, runtime.perceiver, self.memory, runtime.llm, lambda: self.now)
        started.greeting()
        return started

    def ask(self, question: str, retries: Retries) -> dict[str, Any]:
        """The reply and how it came about, or a `failure`. The turn is never committed, so nothing is stored."""
        with closing(self.conversation()) as conversation:
            plan = conversation.plan(question)
            try:
                reply = finished_reply(conversation, plan, retries)
            except FailedError as error:
                return {"failure": str(error)}
        return {
            "reply": " ".join(clause.text for clause in reply.said),
            "moves": [move.value for move in plan.policy.moves],
            "prompt": plan.prompt.text,
            "sources": [source for memory in plan.context.memories for source in memory.sources],
            "objections": reply.objections,
            "replaced": reply.replaced,
        }


def finished_reply(conversation: Conversation, plan: Plan, retries: Retries) -> Reply:
    """A reply that the LLM did not fail in. Heartsay's apology for an outage is not an answer to score."""

    def attempt(_: int) -> Reply:
        reply = conversation.reply(plan)
        list(reply)
        if reply.error:
            raise reply.error
        return reply

    return retries.run(attempt)


def labelled(progress: Progress, label: str) -> Progress:
    return lambda task, done, total: progress(f"{label} {task}", done, total)
