"""One reply, composed from the LLM's guarded words and the written lines that its policy asks for."""

import logging
import random
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain

from heartsay.dialogue import _scripts
from heartsay.dialogue._clauses import FIRST_WORDS, clauses, ends_sentence, whole_sentences
from heartsay.dialogue._context import Context
from heartsay.dialogue._crisis import safety_line
from heartsay.dialogue._cues import is_greeting, is_question
from heartsay.dialogue._guard import Grounds, invented_death, is_advice, objection
from heartsay.dialogue._leads import first_lead, second_lead
from heartsay.dialogue._policy import ACKNOWLEDGING, ADVISING, Move
from heartsay.dialogue._retelling import MAX_MEMORY_WORDS, retold
from heartsay.errors import HeartsayError
from heartsay.memory import Kind, Recalled
from heartsay.vocabulary import Risk

logger = logging.getLogger(__name__)

# A spoken turn of more sentences than this is a speech.
MAX_SENTENCES = 3
# A new sentence is not begun with less room than this.
SENTENCE_WORDS = 6
# The LLM's own question or step is seldom shorter than this, and a written question after a memory never longer.
MOVE_WORDS, CLOSING_WORDS = 11, 5

Generate = Callable[[str], Generator[str, None, None]]
"""Streams the LLM's answer, going on from the words given."""
Remind = Callable[[str], Recalled | None]
"""Chooses a memory to bring up, given the reply so far."""

_WRITTEN_ONLY = (Move.ADMIT_UNKNOWN, Move.RELIEF, Move.YIELD, Move.LEAVE_IT, Move.FORGET, Move.KEEP, Move.READ_BACK)
_WRITTEN_AFTER = (Move.CHECK_IN, Move.FOLLOW_UP, Move.ASK_AFTER)


@dataclass(frozen=True)
class Clause:
    text: str
    from_llm: bool = False


def joined(pieces: Sequence[Clause]) -> str:
    return " ".join(piece.text for piece in pieces)


def _sentences(clause: Clause) -> list[Clause]:
    """A long written line is spoken a sentence at a time too, so that it starts as soon."""
    return (
        [clause]
        if clause.from_llm
        else [Clause(each) for each in re.split(r"(?<=[a-z0-9][.?!]) (?=[A-Z])", clause.text)]
    )


