"""Answers from a persona's documents. The LLM picks a passage, which is spoken as written, so nothing is invented."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from threading import Event

from heartsay.dialogue import scripts
from heartsay.dialogue.errand import Answer
from heartsay.dialogue.lookup import QUESTION_WORDS, Lookup
from heartsay.dialogue.personas import Documents, Passage
from heartsay.dialogue.personas.guide import COMMON, Guide, Miss, opening
from heartsay.dialogue.side_chat import SideChat
from heartsay.errors import HeartsayError

# For the examples and the passages that a search finds.
CONTEXT_TOKENS = 2048
# Documents are read whole if they fit this, which about 3,000 words do. A token takes 150 KB of SmolLM3's cache.
WHOLE_TOKENS = 6144
# Conversations take turns at the whole documents. Longer than this, and it is quicker to read a search's passages.
WAIT_SECONDS = 3.0
# Where the LLM finds no answer, a passage that the search scores this high is still offered, as a guess.
OFFERED_FROM = 0.4
# Where the LLM and the search differ, the LLM reads this many passages again. Each may have this many tokens.
READ_AGAIN, PASSAGE_TOKENS = 3, 200


class Answerer(SideChat):
    """Answers a conversation's look-ups. It is shown no memories."""

    _asked_of: Documents | None = None

    def prepare(self, documents: Documents, cancel: Event) -> None:
        """Let the LLM read the examples and, if they fit, the whole documents. Until then, a search chooses for it."""
        self._read_ahead(COMMON, CONTEXT_TOKENS, cancel)
        # No word is less than a token, and a GPU would set aside room for the longer context at once.
        if sum(len(each.text.split()) for each in documents.passages) >= WHOLE_TOKENS:
            return
        with suppress(HeartsayError):
            whole = Guide(self._model.chat(WHOLE_TOKENS, common=opening(documents.passages)), documents.passages)
            if whole.fits("", spare_tokens=READ_AGAIN * PASSAGE_TOKENS + 4 * QUESTION_WORDS):
                whole.read_ahead(cancel)
                documents.whole = None if cancel.is_set() else whole

    def answer(self, lookup: Lookup, documents: Documents, cancel: Event) -> Answer | None:
        """None if the turn is to get its ordinary reply. Raises `HeartsayError` if the LLM fails."""
        scores = lookup.scores
        best = sorted(scores, key=scores.__getitem__, reverse=True)[:READ_AGAIN]
        with self._guide(lookup, documents) as guide:
            pick = partial(guide.pick, lookup.question, lookup.earlier, scores, cancel)
            picked = guess = pick()
            if picked is Miss.CHAT or (picked is Miss.UNKNOWN and lookup.optional):
                return None
            if picked is Miss.UNKNOWN and lookup.passages:
                guess = pick(must=True)
            settled = guess == best[0] and (picked == guess or scores[best[0]] >= OFFERED_FROM)
            if isinstance(guess, Passage) and not settled and guide is documents.whole:
                again = list(dict.fromkeys([*best[: READ_AGAIN - 1], guess, *best]))[:READ_AGAIN]
                picked = pick(again)
                guess = picked if isinstance(picked, Passage) else pick(again, must=True)
        if cancel.is_set() or (lookup.optional and isinstance(picked, Miss)):
            return None
        if isinstance(picked, Passage):
            return Answer(_spoken(picked.text), (picked,))
        if isinstance(guess, Passage) and scores[guess] >= OFFERED_FROM:
            return Answer(_spoken(f"{scripts.NOT_SURE} {guess.text}"), (guess,))
        return Answer(_spoken(scripts.NOT_KNOWN), ())

    def close(self) -> None:
        """Also take the last question out of the shared cache, unless another is taking its place."""
        super().close()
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
        fits = whole and whole.fits(f"{lookup.question} " * 2, lookup.earlier, READ_AGAIN * PASSAGE_TOKENS)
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
