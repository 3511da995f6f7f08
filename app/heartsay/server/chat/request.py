"""Reading a chat request: whose it is, and whether it is a person's turn or a front end's background prompt."""

import base64
import json
import logging
import re
from dataclasses import dataclass
from functools import cache
from urllib.parse import quote

from starlette.datastructures import Headers

from heartsay.dialogue import Steering, ToolResult
from heartsay.llm import ToolCall
from heartsay.memory.checks import storable
from heartsay.server.auth import Identity
from heartsay.server.chat.attachments import unwrap
from heartsay.server.chat.background_prompts import background_reply, is_template
from heartsay.server.chat.repeats import ChatTurn
from heartsay.server.chat.schema import SYSTEM_ROLES, ChatMessage, ChatRequest, ChosenTool
from heartsay.server.errors import Refusal
from heartsay.server.state import ServerState
from heartsay.server.tools import offer_of
from heartsay.vocabulary import Risk

logger = logging.getLogger(__name__)

GO_ON = "Please go on."
# Open WebUI sends one of these with ENABLE_FORWARD_USER_INFO_HEADERS: the second if it is given a secret to sign with.
FORWARDED_ID, FORWARDED_JWT = "x-openwebui-user-id", "x-openwebui-user-jwt"
HOUSEHOLD = "home-assistant"
# Without those headers, Open WebUI's only mark is that of its HTTP library.
_OPEN_WEBUI_AGENT = re.compile(r"Python/\S+ aiohttp/\S+")
_ULID = re.compile(r"[0-7][0-9A-HJKMNP-TV-Z]{25}")


@dataclass(frozen=True)
class ParsedRequest:
    """A chat request's turn, and how to answer it."""

    asked: ChatTurn
    own: bool = False
    """Whether a person wrote it. Nothing else is stored, or answered from memory."""
    answer: str | None = None
    """The answer, if it needs no LLM."""
    continues: bool = False
    """Whether the client will add the reply to the last one."""


def read_request(chat: ChatRequest, state: ServerState) -> ParsedRequest:
    """Find the turn in a request. It may run the text model, so it is for a thread.

    Raises a `Refusal` if there is no message of the user's to answer, or it is not text, or it is too long.
    """
    # Some clients end with an empty reply, for the server to fill.
    messages, results = _split_results(chat.messages)
    # Some front ends put what is attached into the system message, where it would pass for an instruction.
    told = unwrap([storable(chat.system)])
    steering = _steering(chat, told.words, results)
    said = [each for each in messages if each.role not in SYSTEM_ROLES and (each.text or each.role != "assistant")]
    last = said.pop() if said and said[-1].role == "user" else None
    most, system = state.settings.max_text_chars, storable(chat.system)
    earlier = [
        (each.role, storable((unwrap(each.parts).words if each.role == "user" else each.text)[:most]))
        for each in said
        if each.role in ("user", "assistant")
    ]
    message = unwrap([storable(part) for part in last.parts] if last else [])
    asked = ChatTurn(message.words, earlier, attached=message.attached or told.attached, steering=steering)
    # A chat that ends with an order from the system, and no new message, is the front end's.
    order = "" if last or not said or chat.messages[-1].role not in SYSTEM_ROLES else chat.messages[-1].text
    filled_in = is_template(message.frame, system)
    # In the middle of a chat, it is more likely something that the person has pasted.
    template = filled_in and not earlier
    answer = background_reply(message.frame, system, earlier, chat.response_format, template=template)
    # Someone in danger gets a real reply, whatever else their message asks for.
    if answer is not None and (
        filled_in or state.runtime.perceiver.text.read(asked.text[:most]).risk.level is not Risk.CRISIS
    ):
        return ParsedRequest(asked, answer=answer)
    if order:
        return ParsedRequest(asked, answer="")
    if not last:
        if asked.opens_chat or said[-1].role != "assistant":
            raise Refusal(400, "no_user_message", "The last message must be the user's: add one.", param="messages")
        return ParsedRequest(ChatTurn(GO_ON, earlier, steering=steering), continues=True)
    if isinstance(last.content, list) and any(part.type != "text" for part in last.content):
        raise Refusal(400, "not_text", "Heartsay reads only text here: leave out images and files.", param="messages")
    if last.text and not asked.text:
        raise Refusal(400, "invalid_input", "The message is only an attachment: say something too.", param="messages")
    state.check_length(asked.text)
    return ParsedRequest(asked, own=not template)


