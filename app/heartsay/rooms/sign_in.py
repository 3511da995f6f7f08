"""A telephone caller's keys, and what is said to them. A caller ID only says whose PIN to try."""

import re
from dataclasses import dataclass

from heartsay.accounts import MIN_PIN_DIGITS, Accounts

# An account's own lockout stops guessing at one PIN. This stops one call from trying many accounts.
TRIES_PER_CALL = 3
# Above the longest telephone number, a star and the longest PIN.
MAX_KEYS = 40
# Keys that stop for this long are taken as ended, for a caller who leaves out the hash.
KEY_PAUSE_SECONDS = 8.0

# None of these depends on whether a number has an account, or on whether that account is locked.
WELCOME = "Hello, I'm Heartsay, an AI companion. You're a guest, so I'll remember nothing."
ASK_PIN = "To sign in, key in your PIN, then hash. Or just talk."
ASK_NUMBER = "To sign in, key in your account number, star, your PIN, then hash. Or just talk."
SIGNED_IN = "Thank you. You're signed in to Heartsay, your AI companion. I'm listening."
REFUSED = "That didn't work. Try again, or key in your account number, star, your PIN, then hash."
NO_MORE_TRIES = "I can't sign you in on this call, but we can still talk."
NOT_PRIVATE = "Others on this call could see your keys, so please don't key in your PIN here."


@dataclass(frozen=True)
class Outcome:
    """What to say to the caller, and the user if they are now signed in."""

    say: str
    user: str | None = None


class SignIn:
    """One call's entry of `PIN #` or `ACCOUNT * PIN #`, with `TRIES_PER_CALL` tries."""

    def __init__(self, accounts: Accounts, caller_id: str | None) -> None:
        self._accounts = accounts
        self._caller_id = caller_id if re.search("[0-9]", caller_id or "") else None
        self._keys = ""
        self._tries = 0

    @property
    def prompt(self) -> str:
        """The instructions for this caller."""
        return ASK_PIN if self._caller_id else ASK_NUMBER

    @property
    def begun(self) -> bool:
        """Whether keys are waiting to be judged."""
        return bool(self._keys)

    def press(self, key: str) -> bool:
        """Take a key, and say whether it ends the entry."""
        if re.fullmatch("[0-9*]", key) and len(self._keys) < MAX_KEYS:
            self._keys += key
        return key == "#"

    def clear(self) -> None:
        """Drop the keys so far."""
        self._keys = ""

    def finish(self) -> Outcome:
        """Judge the keys so far. This hashes, so it is for a thread."""
        number, _, pin = self._keys.rpartition("*")
        self.clear()
        if self._tries >= TRIES_PER_CALL:
            return Outcome(NO_MORE_TRIES)
        # Stray keys cannot be anyone's PIN, and cost no try.
        if len(pin) < MIN_PIN_DIGITS or not (number or self._caller_id):
            return Outcome(self.prompt)
        self._tries += 1
        if user := self._accounts.user_for_pin(number or self._caller_id, pin):
            return Outcome(SIGNED_IN, user)
        return Outcome(REFUSED if self._tries < TRIES_PER_CALL else NO_MORE_TRIES)
