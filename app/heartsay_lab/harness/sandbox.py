"""Temporary settings and memories, so that an evaluation never touches the user's own."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from heartsay.config import Settings
from heartsay.memory import Memory, Recalled
from heartsay.perception import Perception
from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress, no_progress

_PREFIX = "heartsay-eval-"
# A configured server holds the user's own memory, and would outlast the temporary folder.
_EMBEDDED_STORES = {"neo4j_url": None, "qdrant_url": None}


def with_changes(settings: Settings, **sections: Mapping[str, Any]) -> Settings:
    """A copy with some values replaced, as in `with_changes(settings, llm={"seed": 1})`. They are not validated."""
    changed = {name: getattr(settings, name).model_copy(update=values) for name, values in sections.items()}
    return settings.model_copy(update=changed)


@contextmanager
def overridden(runtime: Runtime, **sections: Mapping[str, Any]) -> Iterator[None]:
    """Apply `with_changes` to the runtime's settings inside the block. Parts that are already loaded keep theirs."""
    usual = runtime.settings
    runtime.settings = with_changes(usual, **sections)
    try:
        yield
    finally:
        runtime.settings = usual


@contextmanager
def scratch_memory(runtime: Runtime) -> Iterator[Path]:
    """Make `runtime.memory` an empty, embedded one inside the block. Yields its folder, which is deleted afterwards."""
    with (
        TemporaryDirectory(prefix=_PREFIX) as folder,
        overridden(runtime, memory=_EMBEDDED_STORES),
        runtime.with_data(Path(folder, "data")),
    ):
        yield Path(folder)


@contextmanager
def temporary_memory(runtime: Runtime, settings: Settings, clock: Callable[[], datetime]) -> Iterator[Memory]:
    """An empty, embedded memory on this clock. The runtime is unchanged, so several can be open."""
    embedded, feel = with_changes(settings, memory=_EMBEDDED_STORES).memory, runtime.perceiver.feeling
    with (
        TemporaryDirectory(prefix=_PREFIX) as folder,
        Memory.open(
            Path(folder),
            runtime.encoder,
            embedded,
            feel=feel,
            clock=clock,
            checks=runtime.fact_checks,
            judge=runtime.judge,
        ) as memory,
    ):
        yield memory


def import_turns(
    memory: Memory, user: str, turns: Iterable[Mapping[str, Any]], progress: Progress = no_progress
) -> None:
    """Store past turns, or the lines of an export, as `heartsay memory import` would."""
    with TemporaryDirectory(prefix=_PREFIX) as folder:
        path = Path(folder, "turns.jsonl")
        path.write_text("".join(f"{json.dumps(turn)}\n" for turn in turns), encoding="utf-8")
        memory.import_file(user, path, progress=progress)


def search(memory: Memory, user: str, turn: Perception, k: int, alpha: float | None = None) -> list[Recalled]:
    """The best `k` memories for a turn, as `heartsay memory search` finds them. Without `alpha`, intent chooses it."""
    return memory.recall(user, turn.transcript, alpha=alpha, k=k, **turn.cues)


def first_sources(memories: Iterable[Recalled], most: int) -> list[str]:
    """The ids of the first `most` distinct turns behind these memories, in order."""
    return list(dict.fromkeys(source for memory in memories for source in memory.sources))[:most]


def clear_encoder_cache(runtime: Runtime) -> None:
    """Make the next query run the models afresh, so that its time includes their work."""
    runtime.encoder.token_states.cache_clear()
    if "features" in vars(runtime):
        runtime.features.drop_caches()


def with_prefix(progress: Progress, prefix: str) -> Progress:
    """A progress callback that puts `prefix` before the name of each task."""
    return lambda task, done, total: progress(f"{prefix} {task}", done, total)
