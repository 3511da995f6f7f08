"""A folder of Markdown and text, cut into passages that each make sense alone."""

import html
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from heartsay.errors import ConfigError
from heartsay.text import split_sentences

SUFFIXES = (".md", ".markdown", ".txt")
# A passage is spoken whole. Most paragraphs fit one, and a part of a paragraph may lack its subject or its exception.
PASSAGE_WORDS, HEADING_WORDS = 50, 16
# Each takes about 100 ms to embed, at every start.
MOST_PASSAGES, MAX_PAGE_BYTES = 2000, 1_000_000
_MARKDOWN = MarkdownIt("commonmark").enable("table")
_FRONT_MATTER = re.compile(r"\A---\n(?:[\w-]+:.*\n(?:[ \t-].*\n)*?)+---\n")
_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?</\1>|<[^<>]*>", re.DOTALL)


@dataclass(frozen=True)
class Passage:
    """A part of a page, as it is searched, shown to the LLM and spoken."""

    source: str
    """The page's path within the folder."""
    text: str
    """The headings above it, and then its words."""


def read_folder(folder: Path) -> list[Passage]:
    """Every page under a folder, but for hidden ones. Raises `ConfigError` if one is unreadable, or none has text."""
    found: list[Passage] = []
    for file in sorted(folder.rglob("*")):
        source = file.relative_to(folder).as_posix()
        if file.suffix.lower() in SUFFIXES and not file.is_dir() and "/." not in f"/{source}":
            title = re.sub(r"[-_]+", " ", file.stem)
            found += (Passage(source, text) for text in passages_of(_text_of(file), title))
        if len(found) > MOST_PASSAGES:
            raise ConfigError(f"The documents in {folder} make over {MOST_PASSAGES:,} passages: remove some.")
    if not found:
        raise ConfigError(f"There is no text in {folder}: documents are {', '.join(SUFFIXES)} files in a folder.")
    return found


def passages_of(page: str, title: str) -> Iterator[str]:
    """Runs of whole sentences, items or rows, none of which crosses a heading. `title` is for a page without one."""
    headings, lead = {1: title}, ""
    for block in SyntaxTreeNode(_MARKDOWN.parse(_FRONT_MATTER.sub("", page))).children:
        if block.type == "heading":
            level, lead = int(block.tag[1]), ""
            headings = {above: text for above, text in headings.items() if above < level} | {level: _words(block)}
            continue
        under = " ".join(", ".join(headings.values()).split()[-HEADING_WORDS:])
        parts = [*_parts(block)]
        # A short sentence that introduces a list says what its items are, so it goes with each run of them.
        leads = block.next_sibling and block.next_sibling.type != "heading" and parts and parts[-1].endswith(":")
        next_lead = f"{parts.pop()} " if leads and len(parts[-1].split()) <= HEADING_WORDS else ""
        yield from (f"{under}: {lead}{run}" for run in _runs(parts))
        lead = next_lead if parts or not lead else lead + next_lead


def _text_of(file: Path) -> str:
    try:
        if file.stat().st_size > MAX_PAGE_BYTES:
            raise ConfigError(f"The document {file} is over {MAX_PAGE_BYTES // 1_000_000} MB: split it.")
        return file.read_text("utf-8-sig")
    except OSError as error:
        raise ConfigError(f"The document {file} cannot be read ({error.strerror}): check it.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"The document {file} is not UTF-8 text: save it as UTF-8.") from None


def _parts(block: SyntaxTreeNode) -> Iterator[str]:
    """A table's rows, with each cell named by its column; a list's items; or else sentences."""
    if block.type == "table":
        names, *rows = ([*map(_words, row.children)] for part in block.children for row in part.children)
        for row in rows:
            cells = ", ".join(f"{name} {cell}".strip() for name, cell in zip(names[1:], row[1:], strict=True) if cell)
            # The first cell says what the row is about, unless it is a bare number.
            subject = row[0] if any(map(str.isalpha, row[0])) else f"{names[0]} {row[0]}".strip()
            yield _closed(": ".join(filter(None, (subject, cells))))
    elif block.type.endswith("_list"):
        for item in block.children:
            yield from split_sentences(_closed(_words(item)))
    else:
        yield from split_sentences(_words(block))


def _closed(text: str) -> str:
    return text if text.endswith((".", "!", "?")) or not text else f"{text}."


def _words(node: SyntaxTreeNode) -> str:
    """Without markup, on one line."""

    def pieces(node: SyntaxTreeNode) -> Iterator[str]:
        if node.type in ("html_block", "html_inline"):
            yield html.unescape(_HIDDEN.sub(" ", node.content))
        elif node.type in ("text", "code_inline", "code_block", "fence"):
            yield node.content
        for child in node.children:
            yield from pieces(child)
        yield " " * (node.block or node.type.endswith("break"))

    return " ".join("".join(pieces(node)).split())


def _runs(parts: list[str]) -> list[str]:
    """As few as will fit, of about one length. A sentence is cut only if it is longer than two passages."""
    runs: list[list[str]] = []
    total = sum(len(each.split()) for each in parts)
    even = total / max(math.ceil(total / PASSAGE_WORDS), 1)
    for words in map(str.split, parts):
        if runs and len(runs[-1]) + len(words) <= min(even + len(words) / 2, PASSAGE_WORDS):
            runs[-1] += words
        else:
            runs += (words[at : at + 2 * PASSAGE_WORDS] for at in range(0, len(words), 2 * PASSAGE_WORDS))
    return [" ".join(each) for each in runs]
