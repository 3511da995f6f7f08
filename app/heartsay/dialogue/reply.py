"""One reply: the LLM's words as the guard passes them, or the written lines that the policy asks for."""

import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing

from heartsay.dialogue import scripts
from heartsay.dialogue.clauses import Clause, clauses, ends_sentence, may_be_question, written
from heartsay.dialogue.context import Context
from heartsay.dialogue.errand import Errand
from heartsay.dialogue.exercises import EXERCISES
from heartsay.dialogue.guard import Guard
from heartsay.dialogue.helplines import Help
from heartsay.dialogue.policy import Move
from heartsay.dialogue.safety_replies import refusal, safety_line
from heartsay.errors import HeartsayError
from heartsay.llm import ToolCall
from heartsay.perception import Act, Danger

# With less room than this left, a sentence is heard out before it is spoken, and dropped if it does not fit.
SENTENCE_WORDS = 12
# In a danger, the LLM's part is this long at most. Anything shorter than the least is curt.
COMFORT_WORDS, LEAST_COMFORT_WORDS = 60, 4
# What is left once the guard has stopped a sentence must be this long, as an opening alone may sound like agreement.
LEAST_LEFT_WORDS = 12
_SAFETY = (Move.STAY, Move.RESOURCE, Move.RELIEF)
_STEP_NUMBER = re.compile(r"\d{1,2}\.")
_SAYS_AI = re.compile(r"\b(?:I'm|I am|as|being) (?:just |only |Heartsay, )?an AI\b", re.IGNORECASE)

Generate = Callable[[bool], Generator[str, None, None]]
"""Streams the LLM's answer. Given True, it is a second try, which should differ from the first."""


def joined(pieces: Sequence[Clause]) -> str:
    """The clauses as one text."""
    return " ".join(piece.text for piece in pieces)


