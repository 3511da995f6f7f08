"""Keeping a model's reasoning out of its answer."""

import re
from threading import Lock

# A model that wrote a lone `</think>` may skip its reasoning now and then. This many times in a row, it was a one-off.
ANSWERS_TO_TRUST_AGAIN = 20

_TAG = re.compile(r"(</?think>)")
_UNFINISHED_TAG = re.compile(r"</?(?:t|th|thi|thin|think)?\Z")


class LoneTags:
    """Whether a model's output may start inside reasoning, as it does when the chat template opens `<think>` itself.

    Only a whole answer shows that it does not, so it is suspected until one has. For any thread.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._answers_to_wait = 1

    @property
    def suspected(self) -> bool:
        return self._answers_to_wait > 0

    def record(self, *, seen: bool) -> None:
        """Note whether an answer had a lone `</think>`."""
        with self._lock:
            self._answers_to_wait = ANSWERS_TO_TRUST_AGAIN if seen else self._answers_to_wait - 1


class ReasoningFilter:
    """Takes one output piece by piece, and gives back the text that is known to be the answer."""

    def __init__(self, lone_tags: LoneTags) -> None:
        self._lone_tags = lone_tags
        self._inside = False
        self._text = self._tail = ""
        self.holding = lone_tags.suspected
        """Whether the text so far may yet turn out to be reasoning."""
        self.reasoned = self.answered = False

    def note_reasoning_field(self) -> None:
        """A server that sends reasoning in a field of its own has done the separating."""
        self.reasoned, self.holding = True, False

    def feed(self, piece: str) -> str:
        """Take the next piece, and give the text that may now be passed on, which may be none."""
        text = self._tail + piece
        cut = match.start() if (match := _UNFINISHED_TAG.search(text)) else len(text)
        self._tail = text[cut:]
        for part in _TAG.split(text[:cut]):
            if part == "<think>":
                self._inside = self.reasoned = True
            elif part == "</think>":
                if not self._inside:
                    self._lone_tags.record(seen=True)
                if self.holding or not self._inside:
                    self._text = ""
                self._inside, self.holding, self.reasoned = False, False, True
            elif not self._inside:
                self._text += part
        return "" if self.holding else self._release()

    def end(self, *, whole: bool) -> str:
        """Give what is left. Held text that was cut short may be reasoning that never closed, and is dropped."""
        if self._inside or not whole:
            return ""
        self._text += self._tail
        text = self._release()
        if text and self.holding:
            self._lone_tags.record(seen=False)
        return text

    def _release(self) -> str:
        text, self._text = self._text if self.answered else self._text.lstrip(), ""
        self.answered |= bool(text)
        return text
