"""What this process holds. A megabyte is a million bytes."""

import asyncio
import gc
import resource
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import psutil

from heartsay import heap

WATCH_EVERY_SECONDS = 0.05


def resident_mb() -> int:
    return round(int(psutil.Process().memory_info().rss) / 1e6)


def settled_mb() -> int:
    """Resident memory once all that is no longer used has been given back."""
    gc.collect()
    heap.trim()
    return resident_mb()


def peak_mb() -> int:
    """The most since the process began."""
    # Linux counts in kilobytes, and macOS in bytes.
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


@asynccontextmanager
async def watching_memory() -> AsyncIterator[list[int]]:
    """Readings of resident memory for a part of a run, as the system's own peak cannot be started again."""
    readings = [resident_mb()]

    async def watch() -> None:
        while True:
            await asyncio.sleep(WATCH_EVERY_SECONDS)
            readings.append(resident_mb())

    watcher = asyncio.create_task(watch())
    try:
        yield readings
    finally:
        watcher.cancel()
