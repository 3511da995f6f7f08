"""The language model behind the replies. `embedded` and `endpoint` each implement `LanguageModel`."""

from heartsay.llm.interface import Cancel, Chat, LanguageModel, Message, Request
from heartsay.llm.tools import Tool, ToolCall, ToolOffer

__all__ = ["Cancel", "Chat", "LanguageModel", "Message", "Request", "Tool", "ToolCall", "ToolOffer"]
