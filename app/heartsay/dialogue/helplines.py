"""Whom to call, by country, and how the country is known. docs/safety.md gives the sources."""

import locale
import re
from dataclasses import dataclass

import phonenumbers

from heartsay.perception import Danger

DIRECTORY = "findahelpline.com"
UNKNOWN_EMERGENCY = "your local emergency number"
# Where one of these works, it reaches an ambulance as well as the police.
_GENERAL_NUMBERS = ("112", "911", "999")
_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_COUNTRY = re.compile(r"\b[a-z]{2,3}(?:-[a-z]{4})?[-_]([a-z]{2})\b", re.IGNORECASE)


@dataclass(frozen=True)
class _Line:
    name: str
    number: str


@dataclass(frozen=True)
class _Country:
    emergency: str
    crisis: _Line
    abuse: _Line | None
    children: _Line
    ambulance: str | None = None


_SAMARITANS = _Line("Samaritans", "116 123")
_COUNTRIES = {
    "US": _Country(
        "911",
        _Line("the crisis line", "988"),
        _Line("the domestic violence hotline", "1-800-799-7233"),
        _Line("Childhelp", "1-800-422-4453"),
    ),
    # Canada's abuse lines are provincial.
    "CA": _Country("911", _Line("the crisis line", "988"), None, _Line("Kids Help Phone", "1-800-668-6868")),
    "GB": _Country(
        "999", _SAMARITANS, _Line("the domestic abuse helpline", "0808 2000 247"), _Line("Childline", "0800 1111")
    ),
    "IE": _Country("112", _SAMARITANS, _Line("Women's Aid", "1800 341 900"), _Line("Childline", "1800 66 66 66")),
    "AU": _Country(
        "000",
        _Line("Lifeline", "13 11 14"),
        _Line("the family violence line", "1800 737 732"),
        _Line("Kids Helpline", "1800 55 1800"),
    ),
    "NZ": _Country(
        "111",
        _Line("the crisis line", "1737"),
        _Line("the family violence line", "0800 456 450"),
        _Line("Youthline", "0800 376 633"),
    ),
    "IN": _Country(
        "112", _Line("Tele MANAS", "14416"), _Line("the women's helpline", "181"), _Line("the child helpline", "1098")
    ),
    "SG": _Country(
        "999",
        _Line("Samaritans of Singapore", "1767"),
        _Line("the anti-violence helpline", "1800 777 0000"),
        _Line("the anti-violence helpline", "1800 777 0000"),
        ambulance="995",
    ),
}
_COUNTRIES["UK"] = _COUNTRIES["GB"]


@dataclass(frozen=True)
class Help:
    """Where to find a person for one kind of danger, in four wordings."""

    text: str
    urgent: str
    pressing: str
    """As urgent, for when that has been said."""
    reminder: str
    numbers: tuple[str, ...]
    """Each as it is written in `text`."""

    def to_json(self) -> dict[str, object]:
        return {"text": self.text, "numbers": list(self.numbers)}

    def spoken(self, sentence: str) -> str:
        """The sentence with each of these numbers as single digits, and a breath between their groups."""
        for number in self.numbers:
            groups = (" ".join(_DIGITS[int(digit)] for digit in group) for group in re.findall(r"\d+", number))
            sentence = re.sub(rf"\b{number}\b", ", ".join(groups), sentence)
        return sentence


def help_for(region: str | None, danger: Danger | None = None) -> Help:
    """With no `danger` named, it is the crisis line."""
    country = _COUNTRIES.get(region or "")
    number = _emergency_number(region, ambulance=danger in (None, Danger.MEDICAL, Danger.SELF_HARM))
    emergency, known = number or UNKNOWN_EMERGENCY, (number,) if number else ()
    if danger is Danger.MEDICAL:
        call = f"Please call {emergency} now."
        return Help(
            call,
            call,
            f"This can't wait. Please call {emergency}.",
            f"Call {emergency}, and tell them what you told me.",
            known,
        )
    line, unlisted = country.crisis if country else None, "a crisis line"
    if danger is Danger.ABUSE:
        line, unlisted = country.abuse if country else None, "a domestic abuse helpline"
    elif danger is Danger.CHILD_ABUSE:
        line, unlisted = country.children if country else None, "a children's helpline"
    reach = f"call {line.name} on {line.number}" if line else f"find {unlisted} on {DIRECTORY}"
    return Help(
        text=f"You can {reach}, day or night. If anyone is hurt or in danger now, please call {emergency}.",
        urgent=f"Please call {emergency} now. If you can't face that, {reach}.",
        pressing=f"This shouldn't wait. Please {reach} now, or call {emergency}.",
        reminder=f"At any hour, you can {reach}, or {emergency} in an emergency." if line else f"You can {reach}.",
        numbers=(*((line.number,) if line else ()), *known),
    )


def region_of_number(number: str | None) -> str | None:
    """The country of a caller's number. Without its country code, a number does not say."""
    try:
        return phonenumbers.region_code_for_number(phonenumbers.parse(number or ""))
    except phonenumbers.NumberParseException:
        return None


def region_of_locale(names: str | None) -> str | None:
    """The first country in a locale's name, or in an Accept-Language header."""
    named = (country.upper() for country in _COUNTRY.findall(names or ""))
    return next((country for country in named if country in phonenumbers.SUPPORTED_REGIONS), None)


def likeliest_region(configured: str | None, hint: str | None) -> str | None:
    """The setting; else what the caller's number or browser suggests; else the system's locale."""
    return configured or hint or region_of_locale(locale.setlocale(locale.LC_CTYPE))


def _emergency_number(region: str | None, *, ambulance: bool) -> str | None:
    if country := _COUNTRIES.get(region or ""):
        return (ambulance and country.ambulance) or country.emergency
    return next((each for each in _GENERAL_NUMBERS if region and phonenumbers.is_emergency_number(each, region)), None)
