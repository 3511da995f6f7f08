"""Users, and the checks on their tokens and PINs."""

import secrets
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from heartsay.accounts.file import transaction
from heartsay.accounts.names import checked_name, checked_phone, digits_of
from heartsay.accounts.secrets import TOKEN_ID_CHARS, hash_pin, hash_token, pin_matches, random_token
from heartsay.errors import InputError

FILE_NAME = "accounts.sqlite3"
# Room for slips of the finger.
FREE_TRIES = 5
# The lock doubles with each further wrong PIN, until a guesser gets one try a day.
FIRST_LOCK_SECONDS = 15 * 60
LONGEST_LOCK_SECONDS = 24 * 60 * 60
# Time to find the phone, and to get past its warning about the certificate.
PAIRING_SECONDS = 10 * 60
# Short enough to key in, and no secret: it only says whose PIN follows.
ACCOUNT_NUMBERS = range(10_000_000, 100_000_000)
# These two are made when first needed, which leaves the file's format as it is. The first is only a mark.
_LOCK = "CREATE TABLE IF NOT EXISTS locked (unused)"
_PAIRINGS = "CREATE TABLE IF NOT EXISTS pairings (hash PRIMARY KEY, name REFERENCES users ON DELETE CASCADE, expires)"


def lock_seconds(wrong_pins: int) -> int:
    """How long an account refuses every PIN after this many wrong ones in a row."""
    if wrong_pins < FREE_TRIES:
        return 0
    return min(FIRST_LOCK_SECONDS << (wrong_pins - FREE_TRIES), LONGEST_LOCK_SECONDS)


@dataclass(frozen=True)
class Account:
    """A user as it is safe to show: it holds no token, PIN or hash."""

    name: str
    number: str
    """What they key in before their PIN when they call from another telephone."""
    phone: str | None
    has_pin: bool
    locked_until: datetime | None
    token_ids: tuple[str, ...]

    def to_json(self) -> dict[str, object]:
        """The account as `heartsay users` prints it with --json."""
        return {
            "user": self.name,
            "number": self.number,
            "phone": self.phone,
            "has_pin": self.has_pin,
            "locked_until": self.locked_until.isoformat(timespec="seconds") if self.locked_until else None,
            "token_ids": list(self.token_ids),
        }


