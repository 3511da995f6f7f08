"""What came of Heartsay's replies: how the person's feeling moved, what they marked, and which suggestions helped.

Only ids and numbers are kept, in one state. The words are read from the turns, and go when those are forgotten.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from enum import StrEnum
from itertools import islice
from typing import Any

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from heartsay.errors import InputError, ModelError
from heartsay.memory import lexical, remedies
from heartsay.memory.access import Access
from heartsay.memory.checks import checked_name
from heartsay.memory.evidence import FactChecks
from heartsay.memory.judge import Judge
from heartsay.memory.remedies import Tried, is_safe_remedy
from heartsay.memory.stores import UserRecord
from heartsay.memory.types import Turn

logger = logging.getLogger(__name__)

KEY = "outcomes"
# People change, so this many of the latest replies count, and as many again that were marked.
KEPT = 100
# An approach starts as if this many replies had made no difference, and is changed for one that leads it by this much.
# That takes two marks, or five turns in which a strong feeling halves.
DOUBT, LEAD = 3, 0.3
# A suggestion is asked about once there has been time to try it, and before it is forgotten.
ASK_FROM, ASK_UNTIL = timedelta(hours=12), timedelta(days=14)
# The prompt gets this many things that helped, and as many that did not.
MOST_SHOWN = 2
# Of the unread turns that are nearest to a trouble, the judge reads this many, and the prompt gets this many.
MOST_READ, MOST_TOLD = 8, 3
# From this chance, a later failure is taken to be of the very thing that was marked as helpful.
SAME_THING = 0.5


class Approach(StrEnum):
    """A way to answer someone who is troubled and has asked for nothing. The least forward comes first."""

    LISTENING = "listening"
    REASSURING = "reassuring"
    SUGGESTING = "suggesting"


class _Note(BaseModel):
    approach: Approach | None = None
    troubled: bool = False
    sentence: int | None = Field(default=None, ge=0)
    """Which of the reply's sentences suggests something."""
    relief: float | None = Field(default=None, ge=-1, le=1)
    helpful: bool | None = None
    asked: bool = False


_NOTES = TypeAdapter(dict[str, _Note])


@dataclass(frozen=True)
class Outcome:
    """A reply, and what came of it."""

    reply: Turn
    suggestion: str | None
    approach: Approach | None
    relief: float | None
    """How far their distress had fallen by their next turn, from -1 to 1. None if that turn did not show."""
    helpful: bool | None
    """Their own mark."""
    asked: bool
    """Whether Heartsay is done with asking how it went."""

    def to_json(self) -> dict[str, Any]:
        return {
            "reply_id": self.reply.id,
            "time": self.reply.time.isoformat(),
            "reply": self.reply.text,
            "suggestion": self.suggestion,
            "approach": self.approach.value if self.approach else None,
            "relief": self.relief,
            "helpful": self.helpful,
        }


@dataclass(frozen=True)
class Lessons:
    """What is known to help a person, as it bears on one turn."""

    standing: Mapping[Approach, float] = field(default_factory=dict)
    """From -1 to 1, how each approach has gone."""
    helped: tuple[str, ...] = ()
    did_not: tuple[str, ...] = ()
    tried: tuple[str, ...] = ()
    """Turns that tell what came of a remedy, good or bad, and are still to be read for facts. Oldest first."""

    def instead_of(self, usual: Approach) -> Approach:
        """The approach that has gone clearly better, or else the usual one."""
        best = max(Approach, key=lambda approach: self.standing.get(approach, 0.0))
        return best if self.standing.get(best, 0.0) - self.standing.get(usual, 0.0) >= LEAD else usual


