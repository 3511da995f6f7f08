"""Making tokens and PINs, and the hashes that are stored in their place."""

import hashlib
import hmac
import re
import secrets

from heartsay.errors import InputError

MIN_PIN_DIGITS, MAX_PIN_DIGITS = 4, 12
RANDOM_PIN_DIGITS = 6
# The prefix lets a secret scanner recognise a token.
TOKEN_PREFIX = "hs_"
# The hash covers the prefix, so one kind of token cannot be turned into the other.
SHARED_PREFIX = "hs_shared."
TOKEN_ID_CHARS = 8
# 32 MB and about a tenth of a second for each guess. Each hash records its own cost, so this can be raised.
SCRYPT_COST = 2**15
SCRYPT_BLOCK = 8


def random_token(*, shared: bool) -> str:
    """A new token. A `shared` one is for a front end that several people use."""
    return (SHARED_PREFIX if shared else TOKEN_PREFIX) + secrets.token_urlsafe(32)


def hash_token(token: str) -> str:
    """A token has 256 random bits, so a quick hash is enough."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def is_token(text: str) -> bool:
    """Whether it has the form of a token, unlike the placeholder of a client that must send some key."""
    return text.startswith(TOKEN_PREFIX)


def is_shared(token: str) -> bool:
    """Whether it was made for a front end that several people use."""
    return token.startswith(SHARED_PREFIX)


def token_id(token: str) -> str:
    """A name for a token that is safe to show."""
    return hash_token(token)[:TOKEN_ID_CHARS]


def is_easy_pin(pin: str) -> bool:
    """Say whether a PIN is among anyone's first guesses: a run such as 1234, or a repeat such as 1212."""
    return pin in "01234567890" * 2 or pin in "09876543210" * 2 or pin in (pin + pin)[1:-1]


def random_pin() -> str:
    """A new PIN that is not among anyone's first guesses."""
    while is_easy_pin(pin := f"{secrets.randbelow(10**RANDOM_PIN_DIGITS):0{RANDOM_PIN_DIGITS}}"):
        pass
    return pin


def hash_pin(pin: str) -> str:
    """A salted scrypt hash for `pin_matches`. Raises `InputError` unless the PIN is 4 to 12 digits."""
    if not re.fullmatch(f"[0-9]{{{MIN_PIN_DIGITS},{MAX_PIN_DIGITS}}}", pin):
        raise InputError(f"That is not a PIN: give {MIN_PIN_DIGITS} to {MAX_PIN_DIGITS} digits and nothing else.")
    salt = secrets.token_bytes(16)
    return f"scrypt:{SCRYPT_COST}:{salt.hex()}:{_stretched(pin, salt, SCRYPT_COST)}"


def pin_matches(pin: str, stored: str | None) -> bool:
    """With no hash to match this takes just as long, so that the delay does not show who has an account."""
    _, cost, salt, expected = (stored or f"scrypt:{SCRYPT_COST}:00:").split(":")
    return hmac.compare_digest(_stretched(pin, bytes.fromhex(salt), int(cost)), expected)


def _stretched(pin: str, salt: bytes, cost: int) -> str:
    room = 2 * 128 * SCRYPT_BLOCK * cost
    return hashlib.scrypt(pin.encode(errors="replace"), salt=salt, n=cost, r=SCRYPT_BLOCK, p=1, maxmem=room).hex()
