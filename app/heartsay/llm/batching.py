"""Gathers what several threads ask for into one pass. Whichever finds the model free runs it for all."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from threading import Condition, get_ident
from typing import Generic, TypeVar

# A thread that was in the last pass is waited for this long, as it is most likely only choosing its next token.
REJOIN_SECONDS = 0.01

_Asked = TypeVar("_Asked")
_Given = TypeVar("_Given")


class Batcher(Generic[_Asked, _Given]):
    """`run` answers up to `most` requests at a time, in their order. First come, first served."""

    def __init__(self, run: Callable[[Sequence[_Asked]], Sequence[_Given]], most: int) -> None:
        self._run, self._most = run, most
        self._changed = Condition()
        self._waiting: dict[int, tuple[_Asked, Future[_Given]]] = {}
        self._running = False
        self._last: set[int] = set()

    def ask(self, request: _Asked) -> _Given:
        """Blocks until the request has been answered. What `run` raises is raised to everyone in its pass."""
        answer: Future[_Given] = Future()
        with self._changed:
            self._waiting[get_ident()] = (request, answer)
            self._changed.notify_all()
        try:
            while self._must_run(answer):
                self._run_next()
        finally:
            with self._changed:
                self._waiting.pop(get_ident(), None)
        return answer.result()

    def _must_run(self, answer: Future[_Given]) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: answer.done() or not self._running)
            self._running |= (must := not answer.done())
            return must

    def _run_next(self) -> None:
        taken = []
        try:
            with self._changed:
                self._changed.wait_for(lambda: self._last <= self._waiting.keys(), REJOIN_SECONDS)
                threads = list(self._waiting)[: self._most]
                self._last, taken = set(threads), [self._waiting.pop(thread) for thread in threads]
            for (_, answer), given in zip(taken, self._run([request for request, _ in taken]), strict=True):
                answer.set_result(given)
        except BaseException as error:
            for _, answer in taken:
                answer.set_exception(error)
            if not taken:
                raise
        finally:
            with self._changed:
                self._running = False
                self._changed.notify_all()
