"""Past turns from any of the formats, which the first record tells apart."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from itertools import chain
from pathlib import Path
from typing import Any

from heartsay.errors import InputError
from heartsay.memory.importers import chatgpt, open_webui
from heartsay.memory.importers.chats import Chat, ChatReader, LeftOut
from heartsay.memory.importers.files import Record, bad_line
from heartsay.memory.importers.turns import FIELDS, read_turn
from heartsay.memory.types import Turn


@dataclass(frozen=True)
class History:
    """The turns in a file, and a count of what is left out, by reason.

    `lines` has the line of each turn where the file chose the ids, and so can be corrected if two clash.
    """

    turns: list[Turn]
    lines: list[int] = field(default_factory=list)
    left_out: Mapping[str, int] = field(default_factory=dict)


def read_history(path: Path, records: Iterable[Record], zone: tzinfo, now: datetime) -> History:
    """Read a list of turns, or the chats that ChatGPT or Open WebUI has exported."""
    rest = iter(records)
    if (first := next(rest, None)) is None:
        raise InputError(f"{path} holds no turns: give one JSON object a line, with {', '.join(FIELDS)}.")
    records = chain([first], rest)
    # A turn may have other fields beside its own, under any name.
    if isinstance(first.value, dict) and {"role", "text"}.isdisjoint(key.strip().lower() for key in first.value):
        if open_webui.is_chat(first.value):
            return _chats(path, records, open_webui.read_chat, ChatReader(zone, now))
        if chatgpt.is_chat(first.value):
            return _chats(path, records, chatgpt.read_chat, ChatReader(zone, now))
        problem = f"This is no export of Heartsay, ChatGPT or Open WebUI, and no turn, which needs {', '.join(FIELDS)}."
        raise bad_line(path, first.line, problem)
    history = History([])
    for line, value in records:
        try:
            history.turns.append(read_turn(value, zone, now))
        except InputError as error:
            raise bad_line(path, line, str(error)) from None
        history.lines.append(line)
    return history


def _chats(
    path: Path, records: Iterable[Record], read: Callable[[Mapping[str, Any]], Chat | None], reader: ChatReader
) -> History:
    chats = []
    for _, value in records:
        if isinstance(value, dict) and (chat := read(value)):
            chats.append(chat)
        else:
            reader.left_out[LeftOut.UNREADABLE_CHAT.value] += 1
    if len(owners := {chat.owner for chat in chats if chat.owner}) > 1:
        raise InputError(f"{path} holds the chats of {len(owners)} people: have each export their own.")
    try:
        turns = list(reader.turns(chats))
    except InputError as error:
        raise InputError(f"{path} cannot be imported. {error}") from None
    if not turns:
        counts = ", ".join(f"{reason}: {count:,}" for reason, count in reader.left_out.items())
        raise InputError(f"{path} holds no messages to import ({counts}): export the chats again.")
    return History(turns, left_out=dict(reader.left_out))
