"""Waiting that can be given up."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any


async def until(condition: Callable[[], object], look_seconds: float = 0.05) -> None:
    """Poll until `condition` is true. It is for what has no event on this loop, such as another thread's flag."""
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(look_seconds)


async def unless(stop: asyncio.Event, work: Coroutine[Any, Any, None], seconds: float | None = None) -> None:
    """Do the work, unless `stop` is set or the time runs out first."""
    tasks: list[asyncio.Task[Any]] = [asyncio.create_task(work), asyncio.create_task(stop.wait())]
    try:
        done, _ = await asyncio.wait(tasks, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
    for task in done:
        task.result()
