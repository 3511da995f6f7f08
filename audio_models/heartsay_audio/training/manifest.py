"""The lists of clips to train on, read as spreadsheets write them."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from heartsay_audio import AudioError
from heartsay_audio.emotion import FAMILIES

Progress = Callable[[str, int, int], None]
"""Told what a long job is doing, how many steps are done, and how many there are."""

_AUDIO_SUFFIXES = {".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a"}


def no_progress(task: str, done: int, total: int) -> None:
    """The `Progress` of a caller who is not watching."""


@dataclass(frozen=True)
class Clip:
    """One labelled recording."""

    path: Path
    corpus: str
    speaker: str
    """Empty when nobody noted who spoke."""
    family: str
    ordinary: bool = False
    """Unlabelled speech that is taken to be neutral."""
    origin: str = ""
    """The manifest and line that named the clip, for messages."""


def read_manifest(manifest: Path) -> list[Clip]:
    """Read a table with `path`, `speaker` and `family`, and perhaps `corpus`. Paths start at its folder."""
    clips: dict[Path, Clip] = {}
    for origin, row in _rows(manifest, ("path", "speaker", "family")):
        family = row["family"].lower()
        if family not in FAMILIES:
            raise AudioError(f"{origin}: {row['family']!r} is no family: use one of {', '.join(FAMILIES)}.")
        path = _existing(manifest, row["path"], origin)
        if path in clips:
            raise AudioError(f"{origin}: {row['path']!r} is listed twice: remove one of the rows.")
        clips[path] = Clip(path, row.get("corpus") or manifest.stem, row["speaker"], family, origin=origin)
    return list(clips.values())


def read_ordinary(source: Path) -> list[Clip]:
    """Read unlabelled speech: a table with `path` and perhaps `speaker`, a folder with one, or a folder."""
    manifest = source / "manifest.csv" if source.is_dir() else source
    corpus = manifest.resolve().parent.name
    if source.is_dir() and not manifest.exists():
        return [Clip(path, corpus, "", "neutral", ordinary=True) for path in audio_files(source)]
    return [
        Clip(_existing(manifest, row["path"], at), corpus, row.get("speaker", ""), "neutral", True, at)
        for at, row in _rows(manifest, ("path",))
    ]


def audio_files(folder: Path) -> list[Path]:
    """List the recordings in a folder and below it."""
    found = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in _AUDIO_SUFFIXES and not path.name.startswith(".") and path.is_file()
    )
    if not found:
        raise AudioError(f"{folder} is not a folder with audio files: check the path.")
    return found


def _existing(manifest: Path, name: str, origin: str) -> Path:
    for spelling in (name, name.replace("\\", "/")):
        try:
            if (path := manifest.parent / spelling).is_file():
                return path.resolve()
        except OSError:  # such as a name too long to be a file's
            break
    raise AudioError(f"{origin}: {name!r} does not exist: paths start at the manifest's folder.")


def _text(manifest: Path) -> str:
    try:
        data = manifest.read_bytes()
    except OSError as error:
        raise AudioError(f"{manifest} cannot be read ({error.strerror}): give a CSV file.") from None
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise AudioError(f"{manifest}, line {line}: not UTF-8 text: save it as CSV in UTF-8.") from None


def _rows(manifest: Path, required: Sequence[str]) -> Iterator[tuple[str, dict[str, str]]]:
    text = _text(manifest)
    first = next((line for line in text.splitlines() if line.strip()), "")
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=max(",;\t", key=first.count))
    try:
        lines = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise AudioError(f"{manifest}, line {reader.line_num}: {error}: check its quotes.") from None
    wanted = ", ".join(required)
    if len(lines) < 2:
        raise AudioError(f"{manifest} lists no clips: give a header ({wanted}), then a row for each.")
    header = [name.lower() for name in lines[0][1]]
    if missing := [name for name in required if name not in header]:
        raise AudioError(f"{manifest}, line {lines[0][0]}: no {missing[0]} column: the header needs {wanted}.")
    for number, cells in lines[1:]:
        origin = f"{manifest}, line {number}"
        if any(cells[len(header) :]):
            raise AudioError(f"{origin}: more cells than the header has: quote any that hold the separator.")
        row = dict(zip(header, cells, strict=False))
        if empty := [name for name in required if not row.get(name)]:
            raise AudioError(f"{origin}: no {empty[0]}: fill it in, or remove the row.")
        yield origin, row
