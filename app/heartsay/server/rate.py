"""A limit on each user's requests, which allows a minute's worth at once."""

import math
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable

from heartsay.server.errors import Refusal

MINUTE = 60.0


class RateLimit:
    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_minute, self._clock = per_minute, clock
        self._paid_until: OrderedDict[Hashable, float] = OrderedDict()

    def spend(self, who: Hashable) -> None:
        now = self._clock()
        while self._paid_until and next(iter(self._paid_until.values())) <= now:
            self._paid_until.popitem(last=False)
        until = max(self._paid_until.get(who, now), now) + MINUTE / self._per_minute
        # Rounded, or the sum of a minute's shares could come to a hair over a minute.
        if (wait := round(until - now - MINUTE, 3)) > 0:
            message = f"That is over the limit of {self._per_minute} requests a minute: wait, then try again."
            raise Refusal(429, "rate_limit_exceeded", message, retry_after=math.ceil(wait))
        self._paid_until[who] = until
        self._paid_until.move_to_end(who)
