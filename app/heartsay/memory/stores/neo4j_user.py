"""One user's part of the graph. Every value reaches Cypher as a parameter.

(:User)-[:HAD]->(:Session)-[:HOLDS]->(:Turn)    (:Fact)-[:FROM]->(:Turn)
(:User)-[:TOLD]->(:Fact)                        (:Fact)-[:MENTIONS]->(:Entity)
(:User)-[:KEEPS]->(:State)                      (:Fact)-[:LINK {relation}]->(:Fact)

Turns and facts are also `:Memory`. Indexes are named in hints, as a plan made while the graph was empty
would otherwise scan every user's nodes.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any, LiteralString

import numpy as np

from heartsay.errors import StoreError
from heartsay.memory.stores.bolt import Row, Transaction
from heartsay.memory.stores.record import Revision
from heartsay.memory.stores.values import (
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

# Nodes a statement, so that none nears the time limit however much a user has said.
PAGE = 1000
FIRST_TURN_KEY = 1 << POSITION_BITS

USER: LiteralString = "MATCH (u:User {owner: $owner}) "
BY_KEY: LiteralString = "MATCH (m:Memory {owner: $owner, key: key}) USING INDEX m:Memory(owner, key) "
BY_ID: LiteralString = "MATCH (t:Turn {owner: $owner, id: id}) USING INDEX t:Turn(owner, id) "
BY_CLAIM: LiteralString = "MATCH (m:Fact {owner: $owner, claim: $claim}) USING INDEX m:Fact(owner, claim) "
KEY_RANGE: LiteralString = (
    "MATCH (m:Memory {owner: $owner}) USING INDEX m:Memory(owner, key) WHERE $after < m.key < $before "
)
TURN: LiteralString = " RETURN m {.*, vector: null} AS node "
WITH_EDGES: LiteralString = (
    TURN + ", [(m)-[e:FROM]->(x) | {place: e.place, turn: x.id}] AS sources"
    ", [(m)-[e:MENTIONS]->(x) | {place: e.place, kind: x.kind, name: x.name}] AS mentions"
    ", [(m)-[e:LINK]->(x) | {place: e.place, relation: e.relation, target: x.key}] AS links "
)


class Neo4jUserRecord:
    """A `UserRecord` inside a transaction that holds the user's lock, so the user's node is read and written once."""

    def __init__(
        self, transaction: Transaction, owner: str, name: str, user: Row | None, in_doubt: Mapping[str, str]
    ) -> None:
        self._transaction, self._owner, self._name, self._in_doubt = transaction, owner, name, in_doubt
        self._user, self._stored = dict(user or {}), user
        self.added: dict[str, str] = {}
        """The id of each turn added, by a digest of what was said."""

    def flush(self) -> None:
        """Write the user's counters back."""
        if self._user and self._user != self._stored:
            self._run(USER + "SET u += $user", user=self._user)

    def revision(self) -> Revision | None:
        return Revision(self._user["epoch"], self._user["revision"]) if self._user else None

    def changes(self, after: int, limit: int) -> tuple[list[Turn | Fact], int]:
        rows = self._run(
            "MATCH (m:Memory {owner: $owner}) USING INDEX m:Memory(owner, revision) WHERE m.revision > $after "
            "WITH m ORDER BY m.owner, m.revision LIMIT $limit" + WITH_EDGES,
            after=after,
            limit=limit,
        )
        rows.sort(key=lambda row: row["node"]["revision"])
        return [_memory(row) for row in rows], rows[-1]["node"]["revision"] if rows else after

    def add_turn(self, turn: Turn) -> Turn:
        """The retry of a turn whose commit went unanswered, but arrived, gives that turn back."""
        fields = turn_fields(turn)
        said = _digest(self._owner, turn.session, turn.role, turn.text, fields["time"])
        if (earlier := self._in_doubt.get(said)) and (arrived := self.turns([earlier])):
            self.added[said] = earlier
            return arrived[earlier]
        self.added[said] = turn.id
        fields["revision"] = self._next("revision")
        fields["waiting_since"] = fields["time"] if turn.role == "user" and turn.mined < Mined.MODEL else None
        (row,) = self._run(
            "MERGE (s:Session {owner: $owner, id: $turn.session}) ON CREATE SET s.number = $number, s.turns = 0 "
            "SET s.turns = s.turns + 1 CREATE (s)-[:HOLDS]->(t:Memory:Turn) "
            "SET t = $turn, t.key = s.number * $stride + s.turns, t.owner = $owner RETURN t.key AS key",
            turn=fields,
            number=self._user["sessions"] + 1,
            stride=FIRST_TURN_KEY,
        )
        if row["key"] >> POSITION_BITS > self._user["sessions"]:
            self._next("sessions")
            self._run(USER + "MATCH (s:Session {owner: $owner, id: $id}) CREATE (u)-[:HAD]->(s)", id=turn.session)
        if turn.role == "user" and turn.speaker and turn.speaker not in self._user["speakers"]:
            self._user["speakers"] = [*self._user["speakers"], turn.speaker]
        return replace(turn, key=row["key"])

    def turns(self, ids: Collection[str]) -> dict[str, Turn]:
        rows = self._each("UNWIND $each AS id " + BY_ID + "WITH t AS m" + TURN, ids)
        return {turn.id: turn for turn in map(_turn, rows)}

    def by_key(self, keys: Collection[int]) -> dict[int, Turn | Fact]:
        rows = self._each("UNWIND $each AS key " + BY_KEY + WITH_EDGES, keys)
        return {memory.key: memory for memory in map(_memory, rows)}

    def all_turns(self) -> Iterator[Turn]:
        return iter([_turn(row) for row in self._between(FIRST_TURN_KEY, 1 << 62)])

    def rewrite_turn(self, turn: Turn) -> None:
        if self._user and self._run(
            "WITH $id AS id " + BY_ID + "SET t += $changes REMOVE t.vector, t.digest RETURN t.key",
            id=turn.id,
            changes={"text": turn.text, "feeling": dump_feeling(turn.feeling), "revision": self._next("revision")},
        ):
            self._user["epoch"] = new_epoch()

    def latest_turns(self, limit: int) -> list[Turn]:
        rows = self._run(
            KEY_RANGE + "AND m.role = 'user' WITH m ORDER BY m.owner DESC, m.key DESC LIMIT $limit" + TURN,
            after=FIRST_TURN_KEY,
            before=1 << 62,
            limit=limit,
        )
        return [_turn(row) for row in rows]

    def visits(self) -> list[VisitSpan]:
        rows = self._run(
            KEY_RANGE + "RETURN m.session AS id, min(m.time) AS began, max(m.time) AS ended, "
            "count(CASE m.role WHEN 'user' THEN 1 END) AS turns",
            after=FIRST_TURN_KEY,
            before=1 << 62,
        )
        return [*map(read_visit, rows)]

    def turn_keys(self, wanted: TurnFilter) -> list[int]:
        after, before = FIRST_TURN_KEY, 1 << 62
        if wanted.session is not None:
            found = self._run("MATCH (s:Session {owner: $owner, id: $id}) RETURN s.number AS n", id=wanted.session)
            if not found:
                return []
            after, before = found[0]["n"] * FIRST_TURN_KEY, (found[0]["n"] + 1) * FIRST_TURN_KEY
        rows = self._run(
            KEY_RANGE + "AND m.session <> $notes AND ($role IS NULL OR m.role = $role) "
            "AND ($since IS NULL OR m.time >= $since) AND ($until IS NULL OR m.time < $until) "
            "AND ($words IS NULL OR toLower(m.text) CONTAINS $words) "
            "WITH m ORDER BY m.time DESC, m.key DESC RETURN collect(m.key) AS keys",
            after=after,
            before=before,
            notes=NOTES,
            **filter_fields(wanted),
        )
        return list(rows[0]["keys"])

    def mark_helpful(self, turn_id: str, helpful: bool | None) -> None:
        self._run("WITH $id AS id " + BY_ID + "SET t.helpful = $helpful", id=turn_id, helpful=helpful)

    def speakers(self) -> list[str]:
        return sorted(self._user.get("speakers", ()))

    def backlog(self, limit: int, max_attempts: int) -> list[Turn]:
        rows = self._run(
            "MATCH (m:Turn {owner: $owner}) USING INDEX m:Turn(owner, waiting_since) "
            "WHERE m.waiting_since IS NOT NULL AND m.attempts < $most "
            "WITH m ORDER BY m.owner, m.waiting_since, m.key LIMIT $limit" + TURN,
            most=max_attempts,
            limit=limit,
        )
        return [_turn(row) for row in rows]

    def mark_mined(self, turn_id: str, mined: Mined, attempts: int) -> None:
        self._run(
            "WITH $id AS id " + BY_ID + "SET t.mined = $mined, t.attempts = $attempts, "
            "t.waiting_since = CASE WHEN $waiting AND t.role = 'user' THEN t.time END",
            id=turn_id,
            mined=int(mined),
            attempts=attempts,
            waiting=mined < Mined.MODEL,
        )

    def add_fact(self, fact: Fact) -> Fact:
        fact = replace(fact, key=self._next("facts"))
        self._run(USER + "CREATE (u)-[:TOLD]->(m:Memory:Fact) SET m = $fact", fact=self._properties(fact))
        self._connect(fact)
        return fact

    def update_fact(self, fact: Fact) -> None:
        self._run("WITH $fact.key AS key " + BY_KEY + "SET m += $fact", fact=self._properties(fact))
        mentioned = self._run(
            "WITH $key AS key "
            + BY_KEY
            + "MATCH (m)-[edge]->(x) DELETE edge RETURN x.digest AS digest, x:Entity AS is",
            key=fact.key,
        )
        self._connect(fact)
        self._drop_unmentioned({row["digest"] for row in mentioned if row["is"]})

    def facts(self, *, history: bool = False) -> list[Fact]:
        return [fact for fact in _facts(self._between(0, FIRST_TURN_KEY)) if history or fact.valid_to is None]

    def facts_on(self, subject: str, relation: str, value: str | None = None) -> list[Fact]:
        if value is not None:
            return _facts(self._run(BY_CLAIM + WITH_EDGES, claim=_digest(subject, relation, value)))
        by_topic = "MATCH (m:Fact {owner: $owner, topic: $topic}) USING INDEX m:Fact(owner, topic)"
        return _facts(self._run(by_topic + WITH_EDGES, topic=_digest(subject, relation)))

    def facts_from(self, turn_ids: Collection[str]) -> list[Fact]:
        drawn = "UNWIND $each AS id " + BY_ID + "MATCH (t)<-[:FROM]-(m) WITH DISTINCT m"
        return _facts(self._each(drawn + WITH_EDGES, turn_ids))

    def facts_about(self, entity: Entity) -> list[Fact]:
        about = "MATCH (n:Entity {owner: $owner, digest: $digest})<-[:MENTIONS]-(m) USING INDEX n:Entity(owner, digest)"
        return _facts(self._run(about + WITH_EDGES, digest=_digest(*entity)))

    def facts_linked_to(self, key: int) -> list[Fact]:
        linked = "WITH m AS target MATCH (m:Fact)-[:LINK]->(target)"
        return _facts(self._run("WITH $key AS key " + BY_KEY + linked + WITH_EDGES, key=key))

    def entities(self) -> list[Entity]:
        rows = self._run(
            "MATCH (n:Entity {owner: $owner}) USING INDEX n:Entity(owner, digest) WHERE n.digest IS NOT NULL "
            "RETURN n.kind AS kind, n.name AS name"
        )
        return sorted(Entity(**row) for row in rows)

    def damaged(self) -> list[str]:
        return []  # the server hands over a node whole, or fails

    def vectors(self, digests: Mapping[int, bytes]) -> dict[int, Vector]:
        rows = self._each("UNWIND $each AS key " + BY_KEY + "RETURN key, m.digest AS digest, m.vector AS v", digests)
        return {row["key"]: np.frombuffer(row["v"], "<f4") for row in rows if row["digest"] == digests[row["key"]]}

    def keep_vectors(self, vectors: Sequence[tuple[int, bytes, Vector]]) -> None:
        self._each(
            "UNWIND $each AS each WITH each, each[0] AS key " + BY_KEY + "SET m.digest = each[1], m.vector = each[2]",
            [[key, digest, vector.astype("<f4").tobytes()] for key, digest, vector in vectors],
        )

    def states(self) -> dict[str, bytes]:
        rows = self._run(USER + "MATCH (u)-[:KEEPS]->(s) RETURN s.key AS key, s.value AS value")
        return {row["key"]: bytes(row["value"]) for row in rows}

    def set_state(self, key: str, value: bytes | None) -> None:
        if value is None:
            self._run(USER + "MATCH (u)-[:KEEPS]->(s {key: $key}) DETACH DELETE s", key=key)
        else:
            self._enrol()
            kept = "MERGE (u)-[:KEEPS]->(s:State {owner: $owner, key: $key}) SET s.value = $value"
            self._run(USER + kept, key=key, value=value)

    def forget(self, keys: Collection[int]) -> None:
        if not self._user:
            return
        rows = self._each(
            "UNWIND $each AS key " + BY_KEY + "WITH m, [(m)-[:MENTIONS]->(x) | x.digest] AS digests "
            "DETACH DELETE m RETURN digests",
            keys,
        )
        self._drop_unmentioned({digest for row in rows for digest in row["digests"]})
        self._run(USER + "MATCH (u)-[:HAD]->(s) WHERE NOT (s)-[:HOLDS]->() DETACH DELETE s")
        if self._user["speakers"]:
            rows = self._run(
                USER + "MATCH (u)-[:HAD]->()-[:HOLDS]->(t {role: 'user'}) RETURN collect(DISTINCT t.speaker) AS names"
            )
            self._user["speakers"] = rows[0]["names"]
        self._user["epoch"] = new_epoch()

    def erase(self) -> None:
        delete = KEY_RANGE + "WITH m LIMIT $page DETACH DELETE m RETURN count(*) AS gone"
        while self._run(delete, after=0, before=1 << 62, page=PAGE)[0]["gone"]:
            pass
        self._drop_unmentioned([_digest(*entity) for entity in self.entities()])
        self._run(USER + "OPTIONAL MATCH (u)-->(rest) DETACH DELETE rest, u")
        if facts := self._user.get("facts"):
            self._run("MERGE (e:Erased {owner: $owner}) SET e.facts = $facts", facts=facts)
        self._user, self._stored = {}, None

    def _run(self, cypher: LiteralString, **values: object) -> list[Row]:
        return self._transaction.run(cypher, {"owner": self._owner, **values})

    def _each(self, cypher: LiteralString, items: Collection[Any]) -> list[Row]:
        """Run a statement that unwinds `$each`, a page at a time."""
        listed = list(items)
        return [row for at in range(0, len(listed), PAGE) for row in self._run(cypher, each=listed[at : at + PAGE])]

    def _between(self, after: int, before: int) -> list[Row]:
        """The memories in a range of keys, in order."""
        page = KEY_RANGE + "WITH m ORDER BY m.owner, m.key LIMIT $page" + WITH_EDGES
        rows: list[Row] = []
        while True:
            found = self._run(page, after=after, before=before, page=PAGE)
            rows += sorted(found, key=lambda row: row["node"]["key"])
            if len(found) < PAGE:
                return rows
            after = rows[-1]["node"]["key"]

    def _expect(self, count: int, cypher: LiteralString, **values: object) -> None:
        """Make edges. Where SQL has a foreign key, Cypher would quietly match nothing."""
        if count and len(self._run(cypher, **values)) != count:
            raise StoreError("A fact refers to a turn or fact that is no longer stored: try again.")

    def _enrol(self) -> None:
        if not self._user:
            erased = self._run("MATCH (e:Erased {owner: $owner}) WITH e, e.facts AS facts DELETE e RETURN facts")
            facts = erased[0]["facts"] if erased else 0
            self._user = {"epoch": new_epoch(), "revision": 0, "sessions": 0, "facts": facts, "speakers": []}
            self._run("CREATE (:User {owner: $owner, name: $name})", name=self._name)

    def _next(self, counter: str) -> int:
        self._enrol()
        self._user[counter] += 1
        return int(self._user[counter])

    def _properties(self, fact: Fact) -> Row:
        current = fact.valid_to is None
        return fact_fields(fact) | {
            "owner": self._owner,
            "revision": self._next("revision"),
            # Only current facts are looked up by what they say.
            "topic": _digest(fact.subject, fact.relation) if current else None,
            "claim": _digest(fact.subject, fact.relation, fact.value) if current else None,
        }

    def _connect(self, fact: Fact) -> None:
        edges: dict[LiteralString, list[Any]] = {
            "WITH m, place, item AS id " + BY_ID + "CREATE (m)-[:FROM {place: place}]->(t)": [*fact.sources],
            "MERGE (n:Entity {owner: $owner, digest: item[0]}) ON CREATE SET n.kind = item[1], n.name = item[2] "
            "CREATE (m)-[:MENTIONS {place: place}]->(n)": [(_digest(*each), *each) for each in fact.entities],
            "MATCH (x:Memory {owner: $owner, key: item[1]}) USING INDEX x:Memory(owner, key) "
            "CREATE (m)-[:LINK {place: place, relation: item[0]}]->(x)": [
                (link.relation, int(link.target[1:])) for link in fact.links
            ],
        }
        each = "UNWIND range(0, size($items) - 1) AS i WITH m, [$revision, i] AS place, $items[i] AS item "
        for make, items in edges.items():
            items = list(dict.fromkeys(items))
            self._expect(
                len(items),
                "WITH $key AS key " + BY_KEY + each + make + " RETURN place",
                key=fact.key,
                items=items,
                revision=self._user["revision"],
            )

    def _drop_unmentioned(self, digests: Collection[str]) -> None:
        self._each(
            "UNWIND $each AS digest MATCH (n:Entity {owner: $owner, digest: digest}) "
            "USING INDEX n:Entity(owner, digest) WHERE NOT (n)--() DELETE n",
            digests,
        )


def _digest(*parts: object) -> str:
    """Stands for values of any length in an index, which takes only short ones."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _turn(row: Row) -> Turn:
    return read_turn(_fields(row))


def _fact(row: Row) -> Fact:
    sources, mentions, links = (sorted(row[name], key=itemgetter("place")) for name in ("sources", "mentions", "links"))
    return read_fact(_fields(row), sources, mentions, links)


def _memory(row: Row) -> Turn | Fact:
    return _turn(row) if row["node"]["key"] >= FIRST_TURN_KEY else _fact(row)


def _facts(rows: list[Row]) -> list[Fact]:
    distinct = {fact.key: fact for fact in map(_fact, rows)}
    return sorted(distinct.values(), key=lambda fact: (fact.valid_from, fact.key))


def _fields(row: Row) -> Mapping[str, Any]:
    # A node has no null properties: it lacks them.
    return defaultdict(lambda: None, row["node"])
