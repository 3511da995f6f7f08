"""One conversation's reminders: what a turn asks about them, and which have fallen due."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from threading import Event

import numpy as np
from numpy.typing import NDArray

from heartsay.dialogue.context import Context
from heartsay.dialogue.errand import Errand
from heartsay.dialogue.policy import Move
from heartsay.dialogue.profile import CATCH_UP_SECONDS, Profile
from heartsay.dialogue.reminders import lines
from heartsay.dialogue.reminders.reading import Action, Order, OrderReader
from heartsay.dialogue.reminders.times import resolve
from heartsay.errors import HeartsayError, StoreError
from heartsay.llm import LanguageModel
from heartsay.memory import MAX_REMINDER_CHARS, MOST_REMINDERS, Memory, Reminder
from heartsay.perception import Act, Perception

# A needless reading costs about a second, and a missed one loses a reminder.
BEYOND_FROM = 0.1
# The text model takes "what reminders have I got?" and "delete the dentist reminder" for talk of memory.
# Such a turn is read if its cosine to the subject is this high.
SUBJECT, ON_SUBJECT = "a reminder, a timer or an alarm", 0.35
# It takes most questions about a venue for errands. One is read if its cosine to the subject, or to this, is this high.
ASKING, NEAR_SUBJECT = "remind me to do it later", 0.25
# The cosine from which "the dentist one" names a reminder, and its least lead over the next.
NAMES_FROM, NAMES_BY = 0.4, 0.05
# A bare answer to "when?" is no longer than this.
ANSWER_WORDS = 10
# The same words for a time this near are a request that was sent twice.
SAME_TIME = timedelta(seconds=30)


@dataclass(frozen=True)
class _Topic:
    """What the last reply was about, for the next turn's "it": a reminder, or an order that still lacks its time."""

    reminder_id: str = ""
    timeless: Order | None = None
    source: str = ""


