"""What a calling program may ask of a reply: a manner, a limit, a temperature, and a call of its tools.

It has a say only in an ordinary turn. A safety reply, a refusal, a read-back and an exercise are given whole.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from heartsay.config import PolicySettings
from heartsay.dialogue import scripts
from heartsay.dialogue.clauses import Clause, written
from heartsay.dialogue.context import Context
from heartsay.dialogue.errand import Answer, Errand
from heartsay.dialogue.guard import Guard
from heartsay.dialogue.helplines import Help
from heartsay.dialogue.policy import ANSWER_ROOM, Move, Policy
from heartsay.dialogue.reply import Generate, Reply
from heartsay.dialogue.tools import ToolResult
from heartsay.errors import HeartsayError
from heartsay.llm import ToolCall, ToolOffer
from heartsay.vocabulary import Risk

# A reply's tokens are estimated, as the guard's text is not the LLM's, and an endpoint's tokenizer is unknown.
CHARACTERS_PER_TOKEN = 4
_UNSTEERED = {
    *(Move.STAY, Move.RESOURCE, Move.RELIEF, Move.ASK_DIRECTLY, Move.FOLLOW_UP),
    *(Move.READ_BACK, Move.FORGET, Move.KEEP, Move.BREATHE, Move.GROUND),
}


def is_ordinary(policy: Policy, context: Context) -> bool:
    """Whether a caller may steer this turn: it holds no danger, refusal, read-back or exercise."""
    return context.concern.level is Risk.NONE and not policy.resist and _UNSTEERED.isdisjoint(policy.moves)


@dataclass(frozen=True)
class Steering:
    """With the defaults, it changes nothing."""

    temperature: float | None = None
    max_tokens: int | None = None
    """A ceiling. The policy's own limit holds too."""
    stop: tuple[str, ...] = ()
    offer: ToolOffer | None = None
    notes: str = ""
    """The program's system message, which adds to the persona and guides the choice of a tool."""
    results: tuple[ToolResult, ...] = ()
    """What the tools that were called for this turn gave."""

    def within(self, policy: Policy, context: Context) -> "Steering":
        """Itself for an ordinary turn, and otherwise no steering."""
        return self if is_ordinary(policy, context) else Steering()

    def adjusted(self, policy: Policy, settings: PolicySettings) -> Policy:
        """With a tool's result in hand, the turn is answered, and not declined as beyond Heartsay."""
        if not self.results:
            return policy
        moves = (Move.ANSWER, *[Move.DISCLOSE] * (Move.DISCLOSE in policy.moves))
        return replace(policy, moves=moves, max_words=max(policy.max_words, ANSWER_ROOM * settings.max_words))


class SteeredReply(Reply):
    """A reply within the program's limits. If `choose` gives calls of its tools, nothing is said.

    Otherwise `own` may give an errand of Heartsay's, whose line no limit cuts. `report` gives the reply to the
    results of one.
    """

    def __init__(
        self,
        context: Context,
        guard: Guard,
        generate: Generate,
        help: Help,
        steering: Steering,
        choose: Callable[[], list[ToolCall]],
        own: Callable[[], Errand | None],
        report: Callable[[tuple[ToolResult, ...]], Reply],
    ) -> None:
        super().__init__(context, guard, generate, help)
        self._steering, self._choose, self._own, self._report = steering, choose, own, report

    def __iter__(self) -> Iterator[Clause]:
        if offer := self._steering.offer:
            try:
                self.calls = tuple(self._choose())
            except HeartsayError as error:
                self.tool_error, self.error = str(error), error if offer.required else None
        if not self.calls:
            yield from super().__iter__()

    def _body(self) -> Iterator[Clause]:
        """The AI notice is added to this, so no limit cuts it."""
        try:
            self.errand = None if self.error else self._own()
        except HeartsayError as error:
            self.error = error
        if self.errand and self.errand.results:
            told = self._report(self.errand.results)
            self.objections = told.objections
            yield from told._body()
            self.replaced, self.error, self.too_long = told.replaced, told.error, told.too_long
            return
        if self.errand and self.errand.line:
            yield from written(self.errand.line)
        if self.error:
            yield Clause(scripts.APOLOGY)
        elif self.errand and self.errand.answer:
            yield from self._limited(self._answered(self.errand.answer))
        elif not (self.errand and self.errand.move):
            yield from self._limited(super()._body())

    def _answered(self, answer: Answer) -> Iterator[Clause]:
        """The guard reads it as any reply, under the policy for a look-up. A passage's last words may be the answer."""
        self._policy = replace(self._policy, moves=(Move.LOOK_UP,), advice=True, questions=True, max_words=sys.maxsize)
        self._guard, self._generate = replace(self._guard, policy=self._policy), lambda again: answer.words
        return self._composed()

    def _limited(self, clauses: Iterable[Clause]) -> Iterator[Clause]:
        """A clause is held back while a stop sequence may have begun in it."""
        stops, tokens = self._steering.stop, self._steering.max_tokens
        text, held = "", list[tuple[int, Clause]]()
        for clause in clauses:
            text += " " * bool(text)
            held.append((len(text), clause))
            text += clause.text
            end = min((text.index(each) for each in stops if each in text), default=len(text))
            if tokens and end > (most := tokens * CHARACTERS_PER_TOKEN):
                end, self.too_long = space if (space := text.rfind(" ", 0, most + 1)) > 0 else most, True
            if end < len(text):
                yield from (replace(each, text=kept) for at, each in held if (kept := text[at:end][: len(each.text)]))
                return
            if not any(f"{text} ".endswith(each[:size]) for each in stops for size in range(1, len(each) + 1)):
                yield from (each for _, each in held)
                held.clear()
        yield from (each for _, each in held)