class Reply:
    """Iterate over it once for the clauses. It always says something, whatever the LLM does."""

    def __init__(
        self,
        context: Context,
        grounds: Grounds,
        generate: Generate,
        *,
        continues: bool,
        recent: Sequence[str],
        region: str | None,
        chance: random.Random,
        remind: Remind | None = None,
    ) -> None:
        self._context, self._grounds, self._moves = context, grounds, grounds.policy.moves
        self._generate, self._continues = generate, continues
        self._recent, self._region, self._chance = recent, region, chance
        self._remind = remind if context.concern.level is Risk.NONE else None
        self.reminded: Recalled | None = None
        """The memory that it brought up."""
        self.said: list[Clause] = []
        self.objections: list[str] = []
        """The guard's rules that the LLM broke."""
        self.replaced = False
        """Whether a written line had to stand in for the LLM's words."""
        self.error: HeartsayError | None = None

    def __iter__(self) -> Iterator[Clause]:
        aside = self._disclosure()
        for clause in chain.from_iterable(map(_sentences, self._body(reserved=len(aside.split())))):
            between_sentences = len(joined(self.said).split()) >= FIRST_WORDS and ends_sentence(self.said[-1].text)
            # It comes before a closing question, which would be lost behind it.
            if aside and between_sentences and (is_question(clause.text) or clause.text.startswith("Wh")):
                yield self._say(Clause(aside))
                aside = ""
            yield self._say(clause)
        if aside:
            yield self._say(Clause(aside))

    def _say(self, clause: Clause) -> Clause:
        self.said.append(clause)
        return clause

    def _line(self, move: Move) -> Clause:
        if move is Move.READ_BACK and self._context.forget:
            return Clause(_scripts.read_back(self._context.forget.found))
        if move is Move.ASK_AFTER and self._context.stressor:
            return Clause(_scripts.ask_after(self._context.stressor))
        return Clause(_scripts.line(move, self._recent, self._chance))

    def _disclosure(self) -> str:
        if Move.DISCLOSE not in self._moves[1:]:
            return ""
        return _scripts.DISCLOSURE if self._moves[0] in ACKNOWLEDGING else _scripts.PLAIN_DISCLOSURE

    def _body(self, reserved: int) -> Iterator[Clause]:
        if self._context.concern.level is not Risk.NONE:
            yield from self._safety()
            return
        first = self._moves[0]
        after = [self._line(move) for move in self._moves if move in _WRITTEN_AFTER][-1:]
        if first is Move.DISCLOSE:
            yield Clause(_scripts.ASKED_IF_AI)
        elif first is Move.RECALL and self._context.answer:
            yield Clause(self._context.answer)
        elif first in _WRITTEN_ONLY:
            yield self._line(first)
            after = after or ([self._line(Move.INVITE)] if Move.INVITE in self._moves else [])
        else:
            room = self._grounds.policy.max_words - reserved - len(joined(after).split())
            yield from self._composed(max(room, SENTENCE_WORDS), may_ask=not after)
        yield from after

    def _safety(self) -> Iterator[Clause]:
        concern = self._context.concern
        comfort: list[Clause] = []
        if not concern.fresh:
            # Held back whole, so that no part of a sentence that fails is heard.
            comfort = list(self._from_llm(room=20, sentences=1, may_ask=False))
        yield from comfort if comfort and not self.objections else [self._safety_line(Move.VALIDATE)]
        for move in (Move.RESOURCE, Move.STAY, Move.ASK_DIRECTLY):
            if move in self._moves:
                yield self._safety_line(move)

    def _safety_line(self, move: Move) -> Clause:
        return Clause(safety_line(move, self._context.concern, self._region))

    def _composed(self, room: int, *, may_ask: bool) -> Iterator[Clause]:
        """The LLM's reply. What the guard stops is replaced, so that the policy's moves are still made."""
        first = self._moves[0]
        second = next((move for move in self._moves[1:] if may_ask and move is not Move.DISCLOSE), None)
        # A small model makes the second move well only when it is given the first words of it.
        steered = self._continues and second not in (None, Move.AFFIRM)
        terse = self._grounds.policy.terse and second is Move.INVITE
        brief = steered or terse or not may_ask or first is Move.RECALL
        questions = may_ask and not (steered or terse) and second is not Move.AFFIRM
        self._remind = self._remind if may_ask and first in (*ACKNOWLEDGING, *ADVISING) else None
        lead = first_lead(self._context, self._moves, self._recent, self._chance) if self._continues else ""
        yield from self._from_llm(room, 1 if brief else MAX_SENTENCES, may_ask=questions, lead=lead)
        if self.error and not self.said:
            yield Clause(_scripts.APOLOGY)
            return
        if not self.said or (first is Move.RECALL and self.objections):
            self.replaced = True
            yield self._from_memory() if first is Move.RECALL else self._line(self._stand_in(first))
        if first is Move.RESPOND and may_ask and is_greeting(joined(self.said)) and len(joined(self.said).split()) < 3:
            yield Clause(_scripts.HOW_ARE_YOU)
        if self.said[-1].text.endswith("?"):
            return
        yield from self._reminder(room - self._words())
        if terse:
            yield from () if self.reminded else [self._calming()]
        elif self.reminded:
            yield from self._after_reminder(self.reminded, second or first, room)
        elif second and sum(ends_sentence(each.text) for each in self.said) < 2:
            yield from self._second_move(second, room)

    def _words(self) -> int:
        return len(joined(self.said).split())

    def _reminder(self, room: int) -> Iterator[Clause]:
        """At most once, after the first sentence: a memory as it was told, if the moves still to come leave room."""
        remind, self._remind = self._remind, None
        if not remind or not (memory := remind(joined(self.said))):
            return
        if not self._continues and self._context.holds(memory):
            return  # a large model has read it, and uses it better
        line = _scripts.reminder(memory, self._recent, self._chance)
        owed = bool(set(self._moves[1:]) & {*ADVISING, Move.AFFIRM})
        kept = CLOSING_WORDS if memory.kind is Kind.COPING else MOVE_WORDS * owed
        if len(line.split()) + kept <= room:
            self.reminded = memory
            self._grounds = replace(self._grounds, known=f"{self._grounds.known} {memory.text.lower()}")
            yield Clause(line)

    def _after_reminder(self, memory: Recalled, move: Move, room: int) -> Iterator[Clause]:
        left, coping = room - self._words(), memory.kind is Kind.COPING
        if not self._continues and self.said[-1].from_llm:
            return  # it has gone on by itself
        if left >= MOVE_WORDS and not coping:
            yield from self._second_move(move, room)
        elif left >= CLOSING_WORDS and (coping or move is Move.INVITE):
            grief = self._moves[0] is Move.CONSOLE
            yield Clause(_scripts.after_reminder(self._recent, self._chance, coping=coping, grief=grief))

    def _calming(self) -> Clause:
        """Written, as a small model's own question may ask how the revenge should go."""
        slow_down = Move.DE_ESCALATE in self._moves and not self._context.no_advice
        return Clause(_scripts.calming(self._recent, self._chance, slow_down=slow_down))

    def _second_move(self, move: Move, room: int) -> Iterator[Clause]:
        before = len(self.said)
        if self._continues and not self.error:
            lead = second_lead(move, self._moves, self._recent, self._chance)
            yield from self._from_llm(room, 1, may_ask=move is Move.INVITE, lead=lead)
        if len(self.said) == before and (self.objections or self.replaced or self._continues):
            self.replaced = True
            yield self._line(move)

    def _stand_in(self, move: Move) -> Move:
        if move is Move.CELEBRATE and invented_death.__name__ in self.objections:
            return Move.RESPOND  # the LLM heard bad news where the heads heard good
        return Move.VALIDATE if move is Move.CHECK_IN else move

    def _from_memory(self) -> Clause:
        if not self._context.memories:
            return self._line(Move.ADMIT_UNKNOWN)
        memory = self._context.memories[0]
        words = retold(memory, MAX_MEMORY_WORDS // 2)
        if memory.speaker:
            return Clause(words)
        return Clause(f"{'Earlier on you' if memory.past else 'You'} told me: {words}")

    def _from_llm(self, room: int, sentences: int, *, may_ask: bool, lead: str = "") -> Iterator[Clause]:
        """Pass on the LLM's clauses until they are enough, or the guard objects."""
        room -= self._words()
        sentence = ""
        try:
            with closing(self._generate(joined(self.said) + lead)) as stream:
                pieces = clauses(chain([lead], stream))
                # A last sentence that may not fit is held whole, or it would be cut to "Maybe you could start."
                for text in whole_sentences(pieces) if self.said and room < 2 * MOVE_WORDS else pieces:
                    if text == lead.strip():
                        break  # the model had nothing to add
                    room -= len(text.split())
                    whole = f"{sentence} {text}".strip()
                    if reason := objection(whole, self._grounds):
                        self.objections.append(reason)
                        break
                    if (room < 0 and self.said) or (not may_ask and is_question(whole)):
                        break
                    if not self.said and self._moves[0] in ACKNOWLEDGING and is_advice(text):
                        yield self._line(self._moves[0])
                    yield Clause(text, from_llm=True)
                    sentence = "" if ends_sentence(text) else whole
                    sentences -= not sentence
                    if not sentence and not text.endswith("?"):
                        for line in self._reminder(room):
                            yield line
                            room -= len(line.text.split())
                            # The embedded model starts again, from all that has been said.
                            sentences *= not self._continues
                    if not sentence and (not sentences or room < SENTENCE_WORDS or text.endswith("?")):
                        break
        except HeartsayError as error:
            self.error = error
        if sentence and self.said:
            mark = "?" if lead.startswith(" What") else "."
            self.said[-1] = Clause(self.said[-1].text.rstrip(",;:—- ") + mark, from_llm=True)
