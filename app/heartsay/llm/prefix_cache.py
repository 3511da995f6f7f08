"""Instructions and examples that closed chats have read, so that new chats start from a copy."""

from heartsay.llm.decoder import Prefix
from heartsay.llm.template import shared_length

# Replies, recollections and reminders have one each, look-ups two, and extraction the rest. A token takes up to 0.4 MB.
MOST_KEPT = 10
# Fewer tokens than this are soon read again.
SHORTEST = 50


class PrefixCache:
    """Safe to share between threads: the tuple is only ever replaced, and a lost update costs only time."""

    def __init__(self) -> None:
        self._kept: tuple[Prefix, ...] = ()

    def find(self, tokens: list[int]) -> Prefix | None:
        """The longest start of these tokens that has been read."""
        best = max(self._kept, key=lambda each: shared_length(each.tokens, tokens), default=None)
        if not best or (length := shared_length(best.tokens, tokens)) < SHORTEST:
            return None
        self._kept = (best, *(each for each in self._kept if each is not best))
        return Prefix(tokens[:length], best.arrays)

    def keep(self, read: Prefix, opening: list[int]) -> None:
        """Take the opening from all that a chat has read. Each array is let go once its start is copied."""
        length = shared_length(read.tokens, opening)
        known = max((shared_length(each.tokens, opening) for each in self._kept), default=0)
        if length - known >= SHORTEST and read.arrays:
            starts = [read.arrays.pop(0)[:, :, :length].copy() for _ in range(len(read.arrays))]
            self._kept = (Prefix(opening[:length], starts), *self._kept)[:MOST_KEPT]
