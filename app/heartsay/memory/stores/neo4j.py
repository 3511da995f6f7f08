"""The record as a graph in Neo4j: its schema, its format version, and its transactions."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import LiteralString

from heartsay.config import MemorySettings
from heartsay.errors import StoreError
from heartsay.memory.stores.bolt import Bolt, Transaction
from heartsay.memory.stores.neo4j_user import Neo4jUserRecord
from heartsay.memory.stores.record import UserRecord

FORMAT = 2
# Every node has an `owner`: the namespace and a hash of the user id, as an indexed value must be short.
SCHEMA: dict[str, LiteralString] = {
    "heartsay_format": "CREATE CONSTRAINT $name IF NOT EXISTS FOR (n:Format) REQUIRE n.owner IS UNIQUE",
    "heartsay_lock": "CREATE CONSTRAINT $name IF NOT EXISTS FOR (n:Lock) REQUIRE n.owner IS UNIQUE",
    "heartsay_user": "CREATE CONSTRAINT $name IF NOT EXISTS FOR (n:User) REQUIRE n.owner IS UNIQUE",
    "heartsay_erased": "CREATE CONSTRAINT $name IF NOT EXISTS FOR (n:Erased) REQUIRE n.owner IS UNIQUE",
    "heartsay_session": "CREATE CONSTRAINT $name IF NOT EXISTS FOR (n:Session) REQUIRE (n.owner, n.id) IS UNIQUE",
    "heartsay_turn": "CREATE CONSTRAINT $name IF NOT EXISTS FOR (n:Turn) REQUIRE (n.owner, n.id) IS UNIQUE",
    "heartsay_memory": "CREATE CONSTRAINT $name IF NOT EXISTS FOR (n:Memory) REQUIRE (n.owner, n.key) IS UNIQUE",
    "heartsay_entity": "CREATE CONSTRAINT $name IF NOT EXISTS FOR (n:Entity) REQUIRE (n.owner, n.digest) IS UNIQUE",
    "heartsay_changes": "CREATE INDEX $name IF NOT EXISTS FOR (n:Memory) ON (n.owner, n.revision)",
    "heartsay_backlog": "CREATE INDEX $name IF NOT EXISTS FOR (n:Turn) ON (n.owner, n.waiting_since)",
    "heartsay_topic": "CREATE INDEX $name IF NOT EXISTS FOR (n:Fact) ON (n.owner, n.topic)",
    "heartsay_claim": "CREATE INDEX $name IF NOT EXISTS FOR (n:Fact) ON (n.owner, n.claim)",
}
# Workers that start together collide on a schema rule, and then find it made.
SCHEMA_TRIES = 3


class Neo4jRecord:
    """A `Record` that several workers can share."""

    def __init__(self, settings: MemorySettings) -> None:
        self._namespace = settings.namespace
        # Turns whose commit went unanswered, by a digest of what was said. Their writers will try again.
        self._in_doubt: dict[str, str] = {}
        self._bolt = Bolt(settings)
        try:
            self._prepare()
        except BaseException:
            self._bolt.close()
            raise

    @contextmanager
    def reading(self, user: str) -> Iterator[UserRecord]:
        # Neo4j reads whatever is committed at each moment, so only the user's lock makes a view consistent.
        with self._bolt.transaction() as transaction:
            yield self._locked(transaction, user)

    @contextmanager
    def writing(self, user: str) -> Iterator[UserRecord]:
        with self._bolt.transaction() as transaction:
            record = self._locked(transaction, user)
            yield record
            record.flush()
            # An import's turns bring their own ids, by which a second try knows them.
            said = record.added if len(record.added) == 1 else {}
            self._in_doubt.update(said)
            transaction.commit()
            for digest in said:
                self._in_doubt.pop(digest, None)

    def close(self) -> None:
        self._bolt.close()

    def _locked(self, transaction: Transaction, user: str) -> Neo4jUserRecord:
        owner = f"{self._namespace}/{hashlib.sha256(user.encode()).hexdigest()[:32]}"
        # Creating a unique value locks it until the transaction ends, even if the node goes at once.
        # A lock on the user's own node would not cover a new user, or one being erased.
        (row,) = transaction.run(
            "MERGE (lock:Lock {owner: $owner}) DELETE lock WITH count(*) AS locked "
            "OPTIONAL MATCH (u:User {owner: $owner}) RETURN properties(u) AS user",
            {"owner": owner},
        )
        return Neo4jUserRecord(transaction, owner, user, row["user"], self._in_doubt)

    def _prepare(self) -> None:
        values = {"owner": self._namespace, "format": FORMAT}
        with self._bolt.transaction() as transaction:
            found = transaction.run("MATCH (f:Format {owner: $owner}) RETURN f.version AS version", values)
        if found and found[0]["version"] > FORMAT:
            raise StoreError(
                f"{self._bolt.name} holds format {found[0]['version']}, from a newer version; "
                f"this one reads up to {FORMAT}: upgrade Heartsay. Nothing was changed."
            )
        with self._bolt.transaction() as transaction:
            made = {row["name"] for row in transaction.run("SHOW INDEXES YIELD name")}
        if missing := [name for name in SCHEMA if name not in made]:
            for name in missing:
                self._create(name)
            self._write("CALL db.awaitIndexes()", {})
        # Format 2 only adds a property, but an older version would leave forgotten words in it.
        if not found or found[0]["version"] < FORMAT:
            self._write("MERGE (f:Format {owner: $owner}) SET f.version = $format", values)

    def _create(self, name: str) -> None:
        for left in reversed(range(SCHEMA_TRIES)):
            try:
                return self._write(SCHEMA[name], {"name": name})
            except StoreError:
                if not left:
                    raise

    def _write(self, cypher: LiteralString, values: dict[str, object]) -> None:
        with self._bolt.transaction() as transaction:
            transaction.run(cypher, values)
            transaction.commit()
