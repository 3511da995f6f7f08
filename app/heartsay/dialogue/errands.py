"""All that a turn may set going besides a reply: a calling program's tools, and Heartsay's own errands."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from threading import Event

from heartsay.config import Settings
from heartsay.dialogue.answering import Answerer
from heartsay.dialogue.errand import Errand
from heartsay.dialogue.history import Exchange
from heartsay.dialogue.mcp_tools import Toolbox, ToolUse
from heartsay.dialogue.plan import Plan
from heartsay.dialogue.policy import Move
from heartsay.dialogue.profile import Profile
from heartsay.dialogue.recollection import Recollector
from heartsay.dialogue.reminders import Reminders
from heartsay.dialogue.reply import Reply
from heartsay.dialogue.steering import is_ordinary
from heartsay.dialogue.tools import ToolChooser
from heartsay.llm import LanguageModel, ToolCall, ToolOffer
from heartsay.memory import Memory
from heartsay.vocabulary import Risk


class Errands:
    """Only `commit` changes anything. The rest runs as a reply is written, which may be a draft."""

    def __init__(
        self,
        profile: Profile,
        memory: Memory,
        model: LanguageModel,
        settings: Settings,
        clock: Callable[[], datetime],
        toolbox: Toolbox | None,
    ) -> None:
        self.reminders = Reminders(profile, memory, model, clock)
        self.tools = ToolUse(toolbox) if toolbox else None
        self.live = False
        """Whether a call gives each reminder as it falls due. Otherwise the next reply does, and `tools` is unused."""
        self._answerer, self._chooser = Answerer(model), ToolChooser(model, settings.llm.context_tokens)
        self.recollector = Recollector(model)

    @property
    def passes(self) -> int:
        """As `Chat.passes`."""
        return sum(each.passes for each in (self._chooser, self._answerer, self.recollector, self.reminders.reader))

    def calls(
        self, plan: Plan, earlier: Sequence[Exchange], cancel: Event, offer: ToolOffer | None = None
    ) -> list[ToolCall]:
        """Those of `offer`, or else of the calling program's tools, that the turn needs.

        Raises `HeartsayError` if the LLM cannot choose.
        """
        steering, context = plan.steering, plan.context
        offer = offer or steering.offer
        assert offer
        words, results, notes = context.perception.transcript, steering.results, steering.notes
        return self._chooser.choose(
            offer, words, earlier=earlier, results=results, notes=notes, now=context.now, cancel=cancel
        )

    def own(self, plan: Plan, earlier: Sequence[Exchange], last_reply: str, cancel: Event) -> Errand | None:
        """What Heartsay itself does for the turn. Raises `HeartsayError` if the LLM fails."""
        context, moves, lookup = plan.context, plan.policy.moves, plan.lookup
        ordinary, errand = is_ordinary(plan.policy, context), None
        # "Delete my reminder" reads as a request to forget.
        may_cancel = moves[0] is Move.READ_BACK and context.concern.level is Risk.NONE
        if (ordinary or may_cancel) and not plan.steering.results:
            errand = self.reminders.errand(context, cancel, live=self.live, answered=bool(lookup and lookup.passages))
            if not errand and ordinary and self.live and self.tools:
                errand = self.tools.errand(context, last_reply, partial(self.calls, plan, earlier, cancel), cancel)
        if errand:
            return errand
        errand = self.reminders.overdue() if ordinary and not self.live else None
        documents = context.persona.documents
        if lookup and documents and (answer := self._answerer.answer(lookup, documents, cancel)):
            return replace(errand or Errand("", lambda _: None), answer=answer)
        return errand

    def commit(self, reply: Reply, heard: str, turn_id: str) -> None:
        """A reminder is set even if its read-back was cut off, and is given only if it was heard."""
        self.change_subject()
        if not (errand := reply.errand):
            return
        if errand.line in heard or (errand.move and not errand.if_cut):
            errand.commit(turn_id)
        elif errand.if_cut:
            errand.if_cut()

    def change_subject(self) -> None:
        """The next turn's "it" or "yes" no longer answers the last errand."""
        self.reminders.change_subject()
        if self.tools:
            self.tools.change_subject()

    def close(self) -> None:
        """Drop the LLM's cache."""
        self._chooser.close()
        self._answerer.close()
        self.recollector.close()
