"""The words and sentences of simulated turns and of replies."""

import re

from heartsay.text import sentences


def words(text: str) -> list[str]:
    """The words in lower case, each with any contraction."""
    return re.findall(r"\w+(?:'\w+)?", text.lower().replace("’", "'"))


def word_runs(text: str, length: int) -> set[tuple[str, ...]]:
    """Every run of this many words in a row."""
    found = words(text)
    return {tuple(found[at : at + length]) for at in range(len(found) - length + 1)}


def uncut_sentences(text: str) -> list[str]:
    """The sentences of a text, however long each is."""
    return sentences(text, max_words=len(text) + 1)


def finished_sentences(text: str) -> str:
    """The text on one line, without a last sentence that was cut off. Empty if no sentence is finished."""
    found = uncut_sentences(text)
    if found and not found[-1].rstrip("\"')").endswith((".", "!", "?")):
        found.pop()
    return " ".join(found)
