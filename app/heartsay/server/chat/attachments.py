"""Telling a person's own words from the files, web pages and instructions that a front end wraps them in."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_NAMES = "context|sources?|documents?|files?|attachments?|attached_files|search_results?"
_OPENING = re.compile(rf"<({_NAMES})(?:\s[^<>]{{0,2000}})?(?<!/)>")
_TAG = re.compile(r"<[^<>]{1,2000}>")
_QUERY = ("<user_query>", "</user_query>")
# Open WebUI adds this section after the words, to offer a tool.
_TOOL_OFFER = re.compile(r"^#{2,4} [^\n]{1,80}\n[^<]{0,200}<code_interpreter\b", re.MULTILINE)


@dataclass(frozen=True)
class Unwrapped:
    """A message, taken apart."""

    words: str
    """What the person wrote."""
    attached: str
    """The text of their files and search results."""
    frame: str
    """All but that text: the words, and any instructions around them."""


def unwrap(parts: Sequence[str]) -> Unwrapped:
    """Take a message's text parts apart. Open WebUI repeats what is attached in each of them."""
    found = [_unwrap(part) for part in parts]
    return Unwrapped(
        words="\n".join(each.words for each in found if each.words),
        attached=" ".join(dict.fromkeys(each.attached for each in found if each.attached)),
        frame="\n".join(each.frame for each in found).strip(),
    )


def _unwrap(text: str) -> Unwrapped:
    outside, inside = _split(text)
    # Retrieved text comes in a template, whose instructions stand before it. If it ends the message, a question does.
    templated = any("<source" in each for each in inside) and (len(inside) > 1 or outside[-1].strip())
    words = "\n".join(filter(None, map(str.strip, outside[1:] if templated else outside)))
    if inside and all(tag in words for tag in _QUERY):
        words = words.partition(_QUERY[0])[2].partition(_QUERY[1])[0]
    if offer := _TOOL_OFFER.search(words):
        words = words[: offer.start()]
    return Unwrapped(words.strip(), " ".join(_TAG.sub(" ", " ".join(inside)).split()), "\n".join(outside))


def _split(text: str) -> tuple[list[str], list[str]]:
    """What is outside the elements, and the elements. Each runs to its last closing tag, as a file may hold others."""
    openings = list(_OPENING.finditer(text))
    ends = {name: text.rfind(f"</{name}>") for name in {each[1] for each in openings}}
    spans = [(each.start(), ends[each[1]] + len(f"</{each[1]}>")) for each in openings if ends[each[1]] > each.start()]
    # A tag in the middle of a line is being talked about, as a template does when it asks for citations.
    blocks = [(start, end) for start, end in spans if not start or text[start - 1] == "\n"]
    outside, inside, done = [], [], 0
    for start, end in blocks or [(start, end) for start, end in spans if text.startswith("\n", end)]:
        if start >= done:
            outside.append(text[done:start])
            inside.append(text[start:end])
            done = end
    return [*outside, text[done:]], inside
