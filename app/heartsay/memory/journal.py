"""A user's words on their way to the record, kept on disk so that a crash or an outage does not lose them."""

import hashlib
import json
import logging
import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from heartsay.errors import InputError
from heartsay.memory.types import Feeling, Turn

if TYPE_CHECKING:
    from heartsay.memory.memory import Memory

logger = logging.getLogger(__name__)

CONSENT_KEY = "consent"
"""The state that holds what a user allows, as a JSON object."""


class Pending(NamedTuple):
    """A turn that is not yet known to be in the record."""

    user: str
    turn: Turn
    epoch: str | None
    """The record's when it was said."""


class Journal:
    """One small file for each turn. A folder that cannot be used costs only this safeguard, so nothing raises."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def keep(self, user: str, turn: Turn, epoch: str | None) -> None:
        """It is durable on return."""
        feeling = turn.feeling and [turn.feeling.label, {name: float(v) for name, v in turn.feeling.scores.items()}]
        fields = [user, epoch, turn.id, turn.session, turn.text, turn.time.isoformat(), feeling]
        try:
            self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            with open(self._path(user, turn.id), "w", encoding="ascii", opener=_private) as file:
                json.dump(fields, file)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            logger.warning("Cannot write to %s (%s): a crash would lose this turn.", self._folder, error.strerror)
            return
        with suppress(OSError):  # Windows opens no folders
            folder = os.open(self._folder, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def pending(self, user: str | None = None) -> list[Pending]:
        """One user's turns, or everyone's, oldest first."""
        found = []
        for path in self._files(user):
            # Another process may be writing it or removing it.
            with suppress(OSError, ValueError, TypeError):
                whose, epoch, turn_id, session, text, time, feeling = json.loads(path.read_bytes())
                felt = Feeling(*feeling) if feeling else None
                found.append(
                    Pending(whose, Turn(turn_id, session, "user", text, datetime.fromisoformat(time), felt), epoch)
                )
        return sorted(found, key=lambda each: each.turn.time)

    def drop(self, user: str, turn_id: str | None = None) -> None:
        """Remove a turn, or all of the user's."""
        for path in self._files(user) if turn_id is None else [self._path(user, turn_id)]:
            with suppress(OSError):
                path.unlink()

    def _files(self, user: str | None) -> list[Path]:
        with suppress(OSError):
            return list(self._folder.glob(f"{'*' if user is None else _hashed(user)}-*.json"))
        return []

    def _path(self, user: str, turn_id: str) -> Path:
        return self._folder / f"{_hashed(user)}-{_hashed(turn_id)}.json"


def replay(journal: Journal, memory: "Memory", user: str | None = None) -> None:
    """Store one user's pending turns, or everyone's. Raises `StoreError` if the store is away, and keeps the rest.

    A refusal or a deletion since a turn was said may have been meant for that turn, so it is then dropped.
    """
    for whose, turn, epoch in journal.pending(user):
        allowed = json.loads(memory.get_state(whose, CONSENT_KEY) or "{}").get("memory", True)
        if allowed and epoch in (None, memory.epoch(whose)):
            with suppress(InputError):  # it could never be stored
                memory.add_turn(
                    whose,
                    id=turn.id,
                    session=turn.session,
                    role=turn.role,
                    text=turn.text,
                    feeling=turn.feeling,
                    time=turn.time,
                )
        journal.drop(whose, turn.id)


def _hashed(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:32]


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
