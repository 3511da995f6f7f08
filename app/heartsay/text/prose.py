"""Typed or transcribed text, made ready to read."""

import re
import unicodedata

_TYPOGRAPHY = str.maketrans({"‘": "'", "’": "'", "ʼ": "'", "“": '"', "”": '"'})
_LINK = re.compile(r"\[([^\[\]]{1,200})\]\([^()\s]{1,500}\)")
_TAG = re.compile(r"</?(?:b|i|u|em|strong|p|br|code)\s?/?>", re.IGNORECASE)
_LINE_MARK = re.compile(r"^[ \t]*(?:#{1,6}|>+|[-+•])[ \t]+", re.MULTILINE)
# Asterisks between letters mask a word ("k*ll"), and underscores between them join one: both stay.
_EMPHASIS = re.compile(r"(?<![\w*])[*_]+|(?<![*_])[*_]++(?!\w)|`+|~~")
# Zero-width marks, control characters, and the lone surrogates that undecodable input leaves.
_INVISIBLE = re.compile("[\\x00-\\x08\\x0e-\\x1f\\x7f\u200b\u2060\ufeff\u00ad\ud800-\udfff]")
# A title's full stop ends no sentence.
_SENTENCE_END = re.compile(r"(?<=[.!?…])(?<!\b[DM]r\.)(?<!\bMs\.)(?<!\bMrs\.)(?<!\bSt\.)\s+|(?<=[.!?][\"'”’)])\s+|\n+")


def plain(text: str) -> str:
    """The words without markup, which says nothing about feeling, on one line."""
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).translate(_TYPOGRAPHY)
    text = _LINE_MARK.sub("", _TAG.sub(" ", _LINK.sub(r"\1", text)))
    return " ".join(_EMPHASIS.sub("", text).split())


def has_words(text: str) -> bool:
    """Whether there is a letter or a pictograph to read."""
    return any(char.isalpha() or unicodedata.category(char) == "So" for char in text)


def split_sentences(text: str) -> list[str]:
    """The sentences and lines of a text, each exactly as written."""
    return [part for part in map(str.strip, _SENTENCE_END.split(text)) if part]


def sentences(text: str, *, max_words: int) -> list[str]:
    """Each sentence as plain text. A longer one, such as an unpunctuated turn, becomes overlapping runs."""
    found: list[str] = []
    for line in text.splitlines():
        for sentence in split_sentences(plain(line)):
            words = sentence.split()
            step = max(max_words // 2, 1)
            starts = range(0, max(len(words) - max_words, 0) + step, step)
            found += [" ".join(words[start : start + max_words]) for start in starts]
    return [each for each in found if has_words(each)]


def passages(text: str, *, max_words: int) -> list[str]:
    """The text as plain passages of whole sentences, so that the encoder's length limit drops nothing."""
    whole = plain(text)
    if len(whole.split()) <= max_words:
        return [whole] if has_words(whole) else []
    found: list[str] = []
    for sentence in sentences(text, max_words=max_words):
        if found and len(found[-1].split()) + len(sentence.split()) <= max_words:
            found[-1] += " " + sentence
        else:
            found.append(sentence)
    return found
