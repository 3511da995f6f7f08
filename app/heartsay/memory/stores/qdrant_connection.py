"""Calls through qdrant-client, with errors in one line."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from http import HTTPStatus
from math import ceil

from qdrant_client import QdrantClient
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

from heartsay.config import IN_PROCESS, MemorySettings
from heartsay.errors import StoreError
from heartsay.memory.stores.outage import Outage


class MissingCollection(StoreError):
    """A collection was never made, or has been deleted."""


class QdrantConnection:
    """A Qdrant server, or the client's local mode. Safe to share between threads."""

    def __init__(self, settings: MemorySettings) -> None:
        self.local = settings.qdrant_url == IN_PROCESS
        self._name = f"Qdrant at {settings.qdrant_url}"
        # Local mode has no locks of its own.
        self._turn: AbstractContextManager[object] = threading.Lock() if self.local else nullcontext()
        self._client = QdrantClient(
            settings.qdrant_url,
            api_key=settings.qdrant_api_key.get_secret_value() if settings.qdrant_api_key else None,
            timeout=ceil(settings.server_timeout_seconds),
            check_compatibility=False,
        )
        self._outage = Outage(self._client.get_collections)

    @contextmanager
    def client(self) -> Iterator[QdrantClient]:
        """The client, for one call."""
        self._outage.check()
        missing = MissingCollection(f"{self._name} lacks a collection: try again, and it is rebuilt from the record.")
        try:
            with self._turn:
                yield self._client
        except ResponseHandlingException:
            raise self._outage.begin(
                f"{self._name} cannot be reached: start it, or correct memory.qdrant_url."
            ) from None
        except UnexpectedResponse as error:
            if error.status_code == HTTPStatus.NOT_FOUND:
                raise missing from None
            if error.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                raise StoreError(f"{self._name} refused access: check memory.qdrant_api_key.") from None
            raise StoreError(f"{self._name} answered with status {error.status_code}: see its log.") from None
        except (QdrantException, RuntimeError, ValueError) as error:
            if "not found" in str(error):  # local mode's 404
                raise missing from None
            raise StoreError(f"{self._name} failed ({type(error).__name__}): check it, and try again.") from error

    def close(self) -> None:
        with self._turn:
            self._client.close()
