"""Says each request in a conversation of its own, and compares what is stored with what was meant."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import BaseModel

from heartsay.dialogue import Conversation
from heartsay.errors import ModelError
from heartsay.memory import lexical
from heartsay.runtime import Runtime
from heartsay_lab.harness import temporary_memory, with_changes

# With more keywords than this beyond those that were meant, the words are not the reminder's alone.
EXTRA_KEYWORDS = 2


class Asked(BaseModel):
    """A time without an offset is in UTC, which is the person's zone."""

    now: datetime
    said: str
    due: datetime
    text: str | None
    """None if the request names nothing to be reminded of."""


def has_right_words(stored: str, meant: str | None) -> bool:
    """Whether it has every keyword that was meant, and few others."""
    found, wanted = (lexical.keywords(each or "").keys() for each in (stored, meant))
    return wanted <= found and len(found - wanted) <= EXTRA_KEYWORDS


def run(runtime: Runtime, requests: Sequence[Asked]) -> Iterator[dict[str, Any]]:
    """One row for each request."""
    usual, now = runtime.settings, datetime.now(UTC)
    settings = with_changes(usual, memory={"timezone": "UTC"}, extraction={"enabled": False}, consent={"memory": True})

    def clock() -> datetime:
        return now

    with temporary_memory(runtime, settings, clock) as memory:
        for user, asked in enumerate(requests):
            now, due = (each.replace(tzinfo=each.tzinfo or UTC) for each in (asked.now, asked.due))
            with closing(Conversation(str(user), settings, runtime.perceiver, memory, runtime.llm, clock)) as visit:
                visit.greeting()
                if (turn := visit.say(asked.said)).error:
                    raise ModelError(turn.error)
            stored = memory.reminders.all(str(user))
            on_time = any(abs(each.due - due) < timedelta(seconds=1) for each in stored)
            yield asked.model_dump(mode="json") | {
                "reply": turn.reply,
                "set": bool(stored),
                "right_time": on_time,
                "right": on_time and has_right_words(stored[0].text, asked.text),
            }
