"""Lines of standard input, however they were saved."""

import codecs
import io
import sys
from collections.abc import Iterator

from heartsay.errors import InputError

# Above the limit of a turn, which has its own message, but bounded: a binary file may have no line ends.
MAX_LINE = 1_000_000


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("heartsay-cp1252", _as_windows)


def lines() -> Iterator[str]:
    """Give each line that is not blank as soon as it has arrived."""
    raw = io.BufferedReader(io.FileIO(sys.stdin.fileno(), closefd=False))
    wide = raw.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    text = io.TextIOWrapper(raw, "utf-16" if wide else "utf-8", errors="heartsay-cp1252")
    while line := text.readline(MAX_LINE):
        if "\0" in line:
            raise InputError("Standard input is not text: give UTF-8 lines.")
        if line := line.replace("\ufeff", "").strip():
            yield line
