"""Putting each case through the product's own memory, extractor and conversation."""

import json
from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from importlib.resources import files
from pathlib import Path
from threading import Event
from typing import Any

from heartsay.dialogue import Conversation, Move
from heartsay.memory import Extractor, Memory, lexical
from heartsay.memory.lexicon import FRAME
from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress, no_progress
from heartsay_lab.harness import RunFolder, model_settings, temporary_memory, with_changes

Row = dict[str, Any]
SETS = ("facts", "changes", "forget", "helped")
# The day for which the sets' dates are labelled.
TODAY = datetime(2026, 3, 10, 12, tzinfo=UTC)
USER = "person"
# A long read-back takes a yes for each part.
MOST_YESES = 5


def read_rows(name: str) -> list[Row]:
    """The lines of one of this package's files."""
    return [json.loads(line) for line in (files(__package__) / f"{name}.jsonl").read_text("utf-8").splitlines()]


def evaluate(runtime: Runtime, out: Path, sets: Sequence[str] = SETS, progress: Progress = no_progress) -> list[Row]:
    """Each case with its `key`, such as "facts/7", and its result. A second run in `out` resumes.

    With `extraction.enabled` off, no fact is drawn: that is memory before extraction has caught up.
    """
    settings, rows = with_changes(runtime.settings, memory={"timezone": "UTC"}, extraction={"enabled": False}), []
    extracts = runtime.settings.extraction.enabled
    with (
        RunFolder(out, model_settings(settings) | {"extraction": extracts}) as folder,
        temporary_memory(runtime, settings, lambda: TODAY) as memory,
        closing(Extractor(memory, runtime.llm)) as extractor,
    ):
        converse = partial(Conversation, USER, settings, runtime.perceiver, memory, runtime.llm, lambda: TODAY)
        person = _Person(memory, extractor if extracts else None, converse)
        for name in sets:
            cases, replay = read_rows(f"sets/{name}"), getattr(person, name.removesuffix("-development"))
            for at, case in enumerate(cases):
                progress(f"Replaying {name}", at, len(cases))
                rows.append(case | folder.records(name).once(f"{name}/{at}", partial(replay, case)))
    return rows


class _Person:
    """One method for each set. Each begins with an empty memory."""

    def __init__(self, memory: Memory, extractor: Extractor | None, converse: Callable[[], Conversation]) -> None:
        self._memory, self._extractor, self._converse = memory, extractor, converse

    def facts(self, case: Row) -> Row:
        return self._tell([case["turn"]], TODAY, case["before"])

    def changes(self, case: Row) -> Row:
        return self._tell(case["turns"], TODAY)

    def helped(self, case: Row) -> Row:
        told = self._tell(case["turns"], TODAY - timedelta(days=3))
        with closing(self._converse()) as conversation:
            conversation.greeting()
            return told | {"reply": conversation.say(case["later"]).reply}

    def forget(self, case: Row) -> Row:
        self._tell(case["turns"], TODAY - timedelta(days=1))
        heard = []
        with closing(self._converse()) as conversation:
            conversation.greeting()
            # Nothing goes of a request that is not understood, so the LLM's reply to it is not waited for.
            if conversation.plan(case["request"]).context.forget:
                for words in (case["request"], *["Yes."] * MOST_YESES):
                    heard.append((turn := conversation.say(words)).reply)
                    if Move.READ_BACK not in turn.policy.moves or not turn.reply.endswith("?"):
                        break
        stored = {turn.id: turn.text for turn in self._memory.turns(USER, list(map(str, range(len(case["turns"])))))}
        left = [stored.get(str(at), "") for at in range(len(case["turns"]))]
        shown = lexical.keywords(" ".join(heard)).keys() | FRAME
        lost = (
            lexical.keywords(said).keys() - lexical.keywords(rest).keys()
            for said, rest in zip(case["turns"], left, strict=True)
        )
        return {"heard": heard, "left": left, "unshown": any(terms - shown for terms in lost)}

    def _tell(self, turns: Sequence[str], last: datetime, before: str = "") -> Row:
        """One turn a day, each read for facts before the next."""
        memory = self._memory
        memory.erase(USER)
        for at, text in enumerate(turns):
            time = last - timedelta(days=len(turns) - 1 - at)
            if before:
                memory.add_turn(USER, session=str(at), role="assistant", text=before, time=time)
            memory.add_turn(USER, session=str(at), role="user", text=text, time=time, id=str(at))
            while self._extractor and self._extractor.step(USER, Event()):
                pass
            if self._extractor and self._extractor.failure:
                raise self._extractor.failure
        facts = memory.facts(USER, history=True)
        return {
            "kept": [fact.text for fact in facts if not fact.valid_to],
            "kinds": [fact.kind.value for fact in facts if not fact.valid_to],
            "closed": [fact.text for fact in facts if fact.valid_to],
        }
