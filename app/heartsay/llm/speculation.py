"""Which tokens to read ahead of an answer. Each adds about a fifth to a pass, and a right one saves a whole pass."""

from collections.abc import Sequence

# An answer that has repeated this many tokens of a text is likely to go on with this many more.
REPEATED = 2
AHEAD = 3


def guessed(said: Sequence[int], asked: Sequence[int]) -> list[int]:
    """What may follow the tokens `said`: more of a phrase that is being copied from `asked`."""
    if len(said) >= REPEATED:
        for after in range(len(asked) - 1, REPEATED - 1, -1):
            if list(asked[after - REPEATED : after]) == list(said[-REPEATED:]):
                return list(asked[after : after + AHEAD])
    return []
