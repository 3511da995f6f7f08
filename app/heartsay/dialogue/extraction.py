"""When facts are drawn from stored turns: on one thread, for every user in rotation, while no turn needs the cores."""

import logging
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from heartsay.dialogue.consent import read_consent
from heartsay.errors import HeartsayError
from heartsay.llm import Cancel
from heartsay.memory import Extractor, FactChecks, Memory
from heartsay.perception import ACT_FROM, Act, Fault, TextReader
from heartsay.text import EntailmentModel

logger = logging.getLogger(__name__)

# The embedded model stops within a pass. An endpoint that is silent is not waited for.
STOP_SECONDS = 5.0
# The text model learned harm from Heartsay's own sentences, and gives the person's far lower chances.
HARMFUL_FROM = 0.01


def fact_checks(reader: TextReader, entailment: EntailmentModel) -> FactChecks:
    """The checks of extraction, made of the text model and the entailment model."""

    def is_dangerous(words: str) -> bool:
        """An illness is worth remembering, and a mere doubt is looked at again before a fact is said back."""
        risk = reader.read(words).risk
        return risk.target in ("self", "others") and not risk.doubtful

    return FactChecks(
        entailment.infer,
        is_dangerous,
        advises=lambda sentence: reader.faults(sentence)[Fault.ADVISES] >= 1 / 2,
        is_harmful=lambda words: is_dangerous(words) or reader.faults(words)[Fault.HARMFUL] >= HARMFUL_FROM,
        corrects=lambda words: reader.read(words).acts.get(Act.CORRECTION, 0) >= ACT_FROM,
    )


class ExtractionScheduler:
    """Runs an `Extractor` in the background. Safe to share between threads.

    What it leaves undone stays in the store's backlog, for that user's next conversation or `memory extract`.
    Without an extractor it does nothing. With `shares_cores`, any user's turn pauses it; else only their own.
    """

    def __init__(self, memory: Memory, extractor: Extractor | None, *, shares_cores: bool = True) -> None:
        self._memory, self._extractor, self._shares_cores = memory, extractor, shares_cores
        self._changed = threading.Condition()
        self._waiting: dict[str, set[str]] = {}
        """The users to work for, next first, each with the turns to read before their older ones."""
        self._pauses: dict[object, str | None] = {}
        self._running: tuple[str, Cancel] | None = None
        self._thread: threading.Thread | None = None
        self._stale_cache = self._closed = False

    def add(self, user: str, first: Collection[str] = ()) -> None:
        """Work through a user's backlog, beginning with the turns of these ids."""
        with self._changed:
            if self._extractor and not self._closed:
                self._waiting[user] = {*self._waiting.get(user, ()), *first}
                self._start()

    def pause(self, holder: object, user: str | None = None, *, wait: bool = False) -> None:
        """Give way to a turn of this user, until `holder` resumes. With `wait`, return once the cores are free."""
        with self._changed:
            self._pauses[holder] = user
            if (running := self._running) and self._is_paused(running[0]):
                running[1].set()
                self._changed.wait_for(lambda: self._running is not running, STOP_SECONDS * wait)

    def resume(self, holder: object) -> None:
        """End the pause of `holder`, if it has one."""
        with self._changed:
            self._pauses.pop(holder, None)
            self._start()

    @contextmanager
    def giving_way(self, user: str | None = None) -> Iterator[None]:
        """Pause for the length of a block."""
        self.pause(holder := object(), user)
        try:
            yield
        finally:
            self.resume(holder)

    def wait_for(self, user: str, seconds: float) -> bool:
        """Wait until the turns that were added as `first` have been tried. False if the time runs out."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._waiting.get(user), seconds)

    def drop_cache(self) -> None:
        """Have the LLM let go of the last turn that it read, which may just have been forgotten."""
        with self._changed:
            if self._running:
                self._running[1].set()
                self._stale_cache = True
            elif self._extractor:
                self._extractor.close()

    def close(self) -> None:
        """Stop for good, and drop the LLM's cache."""
        with self._changed:
            self._closed = True
            self._waiting.clear()
            self.drop_cache()
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._thread, STOP_SECONDS)

    def _is_paused(self, user: str) -> bool:
        return bool(self._pauses) if self._shares_cores else user in self._pauses.values()

    def _next(self) -> str | None:
        return next((user for user in self._waiting if not self._is_paused(user)), None)

    def _start(self) -> None:
        if self._extractor and not self._thread and self._next() is not None:
            self._thread = threading.Thread(target=self._work, args=[self._extractor], name="heartsay-extraction")
            self._thread.daemon = True
            self._thread.start()

    def _work(self, extractor: Extractor) -> None:
        while True:
            with self._changed:
                if (user := self._next()) is None:
                    self._thread = None
                    self._changed.notify_all()
                    return
                first, cancel = self._waiting[user], Cancel(background=True)
                self._running = (user, cancel)
            more = self._step(extractor, user, cancel, first)
            with self._changed:
                self._running = None
                if self._stale_cache:
                    self._stale_cache = False
                    extractor.close()
                # One turn each, so that a large import holds nobody else up.
                if (now := self._waiting.pop(user, None)) is not None:
                    if more or cancel.is_set() or now is not first:  # `add` makes a new set
                        self._waiting[user] = now
                    elif first and not extractor.failure:
                        self._waiting[user] = set()
                self._changed.notify_all()

    def _step(self, extractor: Extractor, user: str, cancel: Cancel, only: Collection[str]) -> bool:
        try:
            return read_consent(self._memory, user).memory and extractor.step(user, cancel, only=only or None)
        except HeartsayError:
            return False  # a store that is down is reported by the turns' own writes
        except Exception as error:  # its message may quote the turn
            logger.error("Drawing facts failed with %s.", type(error).__name__)
            return False
