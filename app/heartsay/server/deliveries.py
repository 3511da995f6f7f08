"""Which typed turns have arrived, so that one that is sent again is answered once."""

from collections import OrderedDict

# A client sends a turn again within minutes. After a restart, or this many turns, the record knows those it stored.
REMEMBERED = 10_000


class Deliveries:
    """The ids of the latest typed turns, and none of their words. Use it on the event loop only."""

    def __init__(self) -> None:
        self._seen: OrderedDict[tuple[str | None, str], None] = OrderedDict()

    def claim(self, user: str | None, turn_id: str) -> bool:
        """Whether this is the first time. Guests' turns have no user."""
        if (user, turn_id) in self._seen:
            return False
        self._seen[user, turn_id] = None
        if len(self._seen) > REMEMBERED:
            self._seen.popitem(last=False)
        return True

    def release(self, user: str | None, turn_id: str) -> None:
        """The turn was not taken after all."""
        self._seen.pop((user, turn_id), None)
