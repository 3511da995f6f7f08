"""Transactions on a Neo4j server, with a time limit on every step and errors in one line.

The blocking driver has no limit on waiting for an answer. The asyncio one can be cancelled, so it runs
here on a thread of its own.
"""

import asyncio
import concurrent.futures
import logging
import threading
import time
from collections.abc import Coroutine, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, LiteralString, TypeVar

import neo4j
from neo4j import exceptions

from heartsay.config import MemorySettings
from heartsay.errors import StoreError
from heartsay.memory.stores.outage import Outage

T = TypeVar("T")
Row = dict[str, Any]

# A connection idle for longer is tried before use, so a restart between turns goes unnoticed.
IDLE_SECONDS = 1.0
AWAY = (
    OSError,
    exceptions.ServiceUnavailable,
    exceptions.SessionExpired,
    exceptions.ConnectionPoolError,
    exceptions.DatabaseUnavailable,
)


class Transaction:
    """Statements that are committed together, or not at all."""

    def __init__(self, bolt: "Bolt", open: neo4j.AsyncTransaction) -> None:
        self._bolt, self._open, self._began = bolt, open, time.monotonic()

    def run(self, cypher: LiteralString, values: Mapping[str, object] | None = None) -> list[Row]:
        """Run a statement. Its type admits only literals, so values can arrive only as parameters."""

        async def rows() -> list[Row]:
            return [dict(row) async for row in await self._open.run(cypher, dict(values or {}))]

        return self._bolt.wait(rows())

    def commit(self) -> None:
        """If this raises, the server may have committed all the same."""
        # A large import takes a while to commit, but not longer than it took to write.
        self._bolt.wait(self._open.commit(), extra_seconds=time.monotonic() - self._began)


class Bolt:
    """A pool of connections to one database. Safe to share between threads."""

    def __init__(self, settings: MemorySettings) -> None:
        self.name = f"Neo4j at {settings.neo4j_url}"
        self._database, self._seconds = settings.neo4j_database, settings.server_timeout_seconds
        # The driver logs every parameter when debugging, and repeats the errors that are explained here.
        if not (driver_log := logging.getLogger("neo4j")).level:
            driver_log.setLevel(logging.CRITICAL)
        password = settings.neo4j_password
        self._driver = neo4j.AsyncGraphDatabase.driver(
            str(settings.neo4j_url),
            auth=(settings.neo4j_user, password.get_secret_value()) if password else None,
            telemetry_disabled=True,
            notifications_min_severity="OFF",
            liveness_check_timeout=IDLE_SECONDS,
        )
        self._outage = Outage(lambda: self.wait(self._driver.verify_connectivity()))
        self._closing = threading.Lock()
        self._closed = False
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="heartsay-neo4j", daemon=True)
        self._thread.start()

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """A transaction that is rolled back unless it is committed."""
        self._outage.check()
        session, open = self.wait(self._begin())
        try:
            yield Transaction(self, open)
        except BaseException:
            # Dropping the connection rolls back without waiting for a server that may be away.
            with suppress(StoreError):
                self.wait(_drop(session))
            raise
        with suppress(StoreError):  # what was read or committed stands
            self.wait(session.close())

    def wait(self, step: Coroutine[Any, Any, T], extra_seconds: float = 0) -> T:
        """Run one exchange with the server."""
        closed = StoreError(f"The connection to {self.name} is closed: open memory again.")
        with self._closing:
            if self._closed:
                step.close()
                raise closed
            future = asyncio.run_coroutine_threadsafe(step, self._loop)
        try:
            return future.result(self._seconds + extra_seconds)
        except concurrent.futures.CancelledError:
            raise closed from None
        except TimeoutError:
            raise self._outage.begin(
                f"{self.name} gave no answer in {self._seconds:g} s: check that it is running and not busy "
                "with an import, or raise memory.server_timeout_seconds."
            ) from None
        except AWAY:
            raise self._outage.begin(f"{self.name} cannot be reached: start it, or correct memory.neo4j_url.") from None
        except (exceptions.Neo4jError, exceptions.DriverError) as error:
            # The server's own message may quote a user's words.
            raise StoreError(f"{self.name} {_diagnose(error)}.") from None
        finally:
            future.cancel()

    def close(self) -> None:
        with self._closing:
            if self._closed:
                return
            self._closed = True
        with suppress(Exception):  # a server that is away needs no goodbye
            asyncio.run_coroutine_threadsafe(self._finish(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _begin(self) -> tuple[neo4j.AsyncSession, neo4j.AsyncTransaction]:
        session = self._driver.session(database=self._database)
        try:
            return session, await session.begin_transaction()
        except BaseException:
            session.cancel()
            raise

    async def _finish(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await asyncio.wait_for(self._driver.close(), self._seconds)


async def _drop(session: neo4j.AsyncSession) -> None:
    # `cancel` does not wait, but the lock of the driver's pool works only inside a task.
    session.cancel()


def _diagnose(error: Exception) -> str:
    code = getattr(error, "code", None) or type(error).__name__
    if ".Security." in code:
        return "refused the login: check memory.neo4j_user and memory.neo4j_password"
    if code.endswith("DatabaseNotFound"):
        return "has no such database: correct memory.neo4j_database"
    if "Memory" in code:
        return "ran out of memory: give it more heap, or import smaller files"
    return f"refused an operation ({code}): see its log, and check that its disk has space"
