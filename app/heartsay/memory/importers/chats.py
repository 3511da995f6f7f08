"""From another assistant's chats to turns. A chat is a tree, as each edit or regenerated reply starts a branch."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo
from enum import StrEnum
from typing import NamedTuple

from heartsay.errors import InputError
from heartsay.memory.checks import MAX_TEXT_CHARS, storable
from heartsay.memory.importers.times import read_time
from heartsay.memory.types import Role, Turn


class LeftOut(StrEnum):
    """What is not imported. All but the last two count messages."""

    SIDE_BRANCH = "on side branches"
    NOT_SAID = "not part of the conversation"
    SOMEONE_ELSE = "by other people"
    NO_TEXT = "without text"
    TOO_LONG = "too long"
    UNREADABLE = "unreadable"
    EMPTY_CHAT = "empty chats"
    UNREADABLE_CHAT = "unreadable chats"


class Said(NamedTuple):
    """Words that the person or the assistant addressed to the other."""

    role: Role
    text: str


class Message(NamedTuple):
    """A node of the tree. `said` is None for one that only holds others together."""

    parent: str | None
    time: object
    said: Said | LeftOut | None


@dataclass(frozen=True)
class Chat:
    """`identity` is the same in every export that holds the chat. `current` is the message last shown."""

    source: str
    identity: object
    time: object
    messages: Mapping[str, Message]
    current: str | None
    owner: str | None = None


class ChatReader:
    """Gives the turns of each chat's active branch, and counts the rest."""

    def __init__(self, zone: tzinfo, now: datetime) -> None:
        self._zone, self._now = zone, now
        self.left_out: Counter[str] = Counter()

    def turns(self, chats: Sequence[Chat]) -> Iterator[Turn]:
        times = [{id: self._time(message.time) for id, message in chat.messages.items()} for chat in chats]
        starts = [
            min(filter(None, each.values()), default=self._time(chat.time))
            for chat, each in zip(chats, times, strict=True)
        ]
        # A chat with no date at all counts as the oldest, so that it overrules nothing said since.
        oldest = min(filter(None, starts), default=None)
        for chat, each, start in zip(chats, times, starts, strict=True):
            if not any(message.said for message in chat.messages.values()):
                self.left_out[LeftOut.EMPTY_CHAT.value] += 1
            elif time := start or oldest:
                yield from self._branch(chat, each, time)
            else:
                raise InputError("None of its chats has a date: export them again.")

    def _branch(self, chat: Chat, times: Mapping[str, datetime | None], time: datetime) -> Iterator[Turn]:
        branch = _active(chat, {id: each or time for id, each in times.items()})
        self.left_out.update(
            LeftOut.SIDE_BRANCH.value for id in chat.messages.keys() - branch if chat.messages[id].said
        )
        for id in branch:
            # A reply is never earlier than what it answers, whichever clock stamped each.
            time = max(time, times[id] or time)
            said = _fit_to_store(chat.messages[id].said)
            if isinstance(said, Said):
                yield Turn(_name(chat, id), _name(chat), said.role, said.text, time)
            elif said:
                self.left_out[said.value] += 1

    def _time(self, value: object) -> datetime | None:
        with suppress(InputError):
            return read_time(value, self._zone, self._now)
        return None


def _active(chat: Chat, times: Mapping[str, datetime]) -> list[str]:
    """The ids from the root to the leaf. Only `parent` is followed, as exports may lack the links to children."""
    by_age = sorted(chat.messages, key=times.__getitem__)
    newest_child = {chat.messages[id].parent: id for id in by_age}
    current = chat.current if chat.current in chat.messages else by_age[-1]
    above: dict[str, None] = {}
    at = current
    while at is not None and at in chat.messages and at not in above:
        above[at], at = None, chat.messages[at].parent
    branch = dict.fromkeys(reversed(above))
    # The mark can lag behind the last reply.
    at = newest_child.get(current)
    while at is not None and at not in branch:
        branch[at], at = None, newest_child.get(at)
    return list(branch)


def _fit_to_store(said: Said | LeftOut | None) -> Said | LeftOut | None:
    if not isinstance(said, Said):
        return said
    if len(said.text) > MAX_TEXT_CHARS:
        return LeftOut.TOO_LONG
    return Said(said.role, text) if (text := storable(said.text).strip()) else LeftOut.NO_TEXT


def _name(chat: Chat, *message: str) -> str:
    """A message's own id is not enough, as a copied chat repeats it."""
    return f"{chat.source}-{hashlib.sha256(json.dumps([chat.identity, *message]).encode()).hexdigest()[:16]}"