def _split_results(messages: list[ChatMessage]) -> tuple[list[ChatMessage], tuple[ToolResult, ...]]:
    """If the chat ends with tools' results: the chat up to the user's message that they are for, and the results."""
    roles = [each.role for each in messages]
    if "user" not in roles or [role for role in roles if role not in SYSTEM_ROLES][-1] != "tool":
        return messages, ()
    after = len(roles) - roles[::-1].index("user")
    calls: dict[str | None, ToolCall] = {}
    results = []
    for message in messages[after:]:
        for each in message.tool_calls or ():
            calls[each.id] = ToolCall(storable(each.function.name), storable(each.function.arguments))
        if message.role == "tool":
            if message.tool_call_id not in calls:
                cause = "A tool message answers no call since the user's last message: check its tool_call_id."
                raise Refusal(400, "invalid_input", cause, param="messages")
            results.append(ToolResult(calls[message.tool_call_id], storable(message.text)))
    return messages[:after], tuple(results)


def _steering(chat: ChatRequest, notes: str, results: tuple[ToolResult, ...]) -> Steering:
    choice = chat.tool_choice.function if isinstance(chat.tool_choice, ChosenTool) else chat.tool_choice
    return Steering(
        temperature=chat.temperature,
        max_tokens=chat.max_completion_tokens or chat.max_tokens,
        stop=tuple(filter(None, [chat.stop] if isinstance(chat.stop, str) else chat.stop or ())),
        offer=offer_of([each.function for each in chat.tools or ()], choice, chat.parallel_tool_calls),
        notes=notes,
        results=results,
    )


def user_of(identity: Identity, default_user: str, headers: Headers, chat: ChatRequest) -> str | None:
    """The user whose memory a chat uses, or None if it could be any of several people's."""
    named = HOUSEHOLD if _names_a_conversation(chat, headers) else chat.user
    if FORWARDED_ID in headers or FORWARDED_JWT in headers:
        return _person(identity.user or default_user, headers.get(FORWARDED_ID) or _subject(headers))
    if identity.user:
        # Front ends put ids of their own in `user`, so with one person's token it is ignored and not refused.
        return _person(identity.user, named) if identity.shared else identity.user
    if not named and _OPEN_WEBUI_AGENT.fullmatch(headers.get("user-agent", "")):
        _explain_once()
        return None
    return named or default_user


def _person(key_holder: str, person: str | None) -> str | None:
    """A front end's people are kept under its key's user, so that it cannot name its way into another memory."""
    if not person:
        _explain_once()
        return None
    return f"{key_holder}/people/{quote(person, safe='@', errors='replace')}"


def _subject(headers: Headers) -> str | None:
    """The signature is not checked: the sender's key is what is trusted, as with the plain header."""
    try:
        subject = json.loads(base64.urlsafe_b64decode(headers[FORWARDED_JWT].split(".")[1] + "=="))["sub"]
    except (LookupError, ValueError, TypeError, RecursionError):
        return None
    return subject if isinstance(subject, str) else None


def _names_a_conversation(chat: ChatRequest, headers: Headers) -> bool:
    """Home Assistant's `user` is a ULID that lasts five idle minutes. Another program's ULID may be a person."""
    if not _ULID.fullmatch(chat.user or ""):
        return False
    return any("Home Assistant" in each for each in (headers.get("x-title", ""), chat.system))


@cache
def _explain_once() -> None:
    logger.warning(
        "A front end did not say who is chatting, so nothing is remembered of such chats. In Open WebUI, set "
        "ENABLE_FORWARD_USER_INFO_HEADERS=true. In a program, send `user` or one person's token."
    )
