"""Typed turns from `lk.chat`, within limits."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing

from livekit import rtc

from heartsay.errors import InputError

# As for any turn.
MAX_CHARACTERS = 40_000
# Faster than anyone types.
MAX_PER_MINUTE = 60
READ_SECONDS = 30.0


class Chat:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._times: deque[float] = deque(maxlen=MAX_PER_MINUTE)

    async def read(self, reader: rtc.TextStreamReader) -> str:
        with closing(reader):
            if len(self._times) == MAX_PER_MINUTE and self._clock() - self._times[0] < 60:
                raise InputError(f"That is over {MAX_PER_MINUTE} messages a minute: wait, and send it again.")
            self._times.append(self._clock())
            text = ""
            try:
                async with asyncio.timeout(READ_SECONDS):
                    async for part in reader:
                        if len(text := text + part) > MAX_CHARACTERS:
                            raise InputError(f"The message is over {MAX_CHARACTERS:,} characters long: split it.")
            except (TimeoutError, rtc.StreamError):
                raise InputError("The message did not arrive whole: send it again.") from None
            return text
