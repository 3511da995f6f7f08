"""Callers who ask at about the same time share one pass through a model."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

from heartsay_audio.accelerated.device import THREAD, bucket

Job = TypeVar("Job")
Result = TypeVar("Result")

MOST_ROWS = 16
ROWS = (1, 2, 4, 8, 16)
"""The sizes to which a batch is padded."""


def padded(jobs: Sequence[Job]) -> list[Job]:
    """The jobs, with copies of the first up to one of `ROWS`. A copy writes only what the first writes anyway."""
    return [*jobs, *[jobs[0]] * (bucket(len(jobs)) - len(jobs))]


class Batcher(Generic[Job, Result]):
    """Any thread calls it with a job. `work` gets those that are waiting, on the GPU's thread, and answers each.

    For callers who come straight back, a batch waits up to `linger` seconds for as many as there were last time.
    """

    def __init__(
        self, work: Callable[[list[Job]], Sequence[Result]], *, most: int = MOST_ROWS, linger: float = 0.0
    ) -> None:
        self._work, self._linger = work, linger
        self.most = most
        self._waiting: SimpleQueue[tuple[Job, Future[Result]]] = SimpleQueue()
        self._expected = 0

    def __call__(self, job: Job) -> Result:
        """The job's result. If `work` raises, every caller of that batch gets the error."""
        self._waiting.put((job, answer := Future[Result]()))
        THREAD.submit(self._serve)
        return answer.result()

    def _serve(self) -> None:
        if self._waiting.empty():  # an earlier batch took the job
            return
        batch, until = [self._waiting.get()], time.monotonic() + self._linger
        with suppress(Empty):
            while len(batch) < self.most:
                batch.append(self._waiting.get(len(batch) < self._expected, max(0, until - time.monotonic())))
        try:
            results = list(zip(batch, self._work([job for job, _ in batch]), strict=True))
        except Exception as error:
            for _, answer in batch:
                answer.set_exception(error)
            return
        self._expected = len(batch) + self._waiting.qsize()
        for (_, answer), result in results:
            answer.set_result(result)