class Outcomes:
    """Every user's outcomes."""

    def __init__(self, access: Access, checks: FactChecks, judge: Judge) -> None:
        self._access, self._checks, self._judge = access, checks, judge

    def of(self, user: str) -> list[Outcome]:
        """The replies to a trouble, and those that were marked, oldest first."""
        with self._access.reading(user) as record:
            return _outcomes(record, _notes(record))

    def mark(self, user: str, reply_id: str, helpful: bool | None) -> Outcome:
        """Keep the person's word on whether a reply helped, or with None take it back.

        Raises `InputError` if this user has no such reply.
        """
        with self._changing(user, checked_name("reply id", reply_id)) as (reply, note):
            if not reply:
                raise InputError(f"There is no reply {reply_id!r}: give the `reply_id` of a turn that is remembered.")
            note.helpful = helpful
        # Only the latest notes are kept, while the reply shows its mark for good.
        with self._access.writing(user) as record:
            record.mark_helpful(reply_id, helpful)
        return _outcome(reply, note)

    def note_reply(self, user: str, reply_id: str, approach: Approach | None) -> None:
        """Note a reply to someone who was troubled."""
        with self._changing(user, reply_id) as (_, note):
            note.approach, note.troubled = approach, True

    def note_relief(self, user: str, reply_id: str, relief: float) -> None:
        """Note how far their distress fell after a reply."""
        with self._changing(user, reply_id) as (_, note):
            note.relief = round(min(max(relief, -1), 1), 2)

    def note_asked(self, user: str) -> None:
        """Note that a suggestion has been asked about. Older ones are let go."""
        with self._access.writing(user) as record:
            notes = _notes(record)
            for outcome in _outcomes(record, notes):
                notes[outcome.reply.id].asked |= self._access.now() - outcome.reply.time >= ASK_FROM
            _keep(record, notes)

    def to_ask_about(self, user: str) -> Outcome | None:
        """The latest suggestion for a trouble, unless they have turned it down or have since said what helped."""
        with self._access.reading(user) as record:
            notes = _notes(record)
            made = [each for each in _outcomes(record, notes) if each.suggestion and notes[each.reply.id].troubled]
            told = remedies.told(record) if made else []
        for last in made[-1:]:
            settled = last.asked or last.helpful is False or any(each.valid_from > last.reply.time for each in told)
            if not settled and ASK_FROM <= self._access.now() - last.reply.time <= ASK_UNTIL:
                return last
        return None

    def lessons(self, user: str, trouble: str, *, unread: bool = False) -> Lessons:
        """How each approach has gone, and what did and did not help with troubles like this one.

        With `unread`, the turns that extraction has yet to read are searched too, which takes longer.
        """
        with self._access.reading(user) as record:
            outcomes = _outcomes(record, _notes(record))
            tried = [*remedies.tried_by(record, unread=unread), *_marked(record, outcomes)]
        if not tried:
            return Lessons(standing(outcomes))
        alike = remedies.alike(tried, trouble, self._access, user)
        # What was said in a crisis is not brought up on another day.
        alike = [each for each in alike if not (each.marked and self._checks.is_dangerous(each.told_in[0].text))]
        failed = [each for each in tried if each.helped is False]
        helped = [each for each in alike if each.helped][:MOST_SHOWN]
        waiting = [each for each in alike if each.helped is None][:MOST_READ]
        own_words = islice(
            (each for each in waiting if is_safe_remedy(each.text, self._judge, self._checks)), MOST_TOLD
        )
        return Lessons(
            standing(outcomes),
            tuple(each.text for each in helped if not self._failed_since(each, failed)),
            tuple(each.text for each in alike if each.helped is False)[:MOST_SHOWN],
            tuple(each.text for each in sorted(own_words, key=lambda each: each.time)),
        )

    def _failed_since(self, helped: Tried, failed: list[Tried]) -> bool:
        """Between two facts, extraction has already closed the outdated one."""
        later = [each for each in failed if each.time >= helped.time and (each.marked or helped.marked)]
        texts = [each.text for each in sorted(later, key=lambda each: each.time)]
        try:
            return any(chance >= SAME_THING for chance in self._judge.same_matter(helped.text, texts))
        except ModelError:
            return True

    @contextmanager
    def _changing(self, user: str, reply_id: str) -> Iterator[tuple[Turn | None, _Note]]:
        """A reply with its note, which is kept on exit. The reply may just have been forgotten."""
        with self._access.reading(user) as record:
            reply, known = record.turns([reply_id]).get(reply_id), reply_id in _notes(record)
        if not reply or reply.role != "assistant":
            yield None, _Note()
            return
        # The model reads while the record is not held.
        sentences = () if known else enumerate(lexical.sentences(reply.text))
        new = _Note(sentence=next((at for at, each in sentences if self._checks.advises(each)), None))
        with self._access.writing(user) as record:
            notes = _notes(record)
            yield reply, notes.setdefault(reply_id, new)
            _keep(record, notes)


def standing(outcomes: list[Outcome]) -> dict[Approach, float]:
    """From -1 to 1, how each approach has gone. A mark counts in full, and in place of how the feeling moved."""
    found = {}
    for approach in Approach:
        own = (each for each in outcomes if each.approach is approach)
        signs = (each.relief if each.helpful is None else 1 if each.helpful else -1 for each in own)
        if known := [each for each in signs if each is not None]:
            found[approach] = sum(known) / (len(known) + DOUBT)
    return found


def drop_forgotten(record: UserRecord) -> None:
    """Remove the notes on replies that are no longer stored."""
    if KEY in record.states():
        _keep(record, _notes(record))


def _notes(record: UserRecord) -> dict[str, _Note]:
    try:
        return _NOTES.validate_json(record.states().get(KEY, b"{}"))
    except ValidationError:
        logger.warning("The record of which replies helped is damaged, and starts afresh.")
        return {}


def _keep(record: UserRecord, notes: Mapping[str, _Note]) -> None:
    stored = record.turns(notes)
    ids = [each for each in notes if each in stored]
    marked = [each for each in ids if notes[each].helpful is not None][-KEPT:]
    latest = {*marked, *[each for each in ids if notes[each].troubled][-KEPT:]}
    kept = {each: notes[each] for each in ids if each in latest}
    record.set_state(KEY, _NOTES.dump_json(kept, exclude_defaults=True) if kept else None)


def _outcomes(record: UserRecord, notes: Mapping[str, _Note]) -> list[Outcome]:
    replies = sorted(record.turns(notes).values(), key=lambda reply: (reply.time, reply.key)) if notes else []
    return [_outcome(reply, notes[reply.id]) for reply in replies]


def _outcome(reply: Turn, note: _Note) -> Outcome:
    rest = [] if note.sentence is None else lexical.sentences(reply.text)[note.sentence :]
    return Outcome(reply, rest[0] if rest else None, note.approach, note.relief, note.helpful, note.asked)


def _marked(record: UserRecord, outcomes: list[Outcome]) -> Iterator[Tried]:
    marked = [each for each in outcomes if each.helpful is not None]
    answered = record.by_key([each.reply.key - 1 for each in marked]) if marked else {}
    for each in marked:
        if each.suggestion and (trouble := answered.get(each.reply.key - 1)):
            yield Tried(each.suggestion, bool(each.helpful), each.reply.time, [trouble], marked=True)
