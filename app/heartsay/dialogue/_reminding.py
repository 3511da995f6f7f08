"""Which memory a reply says aloud, so that the person hears that they are known.

A small model that is shown a memory seldom uses it, and garbles it when it does. So one is chosen here and said as it
was told. That happens after the reply's first sentence, and costs its first sound nothing.
"""

import math
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from heartsay.dialogue._context import Context
from heartsay.dialogue._cues import tells_of_loss
from heartsay.dialogue._guard import stems
from heartsay.dialogue._people import KIN, is_about_someone_else
from heartsay.dialogue._perception import Perception
from heartsay.dialogue._policy import ADVISING, Move, Policy
from heartsay.dialogue._preferences import is_preference
from heartsay.dialogue._turn import TurnResult
from heartsay.errors import StoreError
from heartsay.intent import beside_refusal
from heartsay.memory import Embedder, Kind, Memory, Recalled, Status
from heartsay.vocabulary import FAMILIES, Intent

# Recall ranks by Eq. 1. This many of its best are then read against the turn.
CANDIDATES = 10
# Cosines of all-MiniLM-L6-v2. "I checked my bank balance" meets "my rent went up" at about the first. A memory
# about somebody who was not mentioned is more jarring when it is wrong, and needs the second. So does a like or
# dislike, one that follows another, or one that turns from the dead to the person's own affairs.
SAME_MATTER = 0.27
SOMEONE_UNMENTIONED = 0.42
# Among hundreds of memories some trifle always comes that close: "my father died" meets "I lost an umbrella" at 0.32.
# So between these numbers of memories the least cosine rises to this, unless the turn names the memory's person.
FEW, MANY = 64, 256
SURELY_THE_SAME = 0.55
# A sentence's vector blurs its particulars, so the two nearest words raise a cosine by this share of what they
# have over chance: "my hands gave out" then finds "arthritis in my wrists".
WORD_WEIGHT, WORDS_BY_CHANCE = 0.25, 0.36
# A memory that shares a person or a particular with the turn goes before one that is this much closer in meaning.
SHARED = 0.15
# If nothing fits the turn alone, it is read with this many before it.
THREAD_TURNS = 2
# More than this is a recital.
MOST_WORDS = 18
# With fewer unsaid words than this, a memory only echoes the person.
LEAST_NEWS = 2

_ANGER = {family: float(family == "anger") for family in FAMILIES}
_PEOPLE = re.compile(rf"(?<=\w )[A-Z][a-z]+(?<!day)\b|\b(?:{KIN})\b")
_OPENING_NAME = re.compile(r"(?!(?:My|Our|The|We)\b)(?:(?:Dr|Mrs?|Ms) )?[A-Z]\w+")
_HE_OR_SHE = re.compile(r"\b(?:s?he|her|him|his)\b", re.I)
_SOMEONE = re.compile(r"(?<=\w )[A-Z][a-z]+(?<!day)\b|\b(?:[Mm]y|[Oo]ur) \w+")
_MONTHS = re.compile(r"\b(?:January|February|March|April|May|June|July|August|\w+[mo]ber)\b")
# Said back, these would be addressed to the wrong person, name the wrong day, or ask a question.
_UNSAYABLE = re.compile(r"\b(?:your?|today|tonight|tomorrow|yesterday|right now|this (?:morning|evening))\b|\?", re.I)
# "Theo is my son" tells Theo's mother nothing.
_INTRODUCTION = re.compile(r"\w+(?: \w+)? is (?:my|our) [\w-]+(?: \w+)?\W*|(?:My|Our) [\w -]+ is called \w+\W*")
_LEAVE_IT = re.compile(r"\b(?:(?:don['’]t|do not) want to|rather not|can['’]t) (?:talk|think|go into)\b", re.I)
_ABOUT_ONESELF = re.compile(r"(?:I|My|We|Our)\b[^.!]*\W*")
_FILLER = stems("been being about from this they them then when will would very really just have has had")


