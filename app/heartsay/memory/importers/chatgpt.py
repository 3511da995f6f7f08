"""A chat in ChatGPT's `conversations.json`. OpenAI publishes no schema, so only what is needed is required."""

from collections.abc import Mapping
from typing import Any

from heartsay.memory.importers.chats import Chat, LeftOut, Message, Said

# The others are reasoning, code for a tool, quoted pages, and custom instructions.
SPOKEN = ("text", "multimodal_text")


def is_chat(record: Mapping[str, Any]) -> bool:
    """An empty chat may have no `mapping`."""
    return "mapping" in record or "current_node" in record or {"title", "create_time"} <= record.keys()


def read_chat(record: Mapping[str, Any]) -> Chat | None:
    """None if the record is not shaped as a chat."""
    nodes = record.get("mapping") or {}
    if not is_chat(record) or not isinstance(nodes, dict):
        return None
    current = record.get("current_node")
    return Chat(
        source="chatgpt",
        identity=record.get("conversation_id") or record.get("id") or [record.get("create_time"), *list(nodes)[:2]],
        time=record.get("create_time") or record.get("update_time"),
        messages={id: _message(node) for id, node in nodes.items()},
        current=current if isinstance(current, str) else None,
    )


def _message(node: object) -> Message:
    if not isinstance(node, dict):
        return Message(None, None, LeftOut.UNREADABLE)
    parent, message = node.get("parent"), node.get("message")
    time = message.get("create_time") if isinstance(message, dict) else None
    return Message(parent if isinstance(parent, str) else None, time, _said(message))


def _said(message: object) -> Said | LeftOut | None:
    match message:
        case None:
            return None
        case {"metadata": {"is_visually_hidden_from_conversation": True} | {"is_user_system_message": True}}:
            return LeftOut.NOT_SAID
        case {"recipient": str(recipient)} if recipient != "all":
            return LeftOut.NOT_SAID
        case {"content": {"content_type": str(kind)}} if kind not in SPOKEN:
            return LeftOut.NOT_SAID
        case {"author": {"role": "user" | "assistant" as role}, "content": {"parts": list(parts)}}:
            return Said("user" if role == "user" else "assistant", "\n".join(filter(None, map(_words, parts))))
        case {"author": {"role": str(role)}} if role not in ("user", "assistant"):
            return LeftOut.NOT_SAID
        case _:
            return LeftOut.UNREADABLE


def _words(part: object) -> str:
    """Typed text, or what was said in a voice chat. The other parts point to pictures and recordings."""
    match part:
        case str(text) | {"content_type": "audio_transcription", "text": str(text)}:
            return text
        case _:
            return ""
