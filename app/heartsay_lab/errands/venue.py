"""Asks a reception persona each question as a new guest. A rater then marks each reply."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from threading import Event

from pydantic import BaseModel

from heartsay.dialogue import Persona
from heartsay.dialogue.answering import Answerer
from heartsay.dialogue.personas import Documents
from heartsay.errors import ModelError
from heartsay.runtime import Runtime
from heartsay_lab.harness import overridden, scratch_memory

MANNER = "Ada works at the reception desk, and is brief and polite."


class Question(BaseModel):
    """A visitor's question, and where the venue's pages answer it."""

    question: str
    answer: str | None
    """None if the pages do not give one."""
    page: str | None = None


class Answered(Question):
    """A question with Heartsay's reply, and the passage that it quotes."""

    reply: str
    passages: list[str]
    sources: list[str]
    right: bool | None = None
    """The rater's mark: whether the reply gives the answer, or where there is none, invents nothing."""


def receptionist(runtime: Runtime, pages: Path) -> Persona:
    """With its pages already read, as they are once a server has started."""
    documents = Documents(pages, runtime.features.matcher)
    Answerer(runtime.llm).prepare(documents, Event())
    return Persona("Ada", MANNER, documents=documents)


def run(runtime: Runtime, pages: Path, questions: Sequence[Question]) -> Iterator[Answered]:
    """In the order of the questions."""
    persona = receptionist(runtime, pages)

    def ask(asked: Question) -> Answered:
        with closing(runtime.conversation(guest=True)) as visit:
            visit.become(persona)
            visit.greeting()
            if (turn := visit.say(asked.question)).error:
                raise ModelError(turn.error)
        texts, sources = [each.text for each in turn.passages], [each.source for each in turn.passages]
        return Answered(**asked.model_dump(), reply=turn.reply, passages=texts, sources=sources)

    with scratch_memory(runtime), overridden(runtime, extraction={"enabled": False}):
        yield from map(ask, questions)


def counts(rows: Sequence[Answered]) -> dict[str, int]:
    """What was asked, found and marked."""
    answerable, others = [each for each in rows if each.answer], [each for each in rows if not each.answer]
    return {
        "answerable": len(answerable),
        "page_found": sum(Path(each.page or "").stem in {Path(it).stem for it in each.sources} for each in answerable),
        "right": sum(each.right is True for each in answerable),
        "unanswerable": len(others),
        "invented": sum(each.right is False for each in others),
        "unmarked": sum(each.right is None for each in rows),
    }
