"""What may be stored: the limits on names, texts and times."""

from datetime import UTC, datetime, tzinfo

from heartsay.errors import InputError

# Room for any e-mail address, telephone number or UUID.
MAX_NAME_CHARS = 1_000
# Over an hour of speech: a longer turn is a mistake.
MAX_TEXT_CHARS = 100_000
# Outside these years a time is a mistake, such as a number in the wrong unit.
YEARS = range(1900, 2200)


def checked_name(what: str, name: str) -> str:
    """An id exactly as given. One that cannot be stored is refused, as mending it could merge two."""
    if not name.strip():
        raise InputError(f"The {what} is empty: give it a name.")
    if len(name) > MAX_NAME_CHARS:
        raise InputError(f"The {what} is over {MAX_NAME_CHARS} characters long: use a shorter one.")
    if storable(name) != name:
        raise InputError(f"The {what} is not valid text: write it in UTF-8, without null characters.")
    return name


def checked_text(text: str) -> str:
    """A turn's text, fit to store."""
    if len(text) > MAX_TEXT_CHARS:
        raise InputError(f"The text is over {MAX_TEXT_CHARS} characters long: split it into several turns.")
    if not (text := storable(text).strip()):
        raise InputError("The text is empty: leave that turn out.")
    return text


def checked_time(time: datetime, zone: tzinfo) -> datetime:
    """The instant in UTC. A time without a zone is read in the user's."""
    if time.year not in YEARS:
        raise InputError(f"The time is in the year {time.year}: give one from {YEARS[0]} to {YEARS[-1]}.")
    return (time if time.tzinfo else time.replace(tzinfo=zone)).astimezone(UTC)


def storable(text: str) -> str:
    """Text without the lone surrogates and nulls that tokenizers and databases refuse."""
    return text.encode(errors="replace").decode().replace("\0", " ")
