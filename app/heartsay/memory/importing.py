"""Storing a file: all of it is checked first, and then written a little at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from itertools import chain, islice
from pathlib import Path

from heartsay.config import MemorySettings
from heartsay.memory.importers import History, bad_line, read_history, read_records
from heartsay.memory.indexer import indexed_text
from heartsay.memory.merging import merge_facts
from heartsay.memory.stores import Batches, Record, UserRecord
from heartsay.memory.transfer import Export, is_header, read_export
from heartsay.memory.types import Embedder, Feeling, Turn, Vector
from heartsay.vocabulary import Progress

# Turns that the models read before they are stored: the most work that an interruption loses.
CHUNK = 200


@dataclass(frozen=True)
class ImportReport:
    """How many turns were new, how many were stored already, and what another assistant's export held besides."""

    imported: int
    skipped: int
    left_out: Mapping[str, int] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Importer:
    """One import for one user. `digest` names a text's vector."""

    record: Record
    user: str
    embedder: Embedder
    feel: Callable[[str], Feeling]
    digest: Callable[[str], bytes]
    progress: Progress

    def run(self, path: Path, settings: MemorySettings, now: datetime) -> ImportReport:
        """A bad file adds nothing. An interrupted import keeps what it stored, and running it again completes it."""
        rest = read_records(path, settings.max_import_mb, self.progress)
        first = list(islice(rest, 1))
        batches = Batches(self.record, self.user)
        if first and is_header(first[0].value):
            export = read_export(path, chain(first, rest))
            history = export.history
            added = self._restore(export, self._unknown(path, history), batches)
        else:
            history = read_history(path, chain(first, rest), settings.zone, now)
            added = self._learn(self._unknown(path, history), batches)
        return ImportReport(added, len(history.turns) - added, history.left_out)

    def _unknown(self, path: Path, history: History) -> list[Turn]:
        """The turns not stored yet. An id that the file gives to two different turns stops the import."""
        with self.record.reading(self.user) as record:
            known = record.turns([turn.id for turn in history.turns])
        fresh = []
        for place, turn in enumerate(history.turns):
            earlier = known.setdefault(turn.id, turn)
            if earlier is turn:
                fresh.append(turn)
            elif history.lines and (earlier.role, earlier.text) != (turn.role, turn.text):
                problem = f"The id {turn.id!r} already names another turn: give each its own."
                raise bad_line(path, history.lines[place], problem)
        return fresh

    def _restore(self, export: Export, fresh: Sequence[Turn], batches: Batches) -> int:
        added: list[Turn] = []

        def add_state(record: UserRecord, key: str) -> None:
            if key not in record.states():
                record.set_state(key, export.states[key])

        def add_turn(record: UserRecord, turn: Turn) -> None:
            if not record.turns([turn.id]):  # else another import has got there first
                added.append(record.add_turn(turn))

        # States first, as one of them is what the user has consented to.
        batches.write(export.states, add_state)
        batches.write(fresh, add_turn, lambda done: self.progress("Storing turns", done, len(fresh)))
        merge_facts(export.facts, partial(self.record.reading, self.user), batches)
        return len(added)

    def _learn(self, fresh: Sequence[Turn], batches: Batches) -> int:
        added: list[Turn] = []

        def add_turn(record: UserRecord, read: tuple[Turn, Vector | None]) -> None:
            turn, vector = read
            if not record.turns([turn.id]):  # else another import has got there first
                added.append(stored := record.add_turn(turn))
                if vector is not None:
                    record.keep_vectors([(stored.key, self.digest(indexed_text(turn)), vector)])

        chunk: list[tuple[Turn, Vector | None]] = []
        for done, turn in enumerate(sorted(fresh, key=lambda turn: turn.time), 1):
            chunk.append(self._read(turn))
            self.progress("Reading turns", done, len(fresh))
            if len(chunk) == CHUNK or done == len(fresh):
                batches.write(chunk, add_turn)
                chunk.clear()
        return len(added)

    def _read(self, turn: Turn) -> tuple[Turn, Vector | None]:
        """The slow part, which is kept out of the transactions."""
        if turn.role != "user":
            return turn, None
        # Side by side, the two share one pass of the encoder.
        return replace(turn, feeling=self.feel(turn.text)), self.embedder.embed([turn.text])[0]