def _news(memory: Recalled, said: str) -> frozenset[str]:
    """What the memory holds that these words do not."""
    return stems(memory.text) - stems(said) - _FILLER


def _person_in(memory: Recalled) -> str | None:
    """The first name or relative in a memory. Only a fact about a person is trusted to open with a name."""
    opening = _OPENING_NAME.match(memory.text) if memory.kind is Kind.PERSON else None
    found = opening or _PEOPLE.search(_MONTHS.sub("", memory.text))
    return found[0] if found else None


def _is_regret(memory: Recalled) -> bool:
    """Said back, "you missed his last call" is an accusation."""
    own_part_in_a_loss = tells_of_loss(memory.text) and re.search(r"\bI (?!lost|miss\b)", memory.text)
    return bool(own_part_in_a_loss) or memory.feeling.label in ("guilty", "ashamed")


def _sayable(memory: Recalled) -> bool:
    whole = memory.kind is not Kind.TURN or bool(_ABOUT_ONESELF.fullmatch(memory.text))
    plain = not (memory.past or memory.speaker or memory.in_reply_to or _UNSAYABLE.search(memory.text))
    a_wish = memory.kind is Kind.SUPPORT or is_preference(memory.text)
    telling = not (a_wish or _INTRODUCTION.fullmatch(memory.text) or _is_regret(memory))
    return whole and plain and telling and len(memory.text.split()) <= MOST_WORDS


def _is_news(memory: Recalled, said: str) -> bool:
    """Whether most of it has yet to be said."""
    unsaid = len(_news(memory, said))
    return unsaid >= LEAST_NEWS and 2 * unsaid >= len(_news(memory, ""))


def _is_timely(memory: Recalled, context: Context, policy: Policy, again: bool) -> bool:
    """A way of coping is advice. But one is all that helps in a rage, which an old grievance would only feed."""
    if policy.terse:
        return memory.kind is Kind.COPING and not (context.no_advice or again)
    return memory.kind is not Kind.COPING or bool(set(policy.moves) & set(ADVISING))


def least_cosine(memories: int) -> float:
    if memories <= FEW:
        return -1.0
    return SAME_MATTER + (SURELY_THE_SAME - SAME_MATTER) * min(1.0, math.log(memories / FEW, MANY / FEW))


def _is_raging(turn: Perception) -> bool:
    """A threat may read as guilt or hope, but it is anger."""
    return turn.intent is Intent.DE_ESCALATION and turn.emotion.family != "fear"


def _calms(memory: Recalled, turn: Perception) -> bool:
    """Whether it is what helps this person in rage, or in panic."""
    feeling = "anger" if _is_raging(turn) else turn.emotion.family if turn.overwrought else None
    return memory.kind is Kind.COPING and memory.feeling.family == feeling


def _is_mourned(memory: Recalled, turn: Perception) -> bool:
    """In grief, a "she" with no name is the one who died. News of a death is about someone else."""
    unnamed = _HE_OR_SHE.search(turn.transcript) and not _SOMEONE.search(turn.transcript)
    known_loss = tells_of_loss(memory.text) and not tells_of_loss(turn.transcript)
    return turn.intent is Intent.GRIEF_PROCESSING and bool(unnamed) and known_loss


def _fit(memory: Recalled, cosine: float, words: float, context: Context, least: float, again: bool) -> float | None:
    """How well a memory suits the turn, or None if it should not come up. `words` is their nearest words' cosine."""
    turn, near = context.perception, cosine + WORD_WEIGHT * max(0.0, words - WORDS_BY_CHANCE)
    if _calms(memory, turn):
        return 1 + cosine
    about_another = _person_in(memory)
    grieving = turn.intent is Intent.GRIEF_PROCESSING or turn.emotion.family == "sadness" or context.bereaved
    # Someone who is angry or afraid is not reminded of a death.
    if about_another and tells_of_loss(memory.text) and not grieving:
        return None
    aside = again or memory.kind is Kind.PREFERENCE or (turn.intent is Intent.GRIEF_PROCESSING and not about_another)
    if aside and memory.kind is not Kind.COPING and near < SOMEONE_UNMENTIONED:
        return None
    named = memory.relevant and about_another and re.search(rf"\b{about_another}\b", turn.transcript, re.I)
    if cosine < least and not named:
        return None
    if memory.relevant:
        # Told of Mum, it is her illness that comes to mind before the neighbour who sits with her.
        return near if is_about_someone_else(turn.transcript, memory) else near + SHARED
    unmentioned = about_another and not _is_mourned(memory, turn)
    return near if near >= (SOMEONE_UNMENTIONED if unmentioned else SAME_MATTER) else None


