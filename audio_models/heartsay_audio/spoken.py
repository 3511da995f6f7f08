"""Written text as it should be said."""

import re
import unicodedata
from collections.abc import Callable

from num2words import num2words

_ABBREVIATIONS = {
    "mr": "mister",
    "mrs": "missus",
    "ms": "miz",
    "dr": "doctor",
    "prof": "professor",
    "vs": "versus",
    "etc": "et cetera",
    "e.g": "for example",
    "i.e": "that is",
}
_CURRENCIES = {"$": ("dollar", "cent"), "£": ("pound", "pence"), "€": ("euro", "cent")}
_UNITS = {"km": "kilometre", "kg": "kilogram", "cm": "centimetre", "mg": "milligram", "ml": "millilitre"}
_NUMBER = r"\d{1,3}(?:,\d{3}){1,4}|\d{1,12}"
_TELEPHONE = r"0\d{2,}(?:(?:[ -]|, )\d{2,})+|\d{3}(?:[ -]|, )\d{3}(?:[ -]|, )\d{4}|0\d{5,}|\d{9,}(?<!0000)"
_KEPT_SYMBOLS = ".,;:!?'\"-%&+=/°"


def _words(number: int | str, to: str = "cardinal") -> str:
    return str(num2words(number, to=to)).replace(",", "")


def _counted(count: int, unit: str) -> str:
    return f"{_words(count)} {unit}{'' if count == 1 or unit == 'pence' else 's'}"


def _money(found: re.Match[str]) -> str:
    whole, small = _CURRENCIES[found[1]]
    amount = found[2].replace(",", "")
    if found[4]:
        return f"{amount}{'.' + found[3] if found[3] else ''}{found[4]} {whole}s"
    cents = int(found[3].ljust(2, "0")) if found[3] else 0
    return _counted(int(amount), whole) + (f" and {_counted(cents, small)}" if cents else "")


def _clock(found: re.Match[str]) -> str:
    hour, minute = _words(int(found[1])), int(found[2])
    if not minute:
        return hour if found[3] else f"{hour} o'clock"
    return f"{hour} {'oh ' if minute < 10 else ''}{_words(minute)}"


def _digits(found: re.Match[str]) -> str:
    """Say a telephone number digit by digit, with a pause between its groups."""
    return ", ".join(" ".join(_words(int(digit)) for digit in group) for group in re.findall(r"\d+", found[0]))


_RULES: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"(?i)\b(mrs?|ms|dr|prof|vs|e\.g|i\.e)\b\.?(?=[\s,])", lambda found: _ABBREVIATIONS[found[1].lower()]),
    (r"\betc\b", _ABBREVIATIONS["etc"]),
    (rf"([$£€])({_NUMBER})(?:\.(\d\d?))?\b( (?:thousand|million|billion))?", _money),
    (r"(?<=\b[Cc]all |\b[Tt]ext |\b[Dd]ial )\d{3,}(?:[ -]\d{2,})*|\b\d+(?:-\d{3,}){2,}", _digits),
    (rf"(?<![\d.,:-])\b(?:{_TELEPHONE})\b", _digits),
    (r"\b24/7\b", "twenty-four seven"),
    (r"\b([01]?\d|2[0-3]):([0-5]\d)\b(?=( ?[ap]\.?m\b)?)", _clock),
    (r"\b(\d+(?:\.\d+)?) ?(km|kg|cm|mg|ml)\b", lambda f: f"{f[1]} {_UNITS[f[2]]}{'s' * (f[1] != '1')}"),
    (r"(?<![\d,.])\b(1[1-9]\d\d|20\d\d)\b(?![,.]\d)", lambda found: _words(int(found[1]), "year")),
    (r"(?<=\w)\.(com|org|net)\b", r" dot \1"),
    (r"\s*[—–]\s*|\s+-\s+", ", "),
]


def spoken_form(text: str) -> str:
    """Spell out what the phonemiser would misread, and drop what is not speech.

    Brackets go too, since Piper would take `[[...]]` for phonemes.
    """
    text = unicodedata.normalize("NFKC", text).replace("’", "'")
    for pattern, replacement in _RULES:
        text = re.sub(pattern, replacement, text)
    kept = (each if each.isalnum() or each in _KEPT_SYMBOLS else " " for each in text)
    return " ".join("".join(kept).split())
