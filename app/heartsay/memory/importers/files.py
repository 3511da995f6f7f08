"""From a file, as people save it, to the JSON values in it."""

import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NamedTuple

from heartsay.errors import InputError
from heartsay.vocabulary import Progress, no_progress

ZIP_MARK = b"PK"
# Where ChatGPT's ZIP has the chats. The rest of it, mostly pictures and audio, is never unpacked.
CHATS = re.compile(r"conversations(?:-\d+)?\.json")
# Chats shrink to a fifth or a tenth, and a ZIP bomb to a thousandth. Under a megabyte, neither matters.
MAX_RATIO = 100
HARMLESS_BYTES = 1_000_000
# Joining files that each begin with a byte order mark leaves marks between the records.
_GAP = re.compile(r"[\s\ufeff]*")


class Record(NamedTuple):
    """A JSON value, with the line that it starts on."""

    line: int
    value: object


def read_records(path: Path, max_mb: float, progress: Progress = no_progress) -> Iterator[Record]:
    """The values in a file of JSON Lines or a JSON array, or the chats in ChatGPT's ZIP."""
    limit = int(max_mb * 1e6)
    try:
        with path.open("rb") as file:
            if file.peek().startswith(ZIP_MARK):
                yield from _zipped(path, file, max_mb, progress)
                return
            data = file.read(limit + 1)  # a pipe has no size to ask for
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}): check the path.") from error
    if len(data) > limit:
        raise InputError(f"{path} is over {max_mb:g} MB: split it, or raise memory.max_import_mb.")
    yield from _records(path, _text(path, data))


def bad_line(path: Path, line: int, problem: str) -> InputError:
    """The error for a record that stops an import."""
    return InputError(f"{path}, line {line}: {problem} Nothing was imported.")


def _zipped(path: Path, file: BinaryIO, max_mb: float, progress: Progress) -> Iterator[Record]:
    if not file.seekable():
        raise InputError(f"{path} is a pipe, from which a ZIP cannot be read: give the file itself.")
    try:
        with zipfile.ZipFile(file) as archive:
            members = _chat_files(path, archive, max_mb)
            for done, member in enumerate(members, 1):
                with archive.open(member) as packed:
                    # Without a size, `read` unpacks all that is there, whatever the ZIP has declared.
                    data = packed.read(member.file_size)
                name = path / PurePosixPath(member.filename).name
                yield from _records(name, _text(name, data))
                progress("Unpacking", done, len(members))
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OSError):
        raise InputError(f"{path} is a damaged or incomplete ZIP: download it again.") from None


def _chat_files(path: Path, archive: zipfile.ZipFile, max_mb: float) -> list[zipfile.ZipInfo]:
    """Checked by the ZIP's table of contents, before anything is unpacked."""
    members = [each for each in archive.infolist() if CHATS.fullmatch(PurePosixPath(each.filename).name)]
    if not members:
        raise InputError(f"{path} holds no conversations.json, as ChatGPT's export does: unpack it, and give one file.")
    # Python cannot limit how much the other methods unpack at once.
    if any(
        each.flag_bits & 1 or each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in members
    ):
        raise InputError(f"{path} has a password or an unusual compression: unpack it, and give each JSON file.")
    size = sum(each.file_size for each in members)
    if size > max(HARMLESS_BYTES, MAX_RATIO * sum(each.compress_size for each in members)):
        raise InputError(f"{path} would unpack to over {MAX_RATIO} times its size, as no export does: it was not read.")
    if size > max_mb * 1e6:
        raise InputError(
            f"The chats in {path} come to {size / 1e6:,.1f} MB, which is over {max_mb:g} MB: "
            "raise memory.max_import_mb, or unpack it and give each JSON file."
        )
    return sorted(members, key=lambda each: each.filename)


def _text(path: Path, data: bytes) -> str:
    try:
        # Windows PowerShell redirects to UTF-16.
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise bad_line(path, line, "This is not UTF-8 text: save the file as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _records(path: Path, text: str) -> Iterator[Record]:
    """Decoding the values one by one gives an array's records their lines too."""

    def skip(offset: int) -> int:
        gap = _GAP.match(text, offset)
        return gap.end() if gap else offset

    def broken(offset: int, problem: str) -> InputError:
        line = text.count("\n", 0, min(offset, len(text.rstrip()))) + 1
        return bad_line(path, line, f"This is not valid JSON ({problem}): correct it.")

    decoder = json.JSONDecoder()
    at, line, counted = skip(0), 1, 0
    if in_array := text.startswith("[", at):
        at = skip(at + 1)
    while at < len(text):
        if in_array and text[at] == "]":
            in_array, at = False, skip(at + 1)
            continue
        try:
            value, end = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            # A record cut short only fails at the start of the next one.
            raise broken(at, error.msg.removesuffix(" at").lower()) from None
        except (RecursionError, ValueError):
            raise broken(at, "too deeply nested, or too long a number") from None
        line, counted = line + text.count("\n", counted, at), at
        yield Record(line, value)
        at = skip(end)
        if text.startswith(",", at):
            at = skip(at + 1)
    if in_array:
        raise broken(at, "the array is never closed")
