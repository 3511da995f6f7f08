"""Who may connect: users, their tokens for the server, and their PINs for the telephone."""

from heartsay.accounts.accounts import Account, Accounts
from heartsay.accounts.secrets import (
    MAX_PIN_DIGITS,
    MIN_PIN_DIGITS,
    is_easy_pin,
    is_shared,
    is_token,
    random_pin,
    token_id,
)

__all__ = [
    "MAX_PIN_DIGITS",
    "MIN_PIN_DIGITS",
    "Account",
    "Accounts",
    "is_easy_pin",
    "is_shared",
    "is_token",
    "random_pin",
    "token_id",
]
