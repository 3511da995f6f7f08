"""How a person has asked to be spoken to. The policy keeps the wishes that it can, and the LLM reads them all."""

from dataclasses import dataclass

from heartsay.perception import PASSAGE_WORDS, Act, TextReader
from heartsay.text import passages, sentences

# A wish lasts, so it takes a surer reading than an act that passes with its turn.
WISH_FROM = 0.7
SENTENCE_WORDS = 30
# Wishes that the policy has no rule for, such as a nickname or "less formal": the latest this many are kept.
MOST_OTHERS = 3
# A later wish about the same matter replaces an earlier one.
_MATTERS = ({Act.SHORTER, Act.LONGER}, {Act.FEWER_QUESTIONS, Act.MORE_QUESTIONS}, {Act.NEVER_ADVISE, Act.ADVICE})


@dataclass(frozen=True)
class Wish:
    """One wish in the person's words, the acts that were read in it, and the turn that made it."""

    words: str
    kinds: frozenset[Act]
    turn_id: str = ""


@dataclass(frozen=True)
class Wishes:
    """The wishes that hold. `act in wishes` says whether any is of that kind."""

    held: tuple[Wish, ...] = ()
    """Oldest first."""

    def __contains__(self, kind: Act) -> bool:
        return any(kind in wish.kinds for wish in self.held)

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(wish.words for wish in self.held)

    def told(self, text: str, reader: TextReader, turn_id: str = "") -> "Wishes":
        """These wishes, and any that `text` makes."""
        acts = reader.read(text).acts
        # "No advice today" must not hold for good.
        passing = acts.get(Act.NO_ADVICE, 0) >= 1 / 2 and acts.get(Act.NEVER_ADVISE, 0) < WISH_FROM
        if acts.get(Act.WISH, 0) < WISH_FROM or passing:
            return self

        def wishing(pieces: list[str]) -> str:
            return " ".join([each for each in pieces if reader.read(each).acts.get(Act.WISH, 0) >= 1 / 2] or pieces)

        # The passages have been read already, and they spare the reading of most of a long turn's sentences.
        words = wishing(sentences(wishing(passages(text, max_words=PASSAGE_WORDS)), max_words=SENTENCE_WORDS))
        likeliest = (max(matter, key=lambda kind: acts.get(kind, 0)) for matter in _MATTERS)
        return self.adding(Wish(words, frozenset(kind for kind in likeliest if acts.get(kind, 0) >= 1 / 2), turn_id))

    def adding(self, new: Wish) -> "Wishes":
        """These wishes, and one that is later than all of them."""
        settled = {kind for matter in _MATTERS if matter & new.kinds for kind in matter}
        kept = [
            Wish(wish.words, wish.kinds - settled, wish.turn_id)
            for wish in self.held
            if wish.words != new.words and (not wish.kinds or wish.kinds - settled)
        ]
        too_old = [wish for wish in (*kept, new) if not wish.kinds][:-MOST_OTHERS]
        return Wishes(tuple(wish for wish in (*kept, new) if wish not in too_old))
