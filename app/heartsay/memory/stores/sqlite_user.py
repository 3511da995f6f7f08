"""One user's rows in the SQLite record. Every value reaches SQL as a parameter."""

import hashlib
import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from heartsay.memory.stores.record import Revision
from heartsay.memory.stores.sqlite_damage import salvage
from heartsay.memory.stores.values import (
    Fields,
    dump_feeling,
    fact_fields,
    filter_fields,
    new_epoch,
    read_fact,
    read_turn,
    read_visit,
    turn_fields,
)
from heartsay.memory.types import NOTES, POSITION_BITS, Entity, Fact, Mined, Turn, TurnFilter, Vector, VisitSpan

Stored = TypeVar("Stored", Turn, Fact)

# A list travels as one JSON parameter, so its length meets no limit on parameters.
LISTED = "(SELECT value FROM json_each(?))"


class SqliteUserRecord:
    """A `UserRecord` inside a transaction that `SqliteRecord` holds."""

    def __init__(self, db: sqlite3.Connection, name: str) -> None:
        self._db = db
        self._name = name
        self._damaged: set[str] = set()
        row = db.execute("SELECT user FROM users WHERE name = ?", (name,)).fetchone()
        # NULL equals nothing, so an unknown user reads as empty.
        self._user: int | None = row[0] if row else None

    def revision(self) -> Revision | None:
        rows = self._run("SELECT epoch, revision FROM users WHERE user = ?")
        return Revision(*rows[0]) if rows else None

    def changes(self, after: int, limit: int) -> tuple[list[Turn | Fact], int]:
        rows = self._run(
            "SELECT key, revision FROM turns WHERE user = ?1 AND revision > ?2 UNION ALL "
            "SELECT key, revision FROM facts WHERE user = ?1 AND revision > ?2 ORDER BY revision LIMIT ?3",
            after,
            limit,
        )
        found = self.by_key([row["key"] for row in rows])
        return [found[row["key"]] for row in rows], rows[-1]["revision"] if rows else after

    def add_turn(self, turn: Turn) -> Turn:
        revision = self._next("revision")
        rows = self._run(
            "UPDATE sessions SET turns = turns + 1 WHERE user = ? AND id = ? RETURNING number, turns",
            turn.session,
        ) or self._run(
            "INSERT INTO sessions VALUES (?, ?, ?, 1) RETURNING number, turns",
            turn.session,
            self._next("sessions"),
        )
        turn = replace(turn, key=rows[0]["number"] << POSITION_BITS | rows[0]["turns"])
        self._insert("turns", turn_fields(turn) | {"revision": revision})
        return turn

    def turns(self, ids: Collection[str]) -> dict[str, Turn]:
        rows = self._run(f"SELECT * FROM turns WHERE user = ? AND id IN {LISTED}", _listed(ids))
        return {row["id"]: self._turn(row) for row in rows}

    def by_key(self, keys: Collection[int]) -> dict[int, Turn | Fact]:
        rows = self._run(f"SELECT * FROM turns WHERE user = ? AND key IN {LISTED}", _listed(keys))
        found: list[Turn | Fact] = [*map(self._turn, rows), *self._facts(f"key IN {LISTED}", _listed(keys))]
        return {each.key: each for each in found}

    def all_turns(self) -> Iterator[Turn]:
        return map(self._turn, self._run("SELECT * FROM turns WHERE user = ? ORDER BY key"))

    def rewrite_turn(self, turn: Turn) -> None:
        for (key,) in self._run("SELECT key FROM turns WHERE user = ? AND id = ?", turn.id):
            self._run(
                "UPDATE turns SET text = ?3, feeling = ?4, revision = ?5 WHERE user = ?1 AND key = ?2",
                *(key, turn.text, dump_feeling(turn.feeling), self._next("revision")),
            )
            self._run("DELETE FROM vectors WHERE user = ? AND key = ?", key)
            self._run("UPDATE users SET epoch = ?2 WHERE user = ?1", new_epoch())

    def latest_turns(self, limit: int) -> list[Turn]:
        rows = self._run("SELECT * FROM turns WHERE user = ? AND role = 'user' ORDER BY key DESC LIMIT ?", limit)
        return [self._turn(row) for row in rows]

    def visits(self) -> list[VisitSpan]:
        rows = self._run(
            "SELECT session AS id, min(time) AS began, max(time) AS ended, sum(role = 'user') AS turns "
            "FROM turns WHERE user = ? AND typeof(time) = 'integer' GROUP BY session"
        )
        return [*map(read_visit, rows)]

    def turn_keys(self, wanted: TurnFilter) -> list[int]:
        # A session's keys are one range of the primary key.
        first = f"(SELECT number << {POSITION_BITS} FROM sessions WHERE user = :user AND id = :session)"
        conditions = {
            "session": f"key BETWEEN {first} AND {first} + {(1 << POSITION_BITS) - 1}",
            "role": "role = :role",
            "since": "time >= :since",
            "until": "time < :until",
            "words": "holds(CAST(text AS BLOB), :words)",
        }
        values = filter_fields(wanted)
        fitting = "".join(f" AND {condition}" for name, condition in conditions.items() if values[name] is not None)
        rows = self._db.execute(
            f"SELECT key FROM turns WHERE user = :user AND session != :notes{fitting} ORDER BY time DESC, key DESC",
            values | {"user": self._user, "notes": NOTES},
        )
        return [key for (key,) in rows]

    def mark_helpful(self, turn_id: str, helpful: bool | None) -> None:
        self._run("UPDATE turns SET helpful = ?3 WHERE user = ?1 AND id = ?2", turn_id, helpful)

    def speakers(self) -> list[str]:
        # One index seek for each name: DISTINCT would walk every turn, on every recall.
        names: list[str] = []
        while rows := self._run(
            "SELECT speaker FROM turns WHERE user = ? AND speaker > ? AND role = 'user' ORDER BY speaker LIMIT 1",
            names[-1] if names else "",
        ):
            names.append(rows[0][0])
        return names

    def backlog(self, limit: int, max_attempts: int) -> list[Turn]:
        rows = self._run(
            "SELECT * FROM turns WHERE user = ? AND mined < 2 AND role = 'user' AND attempts < ? "
            "ORDER BY time, key LIMIT ?",
            max_attempts,
            limit,
        )
        return [self._turn(row) for row in rows]

    def mark_mined(self, turn_id: str, mined: Mined, attempts: int) -> None:
        self._run(
            "UPDATE turns SET mined = ?3, attempts = ?4 WHERE user = ?1 AND id = ?2",
            *(turn_id, int(mined), attempts),
        )

    def add_fact(self, fact: Fact) -> Fact:
        fact = replace(fact, key=self._next("facts"))
        self._insert("facts", self._columns(fact))
        self._connect(fact)
        return fact

    def update_fact(self, fact: Fact) -> None:
        columns = self._columns(fact)
        changes = ", ".join(f"{name} = ?{place}" for place, name in enumerate(columns, 2) if name != "key")
        self._run(f"UPDATE facts SET {changes} WHERE user = ?1 AND key = ?2", *columns.values())
        for table in ("sources", "mentions", "links"):
            self._run(f"DELETE FROM {table} WHERE user = ? AND fact = ?", fact.key)
        self._connect(fact)

    def facts(self, *, history: bool = False) -> list[Fact]:
        return self._facts("(? OR valid_to IS NULL)", history)

    def facts_on(self, subject: str, relation: str, value: str | None = None) -> list[Fact]:
        current = "valid_to IS NULL AND subject = ? AND relation = ?"
        if value is None:
            return self._facts(current, subject, relation)
        return self._facts(f"{current} AND value = ?", subject, relation, value)

    def facts_from(self, turn_ids: Collection[str]) -> list[Fact]:
        drawn = f"SELECT fact FROM sources INDEXED BY sources_by_turn WHERE user = ?1 AND turn IN {LISTED}"
        return self._facts(f"key IN ({drawn})", _listed(turn_ids))

    def facts_about(self, entity: Entity) -> list[Fact]:
        return self._facts("key IN (SELECT fact FROM mentions WHERE user = ?1 AND kind = ? AND name = ?)", *entity)

    def facts_linked_to(self, key: int) -> list[Fact]:
        return self._facts("key IN (SELECT fact FROM links WHERE user = ?1 AND target = ?)", key)

    def entities(self) -> list[Entity]:
        rows = self._run("SELECT DISTINCT kind, name FROM mentions WHERE user = ? ORDER BY kind, name")
        return [Entity(*row) for row in rows]

    def damaged(self) -> list[str]:
        return sorted(self._damaged)

    def vectors(self, digests: Mapping[int, bytes]) -> dict[int, Vector]:
        rows = self._run(f"SELECT * FROM vectors WHERE user = ? AND key IN {LISTED}", _listed(digests))
        return {row["key"]: np.frombuffer(row["vector"], "<f4") for row in rows if row["digest"] == digests[row["key"]]}

    def keep_vectors(self, vectors: Sequence[tuple[int, bytes, Vector]]) -> None:
        for key, digest, vector in vectors:
            # The memory may have been forgotten while it was being embedded.
            self._run(
                "INSERT OR REPLACE INTO vectors SELECT ?1, ?2, ?3, ?4 WHERE "
                "EXISTS (SELECT 1 FROM turns WHERE user = ?1 AND key = ?2) OR "
                "EXISTS (SELECT 1 FROM facts WHERE user = ?1 AND key = ?2)",
                *(key, digest, vector.astype("<f4").tobytes()),
            )

    def states(self) -> dict[str, bytes]:
        return {row["key"]: row["value"] for row in self._run("SELECT * FROM states WHERE user = ?")}

    def set_state(self, key: str, value: bytes | None) -> None:
        if value is None:
            self._run("DELETE FROM states WHERE user = ? AND key = ?", key)
        else:
            self._enrol()
            self._run("INSERT OR REPLACE INTO states VALUES (?, ?, ?)", key, value)

    def forget(self, keys: Collection[int]) -> None:
        for table in ("turns", "facts", "vectors"):
            self._run(f"DELETE FROM {table} WHERE user = ? AND key IN {LISTED}", _listed(keys))
        self._run("DELETE FROM sessions WHERE user = ?1 AND id NOT IN (SELECT session FROM turns WHERE user = ?1)")
        self._run("UPDATE users SET epoch = ?2 WHERE user = ?1", new_epoch())

    def erase(self) -> None:
        for (facts,) in self._run("DELETE FROM users WHERE user = ? RETURNING facts"):
            if facts:
                self._db.execute("REPLACE INTO users (name, epoch, facts) VALUES (?, '', ?)", (self._erased, facts))
        self._user = None

    @property
    def _erased(self) -> bytes:
        """The name of the row that keeps an erased user's count of facts. A blob equals no user's name."""
        return hashlib.sha256(self._name.encode()).digest()

    def _run(self, sql: str, *values: object) -> list[sqlite3.Row]:
        """Run a statement whose first parameter is the user."""
        return self._db.execute(sql, (self._user, *values)).fetchall()

    def _insert(self, table: str, columns: Mapping[str, object]) -> None:
        marks = ", ".join("?" * len(columns))
        self._run(f"INSERT INTO {table} (user, {', '.join(columns)}) VALUES (?, {marks})", *columns.values())

    def _enrol(self) -> None:
        if self._user is None:
            erased = self._db.execute("DELETE FROM users WHERE name = ? RETURNING facts", (self._erased,)).fetchall()
            added = self._db.execute(
                "INSERT INTO users (name, epoch, facts) VALUES (?, ?, ?)",
                (self._name, new_epoch(), erased[0]["facts"] if erased else 0),
            )
            self._user = added.lastrowid

    def _next(self, counter: str) -> int:
        self._enrol()
        return int(self._run(f"UPDATE users SET {counter} = {counter} + 1 WHERE user = ? RETURNING {counter}")[0][0])

    def _columns(self, fact: Fact) -> dict[str, object]:
        return fact_fields(fact) | {"revision": self._next("revision")}

    def _connect(self, fact: Fact) -> None:
        for turn in fact.sources:
            self._run("INSERT OR IGNORE INTO sources VALUES (?, ?, ?)", fact.key, turn)
        for entity in fact.entities:
            self._run("INSERT OR IGNORE INTO mentions VALUES (?, ?, ?, ?)", fact.key, *entity)
        for relation, target in fact.links:
            self._run("INSERT OR IGNORE INTO links VALUES (?, ?, ?, ?)", fact.key, relation, int(target[1:]))

    def _facts(self, condition: str, *values: object) -> list[Fact]:
        rows = self._run(f"SELECT * FROM facts WHERE user = ?1 AND {condition}", *values)
        if not rows:
            return []
        keys = _listed([row["key"] for row in rows])
        sources, mentions, links = (self._edges(table, keys) for table in ("sources", "mentions", "links"))
        rows.sort(key=lambda row: (row["valid_from"], row["key"]))

        def read(row: Fields) -> Fact:
            return read_fact(row, sources[row["key"]], mentions[row["key"]], links[row["key"]])

        return [self._read(row, read) for row in rows]

    def _turn(self, row: sqlite3.Row) -> Turn:
        return self._read(row, read_turn)

    def _read(self, row: sqlite3.Row, read: Callable[[Fields], Stored]) -> Stored:
        memory, damaged = salvage(row, read)
        if damaged:
            self._damaged.add(memory.id)
        return memory

    def _edges(self, table: str, facts: str) -> defaultdict[int, list[sqlite3.Row]]:
        edges = defaultdict(list)
        for row in self._run(f"SELECT * FROM {table} WHERE user = ? AND fact IN {LISTED} ORDER BY rowid", facts):
            edges[row["fact"]].append(row)
        return edges


def _listed(values: Collection[Any]) -> str:
    return json.dumps(list(values))
