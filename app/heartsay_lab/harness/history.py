"""Typed turns through Heartsay's own `Conversation`, and an imported history to put questions to."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, Self

from heartsay.dialogue import Conversation, Plan, Reply, TurnResult
from heartsay.memory import Memory, MemorySettings
from heartsay.perception import Reading
from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress
from heartsay_lab.harness.retries import FailedError, Retries
from heartsay_lab.harness.sandbox import import_turns, temporary_memory, with_changes

USER = "evaluated"
# Questions are asked this long after the last turn, so that "in June" means the same on whatever day a run is made.
LATER = timedelta(days=1)
# The longest wait for a turn to be stored, so that the next one can recall it.
STORE_SECONDS = 60.0


def _finished_reply(conversation: Conversation, plan: Plan, retries: Retries) -> Reply:
    """The whole reply to a plan. If the LLM keeps failing, raises `FailedError`: an apology is no answer to score."""

    def attempt(_: int) -> Reply:
        reply = conversation.reply(plan)
        list(reply)
        if reply.error:
            raise reply.error
        return reply

    return retries.run(attempt)


def take_text_turn(
    conversation: Conversation, retries: Retries, text: str, voice: Reading | None = None
) -> tuple[TurnResult, Reply]:
    """Answer a turn, commit it, and wait until it is stored. Raises `FailedError` if the LLM keeps failing."""
    plan = conversation.plan(text, voice)
    reply = _finished_reply(conversation, plan, retries)
    result = conversation.commit(plan, reply)
    conversation.profile.recorder.wait(STORE_SECONDS)
    return result, reply


class ImportedHistory:
    """Past turns of `USER` in a temporary memory, without fact extraction by the LLM. Use it as a context manager."""

    def __init__(self, runtime: Runtime, turns: Sequence[Mapping[str, str]], progress: Progress) -> None:
        self._runtime, self._turns, self._progress = runtime, turns, progress
        self._stack = ExitStack()
        memory = MemorySettings(
            timezone="UTC", **runtime.settings.memory.model_dump(include={"alpha", "factual_alpha"})
        )
        settings = with_changes(runtime.settings, extraction={"enabled": False}, consent={"memory": True})
        self._settings = settings.model_copy(update={"memory": memory})
        times = (datetime.fromisoformat(turn["time"]) for turn in turns)
        self._now = max(time if time.tzinfo else time.replace(tzinfo=UTC) for time in times) + LATER

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    @cached_property
    def memory(self) -> Memory:
        """The memory. It is filled on first use, as a resumed run may not need it."""
        memory = self._stack.enter_context(temporary_memory(self._runtime, self._settings, lambda: self._now))
        import_turns(memory, USER, self._turns, self._progress)
        return memory

    def conversation(self) -> Conversation:
        """A new conversation that has given its greeting, as a call has by its first question. Close it after use."""
        runtime = self._runtime
        started = Conversation(USER, self._settings, runtime.perceiver, self.memory, runtime.llm, lambda: self._now)
        started.greeting()
        return started

    def ask(self, question: str, retries: Retries) -> dict[str, Any]:
        """The reply and how it came about, or a `failure`. The turn is never committed, so nothing is stored."""
        with closing(self.conversation()) as conversation:
            plan = conversation.plan(question)
            try:
                reply = _finished_reply(conversation, plan, retries)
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
