"""Keeping the index in step with the record."""

import hashlib
import logging
import math
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import tzinfo

from heartsay.errors import StoreError
from heartsay.memory import lexical
from heartsay.memory.dates import find_span
from heartsay.memory.lexicon import states_something
from heartsay.memory.stores import Cursor, Entry, Index, Record, Superseded, Traits, UserIndex
from heartsay.memory.types import NEUTRAL, Embedder, Fact, Kind, Status, Turn, Vector
from heartsay.vocabulary import FAMILIES, Progress, Scores, no_progress

logger = logging.getLogger(__name__)

# Raise this when `_entry` or a shard's settings change: every index is then rebuilt.
LAYOUT = 4
# Memories per flush. An interrupted catch-up resumes after the last whole batch.
BATCH = 256
# Workers that share an index can overtake each other. Only ones that disagree on its settings do so for ever.
TRIES = 3
# A statement with this many keywords has said something.
FULL_KEYWORDS = 20

QUESTION = "question"
"""The index's kind for a user's turn that states nothing: a question, a greeting, an "OK"."""
CUE = "cue"
"""The index's kind for an assistant's question. It helps to find the answer, and is never recalled."""


def emotion_vector(scores: Scores) -> list[float]:
    """Square roots of the probabilities, so that a dot product is the Bhattacharyya coefficient, 0 to 1."""
    shares = [max(float(scores.get(family, 0.0)), 0.0) for family in FAMILIES]
    total = sum(shares)
    if not 0 < total < math.inf:
        return emotion_vector(NEUTRAL.scores)
    return [math.sqrt(share / total) for share in shares]


def speaker_code(name: str | None) -> int:
    """A speaker's name as the index holds it."""
    return zlib.crc32(name.casefold().encode()) + 1 if name else 0


def indexed_text(memory: Turn | Fact) -> str:
    """What is embedded for a memory: empty if it has no place in the index."""
    if isinstance(memory, Turn) and memory.role == "assistant":
        return lexical.questions(memory.text)
    return memory.text


class Indexer:
    """Brings a user's index up to the record, whoever wrote to that and whatever crashed since."""

    def __init__(self, record: Record, index: Index, embedder: Embedder, zone: tzinfo) -> None:
        self._record, self._index, self._embedder, self._zone = record, index, embedder, zone
        self._model = f"{embedder.name}/{embedder.dimension}"
        self._space = f"{self._model}/{LAYOUT}/{zone}"

    def digest(self, text: str) -> bytes:
        """Identifies this embedder's vector for a text."""
        return hashlib.sha256(f"{self._model}\0{text}".encode()).digest()[:16]

    def vectors(self, user: str, memories: Sequence[Turn | Fact]) -> dict[str, Vector]:
        """The embedding of each distinct text, from the record where it is kept there. It needs no index."""
        keys = {memory.text: memory.key for memory in memories}
        with self._record.reading(user) as record:
            kept = record.vectors({key: self.digest(text) for text, key in keys.items()})
        vectors = {text: kept[key] for text, key in keys.items() if key in kept}
        if missing := [text for text in keys if text not in vectors]:
            vectors.update(zip(missing, self._embedder.embed(missing), strict=True))
        return vectors

    @contextmanager
    def current(self, user: str, progress: Progress = no_progress) -> Iterator[UserIndex | None]:
        """The user's index, holding all that the record does; None for a user with no record."""
        for left in reversed(range(TRIES)):
            with self._index.of(user) as index:
                try:
                    known = self._catch_up(user, index, progress)
                except Superseded:
                    if left:
                        continue
                    raise
                yield index if known else None
                return

    def _catch_up(self, user: str, index: UserIndex, progress: Progress) -> bool:
        # The cursor first: another worker may move it on, and it must not then seem ahead of the record.
        cursor = index.cursor()
        with self._record.reading(user) as record:
            goal = record.revision()
        if goal is None:
            if cursor and cursor.epoch:  # another process has erased the user
                index.reset(Cursor(self._space, "", 0), self._embedder.dimension)
            return False
        if cursor and cursor.space != self._space:
            logger.warning("The embedder or the time zone has changed: rebuilding the memory index.")
        # A cursor ahead of the record means that the record was restored from a backup.
        if not cursor or cursor[:2] != (self._space, goal.epoch) or cursor.number > goal.number:
            cursor = Cursor(self._space, goal.epoch, 0)
            index.reset(cursor, self._embedder.dimension)
        first = cursor.number
        while cursor.number < goal.number:
            with self._record.reading(user) as record:
                changed, reached = record.changes(cursor.number, BATCH)
                told = record.turns([each.sources[-1] for each in changed if isinstance(each, Fact) and each.sources])
                memories = [memory for memory in changed if indexed_text(memory)]
                vectors = record.vectors({memory.key: self.digest(indexed_text(memory)) for memory in memories})
            cursor = cursor._replace(number=reached if changed else goal.number)
            if missing := [memory for memory in memories if memory.key not in vectors]:
                vectors |= self._embed(user, missing, goal.epoch)
            index.put([self._entry(memory, vectors[memory.key], told) for memory in memories], cursor)
            progress("Indexing", min(cursor.number, goal.number) - first, goal.number - first)
        return True

    def _embed(self, user: str, memories: Sequence[Turn | Fact], epoch: str) -> dict[int, Vector]:
        texts = {memory.key: indexed_text(memory) for memory in memories}
        vectors = dict(zip(texts, self._embedder.embed(list(texts.values())), strict=True))
        try:
            with self._record.writing(user) as record:
                # In a later epoch, these may be the vectors of words since forgotten.
                if (now := record.revision()) and now.epoch == epoch:
                    record.keep_vectors([(key, self.digest(text), vectors[key]) for key, text in texts.items()])
        except StoreError as error:  # only a cache: recall can go on without it
            logger.warning("%s", error)
        return vectors

    def _entry(self, memory: Turn | Fact, vector: Vector, told: Mapping[str, Turn]) -> Entry:
        text = indexed_text(memory)
        stated = lexical.statements(text)
        telling = memory
        if isinstance(memory, Fact):
            telling = told.get(memory.sources[-1], memory) if memory.sources else memory
            kind, said, span = memory.kind.value, memory.valid_from, memory.happens
        else:
            kind = CUE if memory.role == "assistant" else Kind.TURN.value if states_something(text) else QUESTION
            said, span = memory.time, find_span(stated, memory.time, self._zone)
        traits = Traits(
            kind=kind,
            anchor=telling.key,
            speaker=speaker_code(memory.speaker),
            said=said.timestamp(),
            start=(span.start if span else said).timestamp(),
            end=(span.end if span else said).timestamp(),
            dated=span is not None,
            substance=_substance(telling.text),
            asks=lexical.is_question(lexical.sentences(text)[-1]),
            past=isinstance(memory, Fact) and memory.status is Status.CLOSED,
            emotion=emotion_vector((memory.feeling or NEUTRAL).scores),
        )
        return Entry(memory.key, vector, lexical.document_terms(text), traits)


def _substance(text: str) -> float:
    stated = lexical.statements(text)
    personal = 1.0 if lexical.FIRST_PERSON.search(stated) else 0.5
    return personal * min(len(lexical.query_terms(stated)) / FULL_KEYWORDS, 1.0)
