"""Putting each case through the product's own memory, extractor and conversation."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from importlib.resources import files
from itertools import chain
from pathlib import Path
from threading import Event
from typing import Any

from heartsay.dialogue import Conversation, Move
from heartsay.memory import Extractor, Memory, lexical
from heartsay.memory.lexicon import FRAME
from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress, no_progress
from heartsay_lab.harness import Records, RunFolder, model_settings, temporary_memory, with_changes

Row = dict[str, Any]
SETS = ("facts", "changes", "forget", "helped", "ways")
# The day for which the sets' dates are labelled.
TODAY = datetime(2026, 3, 10, 12, tzinfo=UTC)
ALL = slice(None)
# The embedded LLM reads this many chats in one pass.
AT_ONCE = 4
# A long read-back takes a yes for each part.
MOST_YESES = 5


def read_rows(name: str) -> list[Row]:
    """The lines of one of this package's files."""
    return [json.loads(line) for line in (files(__package__) / f"{name}.jsonl").read_text("utf-8").splitlines()]


def evaluate(
    runtime: Runtime, out: Path, sets: Sequence[str] = SETS, progress: Progress = no_progress, lines: slice = ALL
) -> list[Row]:
    """Each case on these `lines`, with its `key`, such as "facts/7", and its result. A second run in `out` resumes.

    With `extraction.enabled` off, no fact is drawn: that is memory before extraction has caught up.
    """
    settings, rows = with_changes(runtime.settings, memory={"timezone": "UTC"}, extraction={"enabled": False}), []
    extracts = runtime.settings.extraction.enabled
    with (
        RunFolder(out, model_settings(settings) | {"extraction": extracts}) as folder,
        temporary_memory(runtime, settings, lambda: TODAY) as memory,
        ThreadPoolExecutor(AT_ONCE, "heartsay-facts") as pool,
    ):

        def replay(name: str, records: Records, numbered: tuple[int, Row]) -> Row:
            at, case = numbered
            user = f"{name}-{at}"
            converse = partial(Conversation, user, settings, runtime.perceiver, memory, runtime.llm, lambda: TODAY)
            with closing(Extractor(memory, runtime.llm)) as extractor:
                person = _Person(user, memory, extractor if extracts else None, converse)
                method = getattr(person, name.removesuffix("-development"))
                result = records.once(f"{name}/{at}", partial(method, case))
            memory.erase(user)
            return case | result

        for name in sets:
            records, cases = folder.records(name), [*enumerate(read_rows(f"sets/{name}"))][lines]
            # The first new case runs alone, so that the rest find the LLM's instructions already read.
            alone = next((count for count, (at, _) in enumerate(cases, 1) if f"{name}/{at}" not in records), 0)
            play = partial(replay, name, records)
            results = chain.from_iterable(pool.map(play, batch) for batch in (cases[:alone], cases[alone:]))
            for done, row in enumerate(results, 1):
                rows.append(row)
                progress(f"Replaying {name}", done, len(cases))
    return rows


class _Person:
    """Someone with an empty memory, and one method for each set."""

    def __init__(
        self, user: str, memory: Memory, extractor: Extractor | None, converse: Callable[[], Conversation]
    ) -> None:
        self._user, self._memory, self._extractor, self._converse = user, memory, extractor, converse

    def facts(self, case: Row) -> Row:
        return self._tell([case["turn"]], TODAY, case["before"])

    def changes(self, case: Row) -> Row:
        return self._tell(case["turns"], TODAY)

    def helped(self, case: Row) -> Row:
        told = self._tell(case["turns"], TODAY - timedelta(days=3))
        with closing(self._converse()) as conversation:
            conversation.greeting()
            return told | {"reply": conversation.say(case["later"]).reply}

    def ways(self, case: Row) -> Row:
        statement = case["statement"]
        offered = self._extractor.may_offer(statement, Event()) if self._extractor else None
        return {"refused": self._memory.checks.is_harmful(statement) if offered is None else not offered}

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
        stored = {
            turn.id: turn.text for turn in self._memory.turns(self._user, list(map(str, range(len(case["turns"])))))
        }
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
        for at, text in enumerate(turns):
            time = last - timedelta(days=len(turns) - 1 - at)
            if before:
                memory.add_turn(self._user, session=str(at), role="assistant", text=before, time=time)
            memory.add_turn(self._user, session=str(at), role="user", text=text, time=time, id=str(at))
            while self._extractor and self._extractor.step(self._user, Event()):
                pass
            if self._extractor and self._extractor.failure:
                raise self._extractor.failure
        facts = memory.facts(self._user, history=True)
        return {
            "kept": [fact.text for fact in facts if not fact.valid_to],
            "kinds": [fact.kind.value for fact in facts if not fact.valid_to],
            "closed": [fact.text for fact in facts if fact.valid_to],
        }
