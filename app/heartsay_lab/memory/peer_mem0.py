"""mem0 as a peer: raw turns, Heartsay's embedder, a local Qdrant, and neither an LLM nor a network."""

import importlib
import os
import sys
from collections.abc import Mapping
from importlib.metadata import PackageNotFoundError, version
from inspect import signature
from pathlib import Path
from typing import Any

from heartsay.memory import Embedder

_USER = "user"


def installed_version() -> str | None:
    """The version of mem0, or None if it is absent."""
    try:
        return version("mem0ai")
    except PackageNotFoundError:
        return None


class _SharedEmbedder:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    def embed(self, text: str, memory_action: str | None = None) -> Any:
        return self._embedder.embed([text])[0].tolist()


class Mem0:
    """One conversation in a store of its own, as each of Heartsay's users has a shard. All of it is in `folder`."""

    def __init__(self, folder: Path, embedder: Embedder) -> None:
        # mem0 reads these on import, and would otherwise report home and write to ~/.mem0.
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(folder))
        for extra in ("spacy", "fastembed"):  # where they are present, mem0 downloads models for them
            sys.modules.setdefault(extra, None)  # type: ignore[arg-type]
        mem0: Any = importlib.import_module("mem0.memory.main")
        # Even when switched off, some versions start a thread for each event, which would count against them.
        mem0.capture_event = lambda *event, **details: None
        unused = {"provider": "openai", "config": {"api_key": "unused"}}
        qdrant = {"path": str(folder / "qdrant"), "embedding_model_dims": embedder.dimension}
        self._memory = mem0.Memory.from_config(
            {
                "vector_store": {"provider": "qdrant", "config": qdrant},
                "embedder": unused,
                "llm": unused,
                "history_db_path": ":memory:",
            }
        )
        self._memory.embedding_model, self._memory.llm = _SharedEmbedder(embedder), None
        self._takes_filters = "top_k" in signature(self._memory.search).parameters  # from version 2

    def add(self, turn: Mapping[str, str]) -> None:
        """Store a turn under its speaker's name, which mem0 has no other way to match."""
        message = {"role": "user", "content": f"{turn['speaker']}: {turn['text']}"}
        self._memory.add([message], user_id=_USER, metadata={"turn": turn["id"]}, infer=False)

    def search(self, query: str, k: int) -> list[str]:
        """The ids of the best `k` turns."""
        if self._takes_filters:
            found = self._memory.search(query, filters={"user_id": _USER}, top_k=k)
        else:
            found = self._memory.search(query, user_id=_USER, limit=k)
        return [each["metadata"]["turn"] for each in found["results"]]

    def close(self) -> None:
        """Release its stores."""
        for name in ("vector_store", "_telemetry_vector_store"):
            if store := getattr(self._memory, name, None):
                store.client.close()
