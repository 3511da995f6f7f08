"""What may name an account: a user's name, and a telephone number however it is written."""

import re
import unicodedata

from heartsay.errors import InputError

# As for `--user`, which names the same memory.
MAX_NAME_CHARS = 256
# From an office extension up to the longest international number.
MIN_PHONE_DIGITS, MAX_PHONE_DIGITS = 3, 15


def checked_name(name: str) -> str:
    """The name without space around it. Raises `InputError` if it is empty, too long or not plain text."""
    if not (name := name.strip()):
        raise InputError("The user's name is empty: give one.")
    if len(name) > MAX_NAME_CHARS:
        raise InputError(f"The user's name is over {MAX_NAME_CHARS} characters long: use a shorter one.")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise InputError("The user's name is not plain text: write it in UTF-8, without control characters.")
    return name


def digits_of(phone: str) -> str | None:
    """A number's digits alone, or None for a caller ID such as "anonymous"."""
    # Address books copy a number with invisible direction marks and typographic dashes.
    visible = (each for each in unicodedata.normalize("NFKC", phone) if unicodedata.category(each) not in ("Cf", "Pd"))
    bare = re.sub(r"[\s()./]", "", "".join(visible).replace("(0)", ""))
    found = re.fullmatch(rf"(?:\+|00)?([0-9]{{{MIN_PHONE_DIGITS},{MAX_PHONE_DIGITS}}})", bare)
    return found[1] if found else None


def checked_phone(phone: str) -> str:
    """The number's digits alone. Raises `InputError` if it is not a telephone number."""
    if digits := digits_of(phone):
        return digits
    raise InputError(
        f"That is not a telephone number: give {MIN_PHONE_DIGITS} to {MAX_PHONE_DIGITS} digits, as in +1 555 010 0199."
    )
