"""All that a turn may set going besides a reply: a calling program's tools, and Heartsay's own errands."""

from collections.abc import Callable, Sequence
from datetime import datetime
from threading import Event

from heartsay.config import Settings
from heartsay.dialogue.errand import Errand
from heartsay.dialogue.history import Exchange
from heartsay.dialogue.plan import Plan
from heartsay.dialogue.policy import Move
from heartsay.dialogue.profile import Profile
from heartsay.dialogue.reminders import Reminders
from heartsay.dialogue.reply import Reply
from heartsay.dialogue.steering import is_ordinary
from heartsay.dialogue.tools import ToolChooser
from heartsay.llm import LanguageModel, ToolCall
from heartsay.memory import Memory
from heartsay.vocabulary import Risk


class Errands:
    """Only `commit` changes anything. The rest runs as a reply is written, which may be a draft."""

    def __init__(
        self, profile: Profile, memory: Memory, model: LanguageModel, settings: Settings, clock: Callable[[], datetime]
    ) -> None:
        self.reminders = Reminders(profile, memory, model, clock)
        self.live = False
        """Whether a call gives each reminder as it falls due. Otherwise the next reply does."""
        self._chooser = ToolChooser(model, settings.llm.context_tokens)

    @property
    def passes(self) -> int:
        """As `Chat.passes`."""
        return self._chooser.passes + self.reminders.reader.passes

    def calls(self, plan: Plan, earlier: Sequence[Exchange], cancel: Event) -> list[ToolCall]:
        """The calling program's tools that the turn needs. Raises `HeartsayError` if the LLM cannot choose."""
        steering, context = plan.steering, plan.context
        assert steering.offer
        words, results, notes = context.perception.transcript, steering.results, steering.notes
        return self._chooser.choose(
            steering.offer, words, earlier=earlier, results=results, notes=notes, now=context.now, cancel=cancel
        )

    def own(self, plan: Plan, cancel: Event) -> Errand | None:
        """What Heartsay itself does for the turn. Raises `HeartsayError` if the LLM fails."""
        context, moves = plan.context, plan.policy.moves
        ordinary = is_ordinary(plan.policy, context)
        # "Delete my reminder" reads as a request to forget.
        may_cancel = moves[0] is Move.READ_BACK and context.concern.level is Risk.NONE
        may_ask = (ordinary or may_cancel) and not plan.steering.results
        asked = (
            self.reminders.errand(context, cancel, live=self.live, answered=Move.LOOK_UP in moves) if may_ask else None
        )
        return asked or (self.reminders.overdue() if ordinary and not self.live else None)

    def commit(self, reply: Reply, heard: str, turn_id: str) -> None:
        """What was asked for is done even if its read-back was cut off. A reminder is given only if it was heard."""
        self.reminders.change_subject()
        if (errand := reply.errand) and (errand.move or errand.line in heard):
            errand.commit(turn_id)

    def close(self) -> None:
        """Drop the LLM's cache."""
        self._chooser.close()