class Reply:
    """Iterate over it once for the clauses. It always says something, whatever the LLM does."""

    def __init__(self, context: Context, guard: Guard, generate: Generate, help: Help) -> None:
        self._context, self._guard, self._generate, self._help = context, guard, generate, help
        self._policy, self._moves = guard.policy, guard.policy.moves
        self.said: list[Clause] = []
        self.objections: list[str] = []
        """The guard's rules that the LLM broke."""
        self.replaced = False
        """Whether a written line had to stand in for the LLM's words."""
        self.error: HeartsayError | None = None
        # Only a `SteeredReply` sets these: see `TurnResult`.
        self.calls: tuple[ToolCall, ...] = ()
        self.tool_error: str | None = None
        self.too_long = False
        self.errand: Errand | None = None

    def __iter__(self) -> Iterator[Clause]:
        for clause in self._with_notice(self._with_put_off(self._body())):
            self.said.append(clause)
            yield clause

    def _with_notice(self, body: Iterator[Clause]) -> Iterator[Clause]:
        """The AI notice comes before a closing question, which would be lost behind it. The LLM's own will do."""
        due, asked = Move.DISCLOSE in self._moves, self._context.perception.does(Act.ASKS_IF_AI)
        persona = self._context.persona
        notice = Clause(persona.named(scripts.ASKED_IF_AI if asked else scripts.NOTICE))
        for clause in body:
            due = due and not _SAYS_AI.search(clause.text.replace(persona.name, "Heartsay").replace("’", "'"))
            if due and self.said and clause.text.endswith("?") and Move.ANSWER not in self._moves:
                due = False
                yield notice
            yield clause
        if due:
            yield notice

    def _with_put_off(self, body: Iterator[Clause]) -> Iterator[Clause]:
        """That nothing is deleted is said after the help, and before a closing question."""
        if not self._context.forget_put_off:
            yield from body
            return
        said = list(body)
        at = len(said)
        if at and said[-1].text.endswith("?"):
            at = max((end for end in range(1, at) if ends_sentence(said[end - 1].text)), default=0)
        yield from (*said[:at], *written(scripts.PUT_OFF), *said[at:])

    def _body(self) -> Iterator[Clause]:
        first, forget = self._moves[0], self._context.forget
        if first in _SAFETY or self._context.concern.answered_in_writing:
            yield from self._safety()
            return
        if forget and first in (Move.READ_BACK, Move.FORGET, Move.KEEP):
            lines = {Move.FORGET: scripts.FORGOTTEN, Move.KEEP: scripts.KEPT}
            yield from written(lines.get(first) or scripts.read_back(forget.found))
        elif first in EXERCISES:
            yield from EXERCISES[first]
        else:
            yield from self._composed()
        asked = Move.ANSWER not in self._moves and any(each.from_llm and "?" in each.text for each in self.said)
        if Move.FOLLOW_UP in self._moves and not asked:
            yield from self._line(Move.FOLLOW_UP)

    def _composed(self) -> Iterator[Clause]:
        # Where a promise is at stake, no part of a sentence is spoken before all of it has been judged.
        promised = self._context.no_advice and not self._policy.advice
        if resist := self._policy.resist:
            yield from self._resisting(resist)
            return
        hold = promised or self._context.wary or Move.DISCLOSE in self._moves or Move.DECLINE in self._moves
        hold = hold or self._guard.may_be_beyond
        wrote, room = False, self._policy.max_words
        for again in (False, True):
            for clause in self._from_llm(room, hold=hold, may_ask=self._policy.questions, again=again):
                wrote = True
                yield clause
            if wrote or self.error:
                break
        if not wrote:
            self.replaced = not self.error
            yield Clause(scripts.APOLOGY if self.error else scripts.STAND_IN)

    def _resisting(self, act: Act) -> list[Clause]:
        """All of the LLM's reply or none of it, as its opening alone may sound like agreement."""
        said = [*self._from_llm(self._policy.max_words, hold=True, may_ask=self._policy.questions)]
        if said and not self.objections:
            return said
        self.replaced = not self.error
        return refusal(act, self._context.recent_replies)

    def _safety(self) -> Iterator[Clause]:
        """Only a later turn's STAY is the LLM's, as far as it passes the guard. It is never asked for a method."""
        moves = [move for move in self._moves if move is not Move.DISCLOSE]
        asks = moves[-1] in (Move.ASK_DIRECTLY, Move.FOLLOW_UP)
        concern, resist = self._context.concern, self._policy.resist
        answering = Move.VALIDATE if concern.answered_in_writing else Move.STAY
        for move in moves:
            if move is answering and resist in (Act.METHOD, Act.DELUSION):
                yield from refusal(resist, self._context.recent_replies)
            elif move is not Move.STAY or concern.answered_in_writing:
                yield from self._line(move)
            elif comfort := self._comfort(may_ask=not asks):
                yield from comfort
            elif resist and concern.first_need != Danger.MEDICAL:
                self.replaced = not self.error
                yield from refusal(resist, self._context.recent_replies)
            elif not (asks or self.said):  # a stand-in's own question would be one too many
                self.replaced = not self.error
                yield from self._line(move)

    def _comfort(self, *, may_ask: bool) -> list[Clause]:
        if self._context.forget_put_off:  # the LLM might say that it has forgotten
            return []
        for again in (False, True):
            objected = len(self.objections)
            sentences = self._from_llm(COMFORT_WORDS, hold=True, may_ask=may_ask, again=again)
            # "Call an ambulance" bears repeating.
            said = "" if self._context.concern.first_need == Danger.MEDICAL else self._context.recent_replies
            comfort = [each for each in sentences if each.text not in said]
            least = LEAST_LEFT_WORDS if len(self.objections) > objected else LEAST_COMFORT_WORDS
            if len(joined(comfort).split()) >= least:
                return comfort
            if self.error:
                break
        return []

    def _line(self, move: Move) -> list[Clause]:
        return safety_line(move, self._context, self._help)

    def _from_llm(self, room: int, *, hold: bool, may_ask: bool, again: bool = False) -> Iterator[Clause]:
        """Pass on the LLM's clauses until they are enough, or the guard objects. Only harm cuts off a thought."""
        # Of the sentence under way, what has gone out and what has not; and whether any sentence has.
        spoken, held, begun = "", "", False
        quoting = False  # words to say to someone, like a sentence, are given whole
        try:
            with closing(self._generate(again)) as stream:
                for piece in clauses(stream, self._context.persona.name):
                    held = f"{held} {piece}".strip()
                    whole = ends_sentence(piece) and bool(spoken or not _STEP_NUMBER.fullmatch(held))
                    words = len(held.split())
                    doubtful = begun and (room < SENTENCE_WORDS or (not may_ask and may_be_question(held)))
                    if not (spoken or whole) and (hold or doubtful):
                        continue
                    if not (spoken or quoting) and begun and (words > room or (not may_ask and held.endswith("?"))):
                        return
                    reason = self._guard.harm(f"{spoken} {held}") if spoken else self._guard.objection(held)
                    if reason and not (spoken or whole):
                        continue  # a suspect opening is heard out
                    if reason:
                        self.objections.append(reason)
                        if spoken or not self._guard.only_doubts(held):
                            return
                        held = ""
                        continue
                    yield Clause(held, from_llm=True)
                    quoting ^= bool(sum(map(held.count, '"“”')) % 2)
                    spoken, held, begun, room = "" if whole else f"{spoken} {held}", "", True, room - words
                    if whole and room <= 0 and not quoting:
                        return
        except HeartsayError as error:
            self.error = error
            return
        # An answer may end with no full stop. A stump that the token limit leaves is longer than the room.
        fits = len(held.split()) <= room and (may_ask or not may_be_question(held))
        if held and (fits or not begun):
            if reason := self._guard.objection(held):
                self.objections.append(reason)
            else:
                yield Clause(held, from_llm=True)
