"""The language model behind the replies. `embedded` and `endpoint` each implement `LanguageModel`."""

from heartsay.llm.interface import FIRST_ROW, Cancel, Chat, LanguageModel, Message, Request

__all__ = ["FIRST_ROW", "Cancel", "Chat", "LanguageModel", "Message", "Request"]
