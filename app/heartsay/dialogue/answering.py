"""Answers from a persona's documents. The LLM picks and checks a passage, which is spoken as written."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from threading import Event

from heartsay.dialogue import scripts
from heartsay.dialogue.errand import Answer
from heartsay.dialogue.lookup import QUESTION_WORDS, Lookup
from heartsay.dialogue.passage_check import PassageChecker
from heartsay.dialogue.personas import Documents, Passage
from heartsay.dialogue.personas.guide import COMMON, Guide, Miss, opening
from heartsay.dialogue.side_chat import SideChat
from heartsay.errors import HeartsayError
from heartsay.llm import LanguageModel

# For the examples and the passages that a search finds.
CONTEXT_TOKENS = 2048
# Documents are read whole if they fit this, which about 3,000 words do. A token takes 150 KB of SmolLM3's cache.
WHOLE_TOKENS = 6144
# Conversations take turns at the whole documents. Longer than this, and it is quicker to read a search's passages.
WAIT_SECONDS = 3.0
# The LLM's choice is checked, and then the search's best, up to this many in all. Each check delays the reply.
MOST_CHECKED = 3


class Answerer(SideChat):
    """Answers a conversation's look-ups. It is shown no memories."""

    def __init__(self, model: LanguageModel) -> None:
        super().__init__(model)
        self._checker = PassageChecker(model)
        self._asked_of: Documents | None = None

    @property
    def passes(self) -> int:
        """As `Chat.passes`."""
        return super().passes + self._checker.passes

    def prepare(self, documents: Documents, cancel: Event) -> None:
        """Let the LLM read the examples and, if they fit, the whole documents. Until then, a search chooses for it."""
        self._read_ahead(COMMON, CONTEXT_TOKENS, cancel)
        self._checker.prepare(cancel)
        # No word is less than a token, and a GPU would set aside room for the longer context at once.
        if sum(len(each.text.split()) for each in documents.passages) >= WHOLE_TOKENS:
            return
        with suppress(HeartsayError):
            whole = Guide(self._model.chat(WHOLE_TOKENS, common=opening(documents.passages)), documents.passages)
            if whole.fits("", spare_tokens=4 * QUESTION_WORDS):
                whole.read_ahead(cancel)
                documents.whole = None if cancel.is_set() else whole

    def answer(self, lookup: Lookup, documents: Documents, cancel: Event) -> Answer | None:
        """None if the turn is to get its ordinary reply. Raises `HeartsayError` if the LLM fails."""
        with self._guide(lookup, documents) as guide:
            pick = partial(guide.pick, lookup.question, lookup.earlier, lookup.scores, cancel)
            picked = pick()
            if picked is Miss.CHAT or (picked is Miss.UNKNOWN and lookup.optional):
                return None
            if picked is Miss.UNKNOWN and lookup.passages:
                picked = pick(must=True)
        candidates = [each for each in dict.fromkeys([picked, *lookup.passages]) if isinstance(each, Passage)]
        question = f"{lookup.earlier} {lookup.question}"
        for passage in candidates[:MOST_CHECKED]:
            if self._checker.answers(passage.text, question, cancel):
                return Answer(_spoken(passage.text), (passage,))
        return None if cancel.is_set() or lookup.optional else Answer(_spoken(scripts.NOT_KNOWN), ())

    def close(self) -> None:
        """Also take the last question out of the shared cache, unless another is taking its place."""
        super().close()
        self._checker.close()
        documents, self._asked_of = self._asked_of, None
        if documents and documents.whole and documents.in_use.acquire(blocking=False):
            try:
                with suppress(HeartsayError):
                    documents.whole.read_ahead(Event())
            finally:
                documents.in_use.release()

    @contextmanager
    def _guide(self, lookup: Lookup, documents: Documents) -> Iterator[Guide]:
        whole = documents.whole
        fits = whole and whole.fits(lookup.question, lookup.earlier)
        if whole and fits and documents.in_use.acquire(timeout=WAIT_SECONDS):
            self._asked_of = documents
            try:
                yield whole
            finally:
                documents.in_use.release()
            return
        chat = self._chat = self._chat or self._model.chat(CONTEXT_TOKENS, common=COMMON)
        guides = (Guide(chat, lookup.passages[:count]) for count in range(len(lookup.passages), 0, -1))
        yield next((each for each in guides if each.fits(lookup.question, lookup.earlier)), Guide(chat, ()))


def _spoken(words: str) -> Generator[str, None, None]:
    yield words