@dataclass(frozen=True)
class Reminders:
    user: str
    memory: Memory
    embedder: Embedder
    is_safe: Callable[[str], bool]

    def choose(
        self, context: Context, policy: Policy, recent: Sequence[TurnResult], reply: str, shown: Collection[str]
    ) -> Recalled | None:
        """The memory that best fits the turn, and that neither side has yet said."""
        turn = context.perception
        if _LEAVE_IT.search(turn.transcript):
            return None
        said = " ".join([*(f"{each.perception.transcript} {each.reply}" for each in recent), turn.transcript, reply])
        # "It just keeps happening" has its subject in the turns before it.
        thread = " ".join([*(each.perception.transcript for each in recent[-THREAD_TURNS:]), turn.transcript])
        again = any(Move.REMIND in each.policy.moves for each in recent)
        for query in dict.fromkeys((turn.transcript,) if again else (turn.transcript, thread)):
            found = self._recall(query, context, shown, Intent.DE_ESCALATION if policy.terse else Intent.CASUAL)
            allowed = (each for each in found if _sayable(each) and _is_timely(each, context, policy, again))
            ranked = self._best_first(query, [each for each in allowed if _is_news(each, said)], context, again)
            if best := next((each for each in ranked if self.is_safe(each.text)), None):
                return best
        return None

    def _recall(self, query: str, context: Context, shown: Collection[str], intent: Intent) -> list[Recalled]:
        """For small talk the ranking leans to no kind of memory, and for rage to ways of coping."""
        emotion = _ANGER if _is_raging(context.perception) else context.perception.emotion.unified
        try:
            recalled = self.memory.recall(
                self.user, query, emotion=emotion, intent=intent, alpha=context.alpha, k=CANDIDATES, exclude_turns=shown
            )
            found = {each.id: each for each in (*recalled, *context.memories)}.values()
            return list({told.id: told for each in found for told in self._as_facts(each)}.values())
        except StoreError:
            return []  # the turn's own recall reports it

    def _as_facts(self, memory: Recalled) -> list[Recalled]:
        """Recall gives a turn or its facts, whichever scores higher. Only the facts say what kind of thing was told."""
        drawn = self.memory.facts_from(self.user, memory.id) if memory.kind is Kind.TURN else []
        facts = [each for each in drawn if not _INTRODUCTION.fullmatch(each.text)]
        # Of several, it is not known which made the turn relevant.
        told = replace(memory, relevant=memory.relevant and len(facts) == 1)
        return [
            replace(told, id=fact.id, text=fact.text, kind=fact.kind, past=fact.status is Status.CLOSED)
            for fact in facts
        ] or [memory]

    def _best_first(self, query: str, memories: Sequence[Recalled], context: Context, again: bool) -> list[Recalled]:
        if not memories:
            return []
        try:
            least = least_cosine(self.memory.size(self.user))
        except StoreError:
            return []
        # "I just need to vent" is near every complaint, and says nothing of which.
        subject = beside_refusal(query) or query
        asked, *vectors = self.embedder.embed([subject, *(each.text for each in memories)])
        fits = [
            _fit(each, float(own @ asked), self.memory.word_likeness(subject, each.text), context, least, again)
            for each, own in zip(memories, vectors, strict=True)
        ]
        fitting = [(fit, each) for fit, each in zip(fits, memories, strict=True) if fit is not None]
        return [each for _, each in sorted(fitting, key=lambda pair: -pair[0])]
