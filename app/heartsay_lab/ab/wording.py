"""Plain comparisons of wording."""

import re


def words(text: str) -> list[str]:
    return re.findall(r"\w+(?:'\w+)?", text.lower().replace("’", "'"))


def word_runs(text: str, length: int) -> set[tuple[str, ...]]:
    """Every run of this many words in a row."""
    found = words(text)
    return {tuple(found[at : at + length]) for at in range(len(found) - length + 1)}
