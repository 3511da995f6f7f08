"""What chat front ends ask for on their own account: a title, tags, suggestions, a choice of tools.

These quote the chat, so storing one would store it again. Most are known by their form. Titles and JSON are answered in
code, at once, which keeps the LLM free for the person's next turn and its unguarded words off their screen.
"""

import json
import re
from collections.abc import Sequence

from heartsay.server.chat.schema import ResponseFormat
from heartsay.text import sentences

TITLE_WORDS = 6
UNTITLED = "Conversation"
# An instruction comes at the start or the end of a prompt, around the chat that it quotes.
EDGE_CHARS = 600
# A system message that mentions titles later than this is about something else.
SYSTEM_CHARS = 200

_CHAT = r"(?:this|the|our)(?: following| above| previous)? (?:conversation|chat|dialog(?:ue)?|thread)(?! (?:i|we)\b)"
_ORDER = r"(?:^|[.:,] *)(?:please |now |your (?:task|job) is to |you (?:need to |must |should |will )?)?"
_MAKE = r"(?:generate|create|provide|write|give|suggest|make|produce|come up with)\b"
_TITLE = re.compile(
    rf"{_ORDER}(?:{_MAKE}[^.\n]{{0,80}}\b(?:titles?\b[^.\n]{{0,60}}{_CHAT}|(?:chat|conversation) title|"
    rf"title with an emoji)|give {_CHAT} a (?:\w+ )?(?:name|title)|"
    rf"summari[sz]e {_CHAT}[^.\n]{{0,60}}\b(?:title|\d+ words or (?:less|fewer)))",
    re.IGNORECASE | re.MULTILINE,
)
_TAGS = re.compile(rf"{_ORDER}{_MAKE}[^.\n]{{0,40}}\btags\b[^.\n]{{0,60}}{_CHAT}", re.IGNORECASE | re.MULTILINE)
_SUMMARY = re.compile(r"summari[sz]e the discussion briefly\b.{0,60}\bto use as a prompt", re.IGNORECASE)
_QUOTED_USER = re.compile(r'^\W{0,4}(?:user|human)\W{0,3}:\s{0,3}"{0,3}(\S.*)', re.IGNORECASE | re.MULTILINE)
_QUOTED_REPLY = re.compile(r"^\W{0,4}(?:assistant|ai)\W{0,3}:", re.IGNORECASE | re.MULTILINE)
_TASK = re.compile(r"^#+ Task:$|(?:^|\. )your task is to\b", re.IGNORECASE | re.MULTILINE)
# A line that a template fills in: a label with its value, or an element.
_FIELD = re.compile(r"^(?:[A-Z][\w ]{1,30}:\s|<\w+>)", re.MULTILINE)
_KEY = re.compile(r'\{\s*"(\w+)"\s*:\s*(\[?)')
_ONLY_JSON = re.compile(r"\b(?:only|strictly|exclusively)\b[^.\n]{0,30}\bJSON\b", re.IGNORECASE)
_EMPTY: dict[str, object] = {"array": [], "object": {}, "boolean": False, "integer": 0, "number": 0}


def is_template(text: str, system: str) -> bool:
    """Whether a program filled in this message.

    It quotes a chat, or sets a task above a filled-in field, or is such a field under an order to answer in JSON.
    """
    if _QUOTED_USER.search(text) and (_QUOTED_REPLY.search(text) or _asks_title(text) or _shown_key(text)):
        return True
    if (task := _TASK.search(text[:EDGE_CHARS])) and _FIELD.search(text, task.end()):
        return True
    return bool(_FIELD.match(text) and _ONLY_JSON.search(system) and _shown_key(system))


def background_reply(
    text: str,
    system: str,
    earlier: Sequence[tuple[str, str]],
    wanted: ResponseFormat | None = None,
    *,
    template: bool = False,
) -> str | None:
    """The answer, if this is a front end's request for a title, tags, a summary or JSON."""
    asks_title, asks_tags = _asks_title(text), bool(_TAGS.search(_edges(text)))
    titled = asks_title or bool(_TITLE.search(system[:SYSTEM_CHARS]))
    title = _title(text or system, earlier, own_words="" if template or asks_title else text)
    as_json = wanted is not None and wanted.type.startswith("json")
    if as_json or template or titled or asks_tags:
        fields = _schema_fields(wanted) or _shown_key(f"{system}\n{text}") or ({"title": "string"} if as_json else {})
        # The prompt for a picture is the person's own request.
        known = {"title": title, "tags": ["General"], "prompt": "".join(_QUOTED_USER.findall(text)[-1:])}
        if fields:
            return json.dumps({key: known.get(key, _EMPTY.get(kind, "")) for key, kind in fields.items()})
    if titled or asks_tags:
        return title if titled else "General"
    return "" if _SUMMARY.match(text) else None


def _edges(text: str) -> str:
    return f"{text[:EDGE_CHARS]}\n{text[-EDGE_CHARS:]}"


def _asks_title(text: str) -> bool:
    return bool(_TITLE.search(_edges(text)))


def _shown_key(prompt: str) -> dict[str, str]:
    """The first key of the JSON that a prompt shows as its example, with its type."""
    found = _KEY.search(prompt) if "json" in prompt.lower() else None
    return {found[1]: "array" if found[2] else "string"} if found else {}


def _schema_fields(wanted: ResponseFormat | None) -> dict[str, str]:
    match wanted and wanted.json_schema:
        case {"schema": {"properties": dict(fields)}}:
            return {key: str(each.get("type")) for key, each in fields.items() if isinstance(each, dict)}
    return {}


def _title(text: str, earlier: Sequence[tuple[str, str]], own_words: str) -> str:
    """The first words that the person said."""
    quoted = _QUOTED_USER.search(text)
    opening = next((said for role, said in earlier if role == "user"), quoted[1] if quoted else own_words)
    words: list[str] = []
    for sentence in sentences(opening[:EDGE_CHARS], max_words=EDGE_CHARS):
        words += re.findall(r"\w[\w'-]*", sentence)
        if words and len(words[-1]) > len("Hi"):  # a greeting alone is no title
            break
    return " ".join(words[:TITLE_WORDS]) or UNTITLED
