"""A limit on how often something may be done."""

import math
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable

from heartsay.errors import InputError

MINUTE = 60.0


class RateLimitError(InputError):
    """Something was done too often. It may be done again in `retry_after` seconds."""

    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RateLimiter:
    """A token bucket for each key, which holds a minute's worth. `what` names the things counted, in the plural."""

    def __init__(self, per_minute: int, what: str = "requests", clock: Callable[[], float] = time.monotonic) -> None:
        self._per_minute, self._what, self._clock = per_minute, what, clock
        self._paid_until: OrderedDict[Hashable, float] = OrderedDict()

    def spend(self, key: Hashable = None) -> None:
        """Count one for `key`. Raises `RateLimitError`, and counts nothing, if that would pass the limit."""
        now = self._clock()
        while self._paid_until and next(iter(self._paid_until.values())) <= now:
            self._paid_until.popitem(last=False)
        until = max(self._paid_until.get(key, now), now) + MINUTE / self._per_minute
        # Rounded, or the sum of a minute's shares could come to a hair over a minute.
        if (wait := round(until - now - MINUTE, 3)) > 0:
            message = f"That is over the limit of {self._per_minute} {self._what} a minute: wait, then try again."
            raise RateLimitError(message, math.ceil(wait))
        self._paid_until[key] = until
        self._paid_until.move_to_end(key)
