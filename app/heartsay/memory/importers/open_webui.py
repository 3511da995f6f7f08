"""A chat in Open WebUI's export: https://docs.openwebui.com/reference/chat-export-format."""

import re
from collections.abc import Mapping
from typing import Any

from heartsay.memory.importers.chats import Chat, LeftOut, Message, Said

# A reply holds its reasoning and its tool calls in these.
_WORKINGS = re.compile(r'<details type=".*?(?:</details>|\Z)', re.DOTALL)


def is_chat(record: Mapping[str, Any]) -> bool:
    """The older format has no `chat` around the `history`."""
    return isinstance(record.get("chat", record.get("history")), dict)


def read_chat(record: Mapping[str, Any]) -> Chat | None:
    """None if the record is not shaped as a chat."""
    if not is_chat(record):
        return None
    chat = record.get("chat", record)
    match chat:
        case {"history": {"messages": dict(nodes)} as history} if nodes:
            current = history.get("currentId")
        case {"messages": [_, *_]}:  # a list alone is another program's format
            return None
        case _:
            nodes, current = {}, None
    owner = user if isinstance(user := record.get("user_id"), str) else None
    time = record.get("created_at") or chat.get("timestamp") or record.get("updated_at")
    return Chat(
        source="openwebui",
        identity=record.get("id") or [time, chat.get("title"), *list(nodes)[:1]],
        time=time,
        messages={id: _message(node, record, owner) for id, node in nodes.items()},
        current=current if isinstance(current, str) else None,
        owner=owner,
    )


def _message(node: object, record: Mapping[str, Any], owner: str | None) -> Message:
    if not isinstance(node, dict):
        return Message(None, None, LeftOut.UNREADABLE)
    parent = node.get("parentId")
    # In an internal chat, the "user" may be a program.
    internal = isinstance(meta := record.get("meta"), dict) and meta.get("internal") is True
    said = LeftOut.NOT_SAID if internal else _said(node, owner)
    return Message(parent if isinstance(parent, str) else None, node.get("timestamp"), said)


def _said(node: Mapping[str, Any], owner: str | None) -> Said | LeftOut:
    match node:
        case {"role": "user", "user_id": str(author)} if owner and author != owner:
            return LeftOut.SOMEONE_ELSE
        case {"role": "user", "content": str() | list() as content}:
            return Said("user", _words(content))
        case {"role": "assistant"}:
            return Said("assistant", _WORKINGS.sub("", _words(node.get("content") or node.get("output"))))
        case {"role": str(role)} if role != "user":
            return LeftOut.NOT_SAID
        case _:
            return LeftOut.UNREADABLE


def _words(content: object) -> str:
    """A string, or the text among the parts and output items of OpenAI's API."""
    match content:
        case str(text) | {"type": "text" | "output_text", "text": str(text)}:
            return text
        case list(parts) | {"type": "message", "content": list(parts)}:
            return "\n".join(filter(None, (_words(part) for part in parts if not isinstance(part, list))))
        case _:
            return ""