class Accounts:
    """Safe to share between threads and processes. No file is made until a user is added."""

    def __init__(self, data_dir: Path, clock: Callable[[], float] = time.time) -> None:
        self._path, self._clock = Path(data_dir) / FILE_NAME, clock

    def add(self, name: str, phone: str | None = None) -> Account:
        """Add a user, with a new account number. Raises `InputError` if the name or phone is bad or taken."""
        name, phone = checked_name(name), None if phone is None else checked_phone(phone)
        with transaction(self._path, write=True, create=True) as db:
            if self._accounts(db, name):
                raise InputError(f"There is already a user {name}: choose another name.")
            _check_unused(db, phone, name)
            while (number := str(secrets.choice(ACCOUNT_NUMBERS))) == phone or _owner(db, number):
                pass
            db.execute("INSERT INTO users (name, number, phone) VALUES (?, ?, ?)", (name, number, phone))
            return self._accounts(db, name)[0]

    def all(self) -> list[Account]:
        """Every account, in order of name."""
        with transaction(self._path) as db:
            return self._accounts(db)

    def get(self, name: str) -> Account:
        """One user's account. Raises `InputError` if there is none."""
        with transaction(self._path) as db:
            return self._existing(db, name)

    def remove(self, name: str) -> None:
        """Delete an account with its tokens and PIN. What is remembered under that name stays."""
        with self._changing(name) as (db, account):
            _keep_locked(db, account)
            db.execute("DELETE FROM users WHERE name = ?", (account.name,))
            if not db.execute("SELECT 1 FROM users").fetchone():
                db.execute("DROP TABLE IF EXISTS locked")

    def set_phone(self, name: str, phone: str | None) -> None:
        """Set a user's telephone number, or take it away. Raises `InputError` if it is bad or another's."""
        phone = None if phone is None else checked_phone(phone)
        with self._changing(name) as (db, account):
            _check_unused(db, phone, account.name)
            db.execute("UPDATE users SET phone = ? WHERE name = ?", (phone, account.name))

    def new_token(self, name: str, *, shared: bool = False) -> str:
        """One more token for a user. Only its hash is kept, so it cannot be shown again."""
        token = random_token(shared=shared)
        with self._changing(name) as (db, account):
            db.execute("INSERT INTO tokens VALUES (?, ?)", (hash_token(token), account.name))
        return token

    def revoke(self, name: str, token_id: str | None = None) -> int:
        """End one of a user's tokens, or all of them, and say how many that was."""
        with self._changing(name) as (db, account):
            if token_id is not None and token_id not in account.token_ids:
                raise InputError(f"{account.name} has no token with that id: see `heartsay users list`.")
            _keep_locked(db, account)
            if token_id is None and _has_pairings(db):
                db.execute("DELETE FROM pairings WHERE name = ?", (account.name,))
            doomed = (account.name, f"{token_id or ''}%")
            return db.execute("DELETE FROM tokens WHERE name = ? AND hash LIKE ?", doomed).rowcount

    def lock(self, name: str) -> None:
        """Need tokens from now on, as if this user had been given one. They are added if they are new."""
        if checked_name(name) not in {account.name for account in self.all()}:
            self.add(name)
        with self._changing(name) as (db, _):
            db.execute(_LOCK)

    def new_pairing(self, name: str) -> str:
        """A code that `redeem` turns into a token for this user, once, within `PAIRING_SECONDS`."""
        code, now = secrets.token_urlsafe(16), self._clock()
        with self._changing(name) as (db, account):
            db.execute(_LOCK)
            db.execute(_PAIRINGS)
            db.execute("DELETE FROM pairings WHERE expires <= ?", (now,))
            db.execute("INSERT INTO pairings VALUES (?, ?, ?)", (hash_token(code), account.name, now + PAIRING_SECONDS))
        return code

    def redeem(self, code: str) -> str | None:
        """A new token in place of a code, or None if that is unknown, used or too old."""
        token, live = random_token(shared=False), (hash_token(code), self._clock())
        with transaction(self._path, write=True) as db:
            taken = "DELETE FROM pairings WHERE hash = ? AND expires > ? RETURNING name"
            if not _has_pairings(db) or not (found := db.execute(taken, live).fetchall()):
                return None
            db.execute("INSERT INTO tokens VALUES (?, ?)", (hash_token(token), found[0][0]))
        return token

    def user_for_token(self, token: str) -> str | None:
        """Whose token this is, or None if it is unknown or revoked."""
        with transaction(self._path) as db:
            found = db.execute("SELECT name FROM tokens WHERE hash = ?", (hash_token(token),)).fetchone()
        return found[0] if found else None

    def has_tokens(self) -> bool:
        """Whether any user has a token now."""
        with transaction(self._path) as db:
            return db.execute("SELECT 1 FROM tokens").fetchone() is not None

    def is_locked(self) -> bool:
        """Whether the server needs tokens: from the first that is made, until the last user is removed."""
        with transaction(self._path) as db:
            found = db.execute("SELECT 1 FROM tokens UNION ALL SELECT 1 FROM sqlite_master WHERE name = 'locked'")
            return found.fetchone() is not None

    def set_pin(self, name: str, pin: str | None) -> None:
        """Set a user's PIN, or take it away. Either ends a lockout."""
        hashed = None if pin is None else hash_pin(pin)
        with self._changing(name) as (db, account):
            db.execute(
                "UPDATE users SET pin_hash = ?, wrong_pins = 0, locked_until = 0 WHERE name = ?", (hashed, account.name)
            )

    def user_for_pin(self, number: str | None, pin: str) -> str | None:
        """Whose PIN this is, given their telephone or account number.

        An unknown number, a locked account and a wrong PIN all give None, after the same hashing.
        """
        now = self._clock()
        with transaction(self._path, write=True) as db:
            name, stored, wrong = db.execute(
                "SELECT name, pin_hash, wrong_pins FROM users WHERE name = ? AND locked_until <= ?",
                (_owner(db, digits_of(number or "")), now),
            ).fetchone() or (None, None, 0)
            if stored:
                # It counts as wrong until shown right, so guesses made at once on many lines cannot pass the limit.
                lock = lock_seconds(wrong + 1)
                db.execute(
                    "UPDATE users SET wrong_pins = ?, locked_until = ? WHERE name = ?",
                    (wrong + 1, now + lock if lock else 0, name),
                )
        if not pin_matches(pin, stored):
            return None
        with transaction(self._path, write=True) as db:
            unchanged = db.execute(
                "UPDATE users SET wrong_pins = 0, locked_until = 0 WHERE name = ? AND pin_hash = ?", (name, stored)
            ).rowcount
        return name if unchanged else None

    @contextmanager
    def _changing(self, name: str) -> Iterator[tuple[sqlite3.Connection, Account]]:
        with transaction(self._path, write=True) as db:
            yield db, self._existing(db, name)

    def _existing(self, db: sqlite3.Connection, name: str) -> Account:
        name = checked_name(name)
        if found := self._accounts(db, name):
            return found[0]
        raise InputError(f"There is no user {name}: add them with `heartsay users add`.")

    def _accounts(self, db: sqlite3.Connection, only: str | None = None) -> list[Account]:
        chosen, now = {"only": only}, self._clock()
        tokens = defaultdict(list)
        for hashed, name in db.execute("SELECT * FROM tokens WHERE name = ifnull(:only, name) ORDER BY rowid", chosen):
            tokens[name].append(hashed[:TOKEN_ID_CHARS])
        users = db.execute(
            "SELECT name, number, phone, pin_hash, locked_until FROM users "
            "WHERE name = ifnull(:only, name) ORDER BY name",
            chosen,
        )
        return [
            Account(
                name,
                number,
                phone,
                has_pin=pin_hash is not None,
                locked_until=datetime.fromtimestamp(locked_until, UTC) if locked_until > now else None,
                token_ids=tuple(tokens[name]),
            )
            for name, number, phone, pin_hash, locked_until in users
        ]


def _keep_locked(db: sqlite3.Connection, losing_tokens: Account) -> None:
    if losing_tokens.token_ids:
        db.execute(_LOCK)


def _has_pairings(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT 1 FROM sqlite_master WHERE name = 'pairings'").fetchone() is not None


def _owner(db: sqlite3.Connection, digits: str | None) -> str | None:
    found = db.execute(
        "SELECT name FROM users WHERE phone = :digits OR number = :digits", {"digits": digits}
    ).fetchone()
    return found[0] if found else None


def _check_unused(db: sqlite3.Connection, phone: str | None, name: str) -> None:
    if (owner := _owner(db, phone)) not in (None, name):
        raise InputError(f"That number belongs to {owner}: leave it out, and {name} can key in their account number.")