class Reminders:
    """They are kept in the user's memory. With that off, a call keeps them itself, until it ends.

    `due` may be called from any thread.
    """

    def __init__(self, profile: Profile, memory: Memory, model: LanguageModel, clock: Callable[[], datetime]) -> None:
        """`clock` gives the time in the person's zone."""
        self._profile, self._memory, self._clock = profile, memory, clock
        self.reader = OrderReader(model)
        self.next_due: datetime | None = None
        """The soonest that `due` last saw."""
        self._unstored: tuple[Reminder, ...] = ()
        self._given: frozenset[Reminder] = frozenset()
        self._topic: _Topic | None = None
        self._explained = False

    def errand(self, context: Context, cancel: Event, *, live: bool, answered: bool = False) -> Errand | None:
        """What the turn asks about a reminder, if anything. Raises `HeartsayError` if the LLM fails.

        A question that documents have `answered` is read only if it is near the subject.
        """
        turn, topic, now = context.perception, self._topic or _Topic(), context.now
        if topic.timeless and len(turn.transcript.split()) <= ANSWER_WORDS and not turn.does(Act.TELLS, Act.NO):
            order = Order(topic.timeless.action, topic.timeless.what, turn.transcript)
            if resolve(order.when, now):
                return self._set(order, now, topic.source, live=live)
        if not self._may_ask(turn, forgets=bool(context.forget), answered=answered and "?" in turn.transcript):
            return None
        if not context.forget:
            read = self.reader.read(turn.transcript, cancel)
            if read and read.action in (Action.SET, Action.TIMER):
                return self._set(read, now, live=live)
            return self._answer(read, now) if read else None
        with suppress(HeartsayError):  # forgetting needs no LLM
            if (read := self.reader.read(turn.transcript, cancel)) and read.action is Action.CANCEL:
                return self._answer(read, now, forgets=True)
        return None

    def overdue(self) -> Errand | None:
        """The reminders to give ahead of a reply."""
        if not (due := self.due()[: lines.MOST_LISTED]):
            return None
        return Errand(" ".join(map(self.line, due)), lambda _: self.note_given(*due))

    def due(self) -> list[Reminder]:
        """Those whose time has come, and that have not been given."""
        waiting = self._waiting() or []
        self.next_due = waiting[0].due if waiting else None
        return [each for each in waiting if each.due <= self._clock()]

    def line(self, reminder: Reminder) -> str:
        """The words that give it."""
        return lines.given(reminder, self._clock())

    def note_given(self, *reminders: Reminder) -> None:
        """Remove them, or move them on to their next time."""
        self._given |= {*reminders}
        for each in reminders:
            self._replace(each, each.after(now := self._clock(), now.tzinfo or UTC))

    def change_subject(self) -> None:
        """A turn has been committed, so "it" no longer means what the reply before was about."""
        self._topic = None

    def forget(self, going: Callable[[str], bool]) -> None:
        """Drop what only this conversation holds. Memory forgets its own."""
        self._unstored, self._topic = tuple(each for each in self._unstored if not going(each.text)), None

    def _may_ask(self, turn: Perception, *, forgets: bool, answered: bool) -> bool:
        if not forgets and (self._topic or turn.does(Act.BEYOND, at_least=BEYOND_FROM)):
            return bool(self._topic or not answered or self._nearness(turn).max() >= NEAR_SUBJECT)
        if not (forgets or turn.does(Act.OWN_LIFE, Act.RECAP, Act.REQUEST, Act.STOP)):
            return False
        return bool(self._nearness(turn)[0] >= ON_SUBJECT)

    def _nearness(self, turn: Perception) -> NDArray[np.float32]:
        return np.asarray(self._subjects @ self._memory.embedder.embed([turn.transcript])[0])

    @cached_property
    def _subjects(self) -> NDArray[np.float32]:
        return self._memory.embedder.embed([SUBJECT, ASKING])

    def _answer(self, order: Order, now: datetime, *, forgets: bool = False) -> Errand | None:
        self._profile.recorder.wait(CATCH_UP_SECONDS)
        if (held := self._waiting()) is None:
            return None if forgets else self._says(lines.STORE_DOWN)
        if order.action is Action.LIST:
            return self._says(lines.listed(held, now), _Topic(held[0].id if len(held) == 1 else ""))
        if not (meant := self._meant(order, held, now)):
            return None if forgets else self._says(lines.unmatched(held, now), _Topic())
        if order.action is Action.CANCEL:
            return self._says(lines.cancelled(meant, now), changes=[(each, None) for each in meant])
        old = meant[0]
        if not (when := resolve(order.when, now, old.due)):
            return self._says(lines.UNCLEAR_TIME, _Topic(old.id))
        new = old.model_copy(update={"due": when.due.astimezone(UTC), "repeat": when.repeat or old.repeat})
        return self._says(lines.confirmed(new, now), _Topic(old.id), [(old, new)])

    def _set(self, order: Order, now: datetime, source: str = "", *, live: bool) -> Errand:
        remembers, timer = self._profile.remembers, order.action is Action.TIMER
        if not (remembers or live):
            return self._says(lines.NO_MEMORY)
        self._profile.recorder.wait(CATCH_UP_SECONDS)
        if (held := self._waiting()) is None:
            return self._says(lines.STORE_DOWN)
        if len(held) >= MOST_REMINDERS:
            return self._says(lines.FULL)
        if not (when := resolve(order.when, now)):

            def wait_for_time(turn_id: str) -> None:
                self._topic = _Topic(timeless=order, source=turn_id)

            return Errand(lines.ASK_HOW_LONG if timer else lines.ASK_WHEN, wait_for_time, Move.REMIND)
        text, timer = order.what[:MAX_REMINDER_CHARS], timer and when.due - now < timedelta(1)
        new = Reminder(text=text, due=when.due, repeat=when.repeat, timer=timer and not when.repeat)
        for each in held:
            if (each.text, each.repeat) == (new.text, new.repeat) and abs(each.due - new.due) <= SAME_TIME:
                return self._says(lines.confirmed(each, now), _Topic(each.id))

        def keep(turn_id: str) -> None:
            kept = new.model_copy(update={"source": source or turn_id})
            self._topic, self._explained = _Topic(kept.id), True
            if self._profile.remembers:
                self._profile.write(lambda: self._memory.reminders.add(self._profile.user, kept))
            else:
                self._unstored += (kept,)

        how = (lines.WHEN_TALKING if remembers else lines.THIS_CALL_ONLY) if live else lines.NEXT_MESSAGE
        return Errand(lines.confirmed(new, now) + f" {how}" * (not self._explained), keep, Move.REMIND, changes=True)

    def _meant(self, order: Order, held: Sequence[Reminder], now: datetime) -> list[Reminder]:
        """The one that an order names, or for a cancellation, any number. Empty unless that is plain."""
        words = re.findall(r"[\w']+", order.what.lower())
        if {"timer", "timers"} & {*words}:
            held = [each for each in held if each.timer]
        if order.action is Action.CANCEL and (when := resolve(order.when, now)):
            at_that_time = [each for each in held if each.due == when.due]
            held = at_that_time or [each for each in held if each.due.astimezone(now.tzinfo).date() == when.due.date()]
        name = " ".join(each for each in words if each.removesuffix("s") not in ("timer", "reminder", "alarm"))
        if name == "all":
            return list(held) if order.action is Action.CANCEL else []
        if not name:
            return [each for each in held if len(held) == 1 or (self._topic and each.id == self._topic.reminder_id)]
        vectors = self._memory.embedder.embed([name, *(each.text for each in held)])
        likeness = (vectors[1:] @ vectors[0]).tolist()
        near = [each for each, cosine in zip(held, likeness, strict=True) if cosine > max(likeness) - NAMES_BY]
        return near if len(near) == 1 and max(likeness) >= NAMES_FROM else []

    def _says(
        self, line: str, topic: _Topic | None = None, changes: Sequence[tuple[Reminder, Reminder | None]] = ()
    ) -> Errand:
        def commit(turn_id: str) -> None:
            self._topic = topic
            for old, new in changes:
                self._replace(old, new)

        return Errand(line, commit, Move.REMIND, changes=bool(changes))

    def _replace(self, old: Reminder, new: Reminder | None) -> None:
        if old in self._unstored:
            self._unstored = tuple(filter(None, (new if each == old else each for each in self._unstored)))
        else:
            self._profile.write(lambda: self._memory.reminders.replace(self._profile.user, old, new))

    def _waiting(self) -> list[Reminder] | None:
        """Soonest first. None if the store is down, which recall reports."""
        profile = self._profile
        if profile.remembers and profile.recorder.failing:
            return None
        try:
            stored = self._memory.reminders.all(profile.user) if profile.remembers else []
        except StoreError:
            return None
        return sorted({*stored, *self._unstored} - self._given, key=lambda each: (each.due, each.id))
