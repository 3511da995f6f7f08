"""A run's folder: its settings, and its raw outputs as JSON Lines. A run that is killed goes on where it stopped."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any, Self

from filelock import FileLock, Timeout

from heartsay.config import Settings
from heartsay.errors import InputError
from heartsay_lab.harness.roles import ModelSpec
from heartsay_lab.harness.statistics import Estimate

SETTINGS = "settings.json"
_LOCK = ".lock"

Record = dict[str, Any]


def model_settings(settings: Settings) -> Record:
    """The part of the configuration that decides a run's results, for a `RunFolder`. It holds no secret."""
    return {
        "responder": str(ModelSpec.own(settings.llm)),
        "llm": settings.llm.model_dump(mode="json", include={"temperature", "context_tokens"}),
        "memory": settings.memory.model_dump(include={"alpha", "factual_alpha"}),
        **settings.model_dump(mode="json", include={"policy", "heads"}),
    }


def data_settings(path: Path, content: object) -> Record:
    """A data file's name and a hash of `repr(content)`, so that a run is not resumed on other data."""
    return {"file": path.name, "content": hashlib.sha256(repr(content).encode()).hexdigest()[:16]}


def as_json(summary: Mapping[str, Any]) -> Record:
    """A summary as plain JSON data, with a dict for each `Estimate`."""
    plain: Record = json.loads(json.dumps(summary, default=Estimate.to_json))
    return plain


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be used ({error.strerror}): choose another folder for the run.") from None


class Records(Mapping[str, Record]):
    """Results by key, each on disk before it is returned. Of two lines with one key, the later stands."""

    def __init__(self, path: Path) -> None:
        self._path, self._writing = path, Lock()
        self._records: dict[str, Record] = {}
        with _explained(path):
            data = path.read_bytes() if path.exists() else b""
            whole = data[: data.rfind(b"\n") + 1]
            for number, line in enumerate(whole.splitlines(), 1):
                if line.strip():
                    self._take(line, number)
            if len(whole) < len(data):  # the run was killed while it wrote this line
                os.truncate(path, len(whole))

    def __getitem__(self, key: str) -> Record:
        return self._records[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._records)

    def __len__(self) -> int:
        return len(self._records)

    def add(self, key: str, record: Mapping[str, Any]) -> Record:
        """Keep a result, and give it back as a resumed run would read it."""
        line = json.dumps({**record, "key": key}, allow_nan=False)
        with self._writing, _explained(self._path), self._path.open("a", encoding="utf-8") as file:
            file.write(line + "\n")
            file.flush()
            os.fsync(file.fileno())
        self._records[key] = json.loads(line)
        return self._records[key]

    def once(self, key: str, make: Callable[[], Mapping[str, Any]]) -> Record:
        """The kept result, or else a new one. A result with a `failure` is made again."""
        kept = self._records.get(key)
        return kept if kept is not None and not kept.get("failure") else self.add(key, make())

    def _take(self, line: bytes, number: int) -> None:
        try:
            record = json.loads(line)
            self._records[record["key"]] = record
        except (ValueError, KeyError, TypeError):
            raise InputError(f"Line {number} of {self._path} is damaged: delete that line to redo it.") from None


class RunFolder:
    """A run's folder, as a context manager. `settings` is all that decides the results, and must hold no secret.

    Entering raises `InputError` if another process has the folder, or if it holds other files or other settings.
    """

    def __init__(self, path: Path, settings: Mapping[str, Any]) -> None:
        self.path = path
        self.settings: Record = json.loads(json.dumps(settings))
        self._lock = FileLock(path / _LOCK, timeout=0)
        self._records: dict[str, Records] = {}

    def __enter__(self) -> Self:
        with _explained(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            ours = {_LOCK, SETTINGS + ".part"}
            if not (self.path / SETTINGS).exists() and any(each.name not in ours for each in self.path.iterdir()):
                raise InputError(f"{self.path} holds other files: choose an empty folder for the run.")
            try:
                self._lock.acquire()
            except Timeout:
                raise InputError(f"Another run is using {self.path}: wait for it, or choose another folder.") from None
            try:
                self._check_settings()
            except BaseException:
                self._lock.release()
                raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._lock.release()

    def records(self, name: str) -> Records:
        """The results in `name`.jsonl."""
        if name not in self._records:
            self._records[name] = Records(self.path / f"{name}.jsonl")
        return self._records[name]

    def write(self, name: str, text: str) -> Path:
        """Replace a file whole, such as the report, and return its path."""
        part = self.path / f"{name}.part"
        with _explained(self.path):
            part.write_text(text, encoding="utf-8", errors="replace")
            return part.replace(self.path / name)

    def write_summary(self, summary: Mapping[str, Any]) -> Record:
        """Write `summary.json`, and return what it holds."""
        plain = as_json(summary)
        self.write("summary.json", json.dumps(plain, indent=1) + "\n")
        return plain

    def _check_settings(self) -> None:
        file = self.path / SETTINGS
        if not file.exists():
            self.write(SETTINGS, json.dumps(self.settings, indent=1) + "\n")
            return
        try:
            kept = _flat(json.loads(file.read_bytes()))
        except (ValueError, AttributeError):
            raise InputError(f"{file} is damaged: choose another folder for the run.") from None
        given = _flat(self.settings)
        for name in sorted(kept.keys() | given.keys()):
            if kept.get(name) != given.get(name):
                raise InputError(
                    f"The run in {self.path} has {name} = {kept.get(name)!r}, not {given.get(name)!r}: "
                    "use the same settings to resume it, or choose another folder."
                )


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Record:
    flat: Record = {}
    for name, value in settings.items():
        flat |= _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat
