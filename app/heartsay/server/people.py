"""Whose words a chat request holds, when one front end speaks for several people."""

import base64
import json
import logging
import re
from functools import cache
from urllib.parse import quote

from starlette.datastructures import Headers

from heartsay.server.access import Visitor
from heartsay.server.openai_models import ChatRequest

logger = logging.getLogger(__name__)

# Open WebUI sends one of these with ENABLE_FORWARD_USER_INFO_HEADERS: the second if it is given a secret to sign with.
FORWARDED_ID, FORWARDED_JWT = "x-openwebui-user-id", "x-openwebui-user-jwt"
HOUSEHOLD = "home-assistant"
# Without those headers, Open WebUI's only mark is that of its HTTP library.
_OPEN_WEBUI_AGENT = re.compile(r"Python/\S+ aiohttp/\S+")
_ULID = re.compile(r"[0-7][0-9A-HJKMNP-TV-Z]{25}")


def speaker(visitor: Visitor, default_user: str, headers: Headers, chat: ChatRequest) -> str | None:
    """The user whose memory a chat uses, or None if it could be any of several people's."""
    named = HOUSEHOLD if _names_a_conversation(chat, headers) else chat.user
    if FORWARDED_ID in headers or FORWARDED_JWT in headers:
        return _person(visitor.user or default_user, headers.get(FORWARDED_ID) or _subject(headers))
    if visitor.user:
        # Front ends put ids of their own in `user`, so with one person's token it is ignored and not refused.
        return _person(visitor.user, named) if visitor.shared else visitor.user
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
