"""The time and memory that this process takes. A megabyte is a million bytes."""

import asyncio
import gc
import resource
import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field

import numpy as np
import psutil

from heartsay import heap

WATCH_EVERY_SECONDS = 0.05


@dataclass
class Stopwatch:
    """Wall and CPU time of each run. On a busy machine only the second is steady."""

    wall: list[float] = field(default_factory=list)
    cpu: list[float] = field(default_factory=list)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Time the block as one more run."""
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        self.cpu.append(time.process_time() - cpu)
        self.wall.append(time.perf_counter() - wall)

    def milliseconds(self) -> dict[str, float]:
        """The median `wall` and `cpu` times of the runs, and `wall_p95`."""
        figures = {"wall": np.median(self.wall), "cpu": np.median(self.cpu), "wall_p95": np.percentile(self.wall, 95)}
        return {name: round(1000 * float(seconds), 2) for name, seconds in figures.items()}


def resident_mb() -> int:
    """Resident memory now."""
    return round(int(psutil.Process().memory_info().rss) / 1e6)


def settled_mb() -> int:
    """Resident memory once all that is no longer used has been given back."""
    gc.collect()
    heap.trim()
    return resident_mb()


def peak_mb() -> int:
    """The most resident memory since the process began."""
    # Linux counts in kilobytes, and macOS in bytes.
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


@asynccontextmanager
async def watching_memory() -> AsyncIterator[list[int]]:
    """Yields a growing list of readings of resident memory, as the system's own peak cannot be reset."""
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
