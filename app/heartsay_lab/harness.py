"""What the memory benchmarks share: a throwaway memory, reading a data file, and a stopwatch."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from heartsay.errors import InputError
from heartsay.memory import Recalled
from heartsay.perception import Perception
from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress


@dataclass
class Stopwatch:
    """Wall and CPU time of each run. On a busy machine only the second is steady."""

    wall: list[float] = field(default_factory=list)
    cpu: list[float] = field(default_factory=list)

    @contextmanager
    def running(self) -> Iterator[None]:
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        self.cpu.append(time.process_time() - cpu)
        self.wall.append(time.perf_counter() - wall)

    def milliseconds(self) -> dict[str, float]:
        """The medians, and the wall time that 95% of runs kept under."""
        figures = {"wall": np.median(self.wall), "cpu": np.median(self.cpu), "wall_p95": np.percentile(self.wall, 95)}
        return {name: round(1000 * float(seconds), 2) for name, seconds in figures.items()}


@contextmanager
def scratch_memory(runtime: Runtime) -> Iterator[Path]:
    """A folder that goes afterwards. Meanwhile the runtime's memory is in it, and the user's own is untouched."""
    with TemporaryDirectory(prefix="heartsay-eval-") as folder, runtime.with_data(Path(folder, "data")):
        yield Path(folder)


def import_turns(
    runtime: Runtime, user: str, turns: Iterable[Mapping[str, str]], folder: Path, progress: Progress
) -> None:
    """Store turns as `memory import` would."""
    path = folder / "turns.jsonl"
    path.write_text("".join(f"{json.dumps(turn)}\n" for turn in turns), encoding="utf-8")
    runtime.memory.import_file(user, path, progress=progress)


def search(runtime: Runtime, user: str, turn: Perception, k: int, alpha: float | None = None) -> list[Recalled]:
    """Recall as `memory search` does."""
    emotion = turn.emotion.unified
    return runtime.memory.recall(user, turn.transcript, emotion=emotion, intent=turn.intent, alpha=alpha, k=k)


def forget_encodings(runtime: Runtime) -> None:
    """Make the next query pay for its own embedding, whoever has just read the same words."""
    runtime.encoder.token_states.cache_clear()


def first_sources(memories: Iterable[Recalled], most: int) -> list[str]:
    """The first distinct turns behind these memories, in order."""
    return list(dict.fromkeys(source for memory in memories for source in memory.sources))[:most]


def read_text(path: Path) -> str:
    """A text file in UTF-8 or UTF-16, or failing those in Windows' own encoding."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}): check the path.") from None
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")
