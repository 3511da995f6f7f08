"""Answers from memory: which memories a question is answered from, and the answers that need no LLM."""

import re
from collections.abc import Sequence
from dataclasses import replace

from heartsay.dialogue._context import Context
from heartsay.dialogue._retelling import retold, second_person, third_person
from heartsay.llm import Steering
from heartsay.memory import Recalled, new_words, person_asked_about
from heartsay.text import Reader

# Long memories that score under this share of the best seldom hold the answer, and more than two never earn their time.
CLOSE_SECOND = 0.85
MOST_PASSAGES = 2
# A memory with fewer new words than this is said back as a sentence, which is as short: "Ana lives in Hull."
FEWEST_CHOICES = 3
# The reader sees one memory at a time and always finds something, so recall's score counts too: this much a point.
RECALL_WEIGHT = 30

_YES_OR_NO = re.compile(r"(?:^|[.?!] )(?:do|does|did|is|are|was|were|has|have|will|would)\b(?! you\b)[^.?!]*\W*$", re.I)
# These were true on the day that they were said.
_STALE = re.compile(r"(?:last|next|this) \w+|yesterday|today|tonight|tomorrow|.* ago", re.IGNORECASE)
_WHO_IS = re.compile(r"\b(?:who(?:'s| is| was)|about) \w+\W*$", re.IGNORECASE)


def for_an_answer(memories: Sequence[Recalled]) -> tuple[Recalled, ...]:
    """The memories that a question is answered from, each with the text that the LLM is to read."""
    if not memories:
        return ()
    close = [each for each in memories if each.score >= CLOSE_SECOND * memories[0].score]
    if memories[0].when:
        # One date is the answer. "Before" is all that is known of a telling that gave none.
        dated = next((each for each in close if each.when and not each.when.startswith("before")), memories[0])
        return (replace(dated, text=f"{dated.passage or dated.text} ({dated.when})"),)
    chosen = close[:MOST_PASSAGES] if any(each.passage for each in memories) else memories
    return tuple(replace(each, text=each.passage or each.text, when=None) for each in chosen)


def _is_lookup(context: Context) -> bool:
    """Whether the question is about someone else, and so cannot be answered with "You"."""
    return bool(person_asked_about(context.perception.transcript)) or any(each.speaker for each in context.memories)


def _sentence(words: str) -> str:
    words = " ".join(re.sub('["“”]', "", words).split()).rstrip(".,;:!?- ")
    return f"{words[:1].upper()}{words[1:]}."


def answered(context: Context, found: Sequence[Recalled], reader: Reader | None) -> Context:
    """The context with a short answer, where the memories give one. `found` is all that recall returned.

    Asked for a detail of someone's life, a small LLM chats about it. The reader can only point at it.
    """
    question, memories = context.perception.transcript, context.memories
    if not memories:
        return context
    if memories[0].when:
        return replace(context, answer=_sentence(memories[0].when))
    few = len(new_words(question, " ".join(each.text for each in memories))) < FEWEST_CHOICES
    # Only a sentence can say that something is no longer so.
    needs_a_sentence = few or memories[0].past or _YES_OR_NO.search(question) or _WHO_IS.search(question)
    if not reader or not _is_lookup(context) or needs_a_sentence:
        return context
    current = [each for each in found if not each.past]
    spans = reader.read(question, [each.text for each in current])
    answers = [
        (span.score + RECALL_WEIGHT * memory.score, span.text, memory)
        for span, memory in zip(spans, current, strict=True)
        if span.text != memory.speaker and not _STALE.fullmatch(span.text) and new_words(question, span.text)
    ]
    if not answers:
        return context
    _, words, source = max(answers, key=lambda each: each[0])
    answer = _sentence(third_person(words) if source.speaker else second_person(words))
    return replace(context, answer=answer, memories=(source,))


def answer_steering(context: Context, avoided: Sequence[str]) -> Steering:
    """How the embedded model may open an answer from memory."""
    avoided = (*avoided, "my", "My", "indeed", "haven't", "didn't")
    return Steering(avoided, first_of=() if _is_lookup(context) else ("You", "Your"))


def likely_answer(context: Context) -> str:
    """A guess at an answer from memory. A right one is checked in one pass, and a wrong one changes nothing."""
    if not context.memories or _is_lookup(context):
        return ""
    words = retold(context.memories[0])
    return words[:1].upper() + words[1:]
