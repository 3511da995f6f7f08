"""Trying a model again, within bounds. What still fails is a failure to count, never a score."""

import time
from collections import Counter
from collections.abc import Callable
from http import HTTPStatus
from typing import TypeVar

import httpx

from heartsay.errors import EndpointError, HeartsayError

T = TypeVar("T")

ATTEMPTS = 3
FIRST_WAIT_SECONDS = 1.0
# A rate limit is usually counted by the minute. A server that asks for more is not waited for that long.
LONGEST_WAIT_SECONDS = 60.0
# After this many items in a row with no answer at all, the endpoint is down and the run stops, to be resumed.
DOWN_AFTER = 5
# No second try changes these, and every later request would meet them too.
_MISCONFIGURED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)


class FailedError(HeartsayError):
    """Every attempt failed. `kind` is "time-out", "rate limit", "endpoint" or "malformed"."""

    def __init__(self, kind: str, detail: str, raw: str | None = None) -> None:
        super().__init__(f"{kind}: {detail}")
        self.kind, self.raw = kind, raw


class Retries:
    """Repeats a failed request to a model, waiting longer each time. It counts the requests that it gives up on."""

    def __init__(self, attempts: int = ATTEMPTS, sleep: Callable[[float], None] = time.sleep) -> None:
        self._attempts, self._sleep = attempts, sleep
        self._unanswered = 0
        self.failures: Counter[str] = Counter()
        """Items given up on, by kind."""

    def run(self, attempt: Callable[[int], T]) -> T:
        """The result of `attempt`, which is called with 0, 1, ... while it raises `EndpointError` or `FailedError`.

        Raises `FailedError` when the attempts are spent. Raises `EndpointError`, which ends the run, if the endpoint
        refuses the key or the address, or seems to be down.
        """
        number = 0
        while True:
            try:
                result = attempt(number)
            except FailedError as error:
                failure, wait = error, 0.0
            except EndpointError as error:
                failure, wait = _classified(error, FIRST_WAIT_SECONDS * 4**number)
            else:
                self._unanswered = 0
                return result
            number += 1
            if number == self._attempts:
                raise self._given_up(failure)
            if wait:
                self._sleep(min(wait, LONGEST_WAIT_SECONDS))

    def _given_up(self, failure: FailedError) -> HeartsayError:
        self.failures[failure.kind] += 1
        self._unanswered = 0 if failure.kind == "malformed" else self._unanswered + 1
        if self._unanswered >= DOWN_AFTER:
            return EndpointError(f"{DOWN_AFTER} requests in a row failed ({failure}) Then run this again to resume.")
        return failure


def _classified(error: EndpointError, wait: float) -> tuple[FailedError, float]:
    """What kind of failure this is, and how long to wait after it."""
    cause, kind = error.__context__, "endpoint"
    if isinstance(cause, httpx.TimeoutException):
        kind = "time-out"
    elif isinstance(cause, httpx.HTTPStatusError):
        if cause.response.status_code in _MISCONFIGURED:
            raise error
        if cause.response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
            kind = "rate limit"
        if (asked := cause.response.headers.get("Retry-After", "")).isdecimal():
            wait = max(wait, float(asked))
    return FailedError(kind, str(error)), wait
