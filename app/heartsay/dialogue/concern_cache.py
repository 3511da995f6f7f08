"""Keeps a concern with the person, whatever becomes of their connection."""

import threading
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from pydantic import TypeAdapter, ValidationError

from heartsay.dialogue.concern import Concern
from heartsay.perception import Danger
from heartsay.vocabulary import Risk

CRISIS_LASTS = timedelta(hours=24)
# Someone who left without calling an ambulance may come back worse.
EMERGENCY_LASTS = timedelta(hours=3)
# A visit ends after this much silence. That is also how long a question waits for its answer.
VISIT_LASTS = timedelta(minutes=30)


@dataclass(frozen=True)
class StoredConcern:
    """A concern as the latest reply left it. One that has ended is held too, as it outdates older copies."""

    concern: Concern
    time: datetime
    spoken_of: datetime
    """When the person last spoke of the danger."""

    def at(self, now: datetime) -> Concern | None:
        """What is left of it, if anything."""
        if self.concern.level is Risk.CRISIS and now - self.spoken_of >= CRISIS_LASTS:
            return None
        if now - self.time <= VISIT_LASTS:
            return self.concern
        emergency = self.concern.level is not Risk.NONE and self.concern.danger is Danger.MEDICAL
        if emergency and self.concern.borne_out and now - self.spoken_of < EMERGENCY_LASTS:
            return replace(self.concern, asked=None, since_help=None, quiet=0)
        if self.concern.level is not Risk.CRISIS:
            # A danger comes back, and often as a hint.
            return self.concern.ended if self.concern.known and now - self.spoken_of < CRISIS_LASTS else None
        return replace(self.concern, asked=None, since_help=None, opened=self.concern.opened - {Danger.MEDICAL})

    def to_bytes(self) -> bytes:
        return _STORED.dump_json(self)

    @staticmethod
    def from_bytes(stored: bytes | None) -> "StoredConcern | None":
        """An imported file may hold anything under this key."""
        try:
            held = _STORED.validate_json(stored) if stored else None
        except ValidationError:
            return None
        return held if held and held.time.tzinfo and held.spoken_of.tzinfo else None


_STORED = TypeAdapter(StoredConcern)


@dataclass
class ConcernCache:
    """This process's copies, which last a visit: for people whose memory is off, and while the store is down."""

    _held: dict[str, StoredConcern] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def get(self, user: str, now: datetime) -> StoredConcern | None:
        """The user's concern, if it was kept within the last visit."""
        with self._lock:
            self._held = {name: held for name, held in self._held.items() if now - held.time <= VISIT_LASTS}
            return self._held.get(user)

    def keep(self, user: str, held: StoredConcern) -> None:
        """Replace the user's concern."""
        with self._lock:
            self._held[user] = held
