import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heartsay.accounts import Accounts, is_easy_pin, token_id
from heartsay.accounts.names import digits_of
from heartsay.errors import InputError, StoreError

PHONE, PIN, WRONG = "+1 555 010 0199", "739182", "000001"
MINUTE = 60


class Clock:
    now = 1_800_000_000.0

    def __call__(self):
        return self.now


@pytest.fixture(autouse=True)
def quick_hashes(monkeypatch):
    monkeypatch.setattr("heartsay.accounts.secrets.SCRYPT_COST", 16)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def accounts(tmp_path, clock):
    made = Accounts(tmp_path, clock)
    made.add("nadia", PHONE)
    made.set_pin("nadia", PIN)
    return made


def test_nothing_is_created_until_a_user_is_added(tmp_path):
    accounts = Accounts(tmp_path / "data")
    assert (accounts.has_tokens(), accounts.user_for_token("x"), accounts.all()) == (False, None, [])
    assert accounts.user_for_pin(PHONE, PIN) is None
    with pytest.raises(InputError, match="no user nadia"):
        accounts.new_token("nadia")
    assert not (tmp_path / "data").exists()
    accounts.add("nadia")
    assert [path.stat().st_mode & 0o777 for path in (tmp_path / "data").iterdir()] == [0o600]


def test_a_token_names_only_its_user_until_it_is_revoked(accounts):
    accounts.add("o'brien\"; --")
    first, second, other = (accounts.new_token(name) for name in ("nadia", "nadia", "o'brien\"; --"))
    assert [accounts.user_for_token(each) for each in (first, second, other)] == ["nadia", "nadia", "o'brien\"; --"]
    assert [accounts.user_for_token(each) for each in ("", first[:-1], token_id(first), "\ud800")] == [None] * 4
    with pytest.raises(InputError, match="no token"):
        accounts.revoke("nadia", token_id(other))
    assert accounts.revoke("nadia", token_id(first)) == 1
    assert (accounts.user_for_token(first), accounts.user_for_token(second)) == (None, "nadia")
    assert accounts.revoke("nadia") == 1
    assert accounts.has_tokens()
    accounts.remove("o'brien\"; --")
    accounts.add("o'brien\"; --")
    assert (accounts.user_for_token(other), accounts.has_tokens()) == (None, False)


def test_no_secret_is_stored(accounts, tmp_path):
    token = accounts.new_token("nadia")
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"nadia" in stored
    assert token[3:].encode() not in stored
    assert PIN.encode() not in stored


def test_a_change_by_another_process_is_seen(tmp_path):
    accounts = Accounts(tmp_path)
    assert not accounts.has_tokens()
    code = "import sys, heartsay.accounts as m; a = m.Accounts(sys.argv[1]); a.add('x'); print(a.new_token('x'))"
    token = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True, check=True).stdout
    assert accounts.user_for_token(token.strip()) == "x"


def test_threads_can_start_one_file_together(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(Accounts(tmp_path / "new").add, [f"user{each}" for each in range(16)]))
    assert len({account.number for account in Accounts(tmp_path / "new").all()}) == 16


@pytest.mark.parametrize(("pragma", "cause"), [("user_version = 2", "newer version"), ("application_id = 7", "not a")])
def test_a_file_that_is_not_understood_is_refused_untouched(accounts, tmp_path, pragma, cause):
    (path,) = tmp_path.iterdir()
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA {pragma}")
    before = path.read_bytes()
    for attempt in (accounts.has_tokens, lambda: accounts.add("omar"), lambda: accounts.user_for_pin(PHONE, WRONG)):
        with pytest.raises(StoreError, match=cause):
            attempt()
    assert path.read_bytes() == before


def test_a_damaged_file_is_an_error_and_not_an_absence_of_tokens(accounts, tmp_path):
    next(tmp_path.iterdir()).write_bytes(b"not a database " * 100)
    with pytest.raises(StoreError, match="cannot be used"):
        accounts.has_tokens()


@pytest.mark.parametrize(
    ("name", "phone", "cause"),
    [
        (" ", None, "empty"),
        ("x" * 257, None, "256"),
        ("a\nb", None, "plain text"),
        (" nadia ", None, "already"),
        ("omar", "call me", "not a telephone number"),
        ("omar", "1-555-010-0199", "belongs to nadia"),
    ],
)
def test_a_bad_user_is_refused(accounts, name, phone, cause):
    with pytest.raises(InputError, match=cause):
        accounts.add(name, phone)
    assert [account.name for account in accounts.all()] == ["nadia"]


@pytest.mark.parametrize("pin", ["", "123", "1" * 13, "12 34", "abcd", "١٢٣٤", "1234\n"])
def test_a_bad_pin_is_refused_and_the_old_one_kept(accounts, pin):
    with pytest.raises(InputError, match="4 to 12 digits"):
        accounts.set_pin("nadia", pin)
    assert accounts.user_for_pin(PHONE, PIN) == "nadia"


def test_a_pin_opens_only_its_own_account(accounts):
    omar = accounts.add("omar")
    assert accounts.user_for_pin(omar.number, "") is None
    accounts.set_pin("omar", "5082")
    assert accounts.user_for_pin("15550100199", PIN) == "nadia"
    assert accounts.user_for_pin(accounts.get("nadia").number, PIN) == "nadia"
    assert accounts.user_for_pin(omar.number, "5082") == "omar"
    for number, pin in ((PHONE, "5082"), (omar.number, PIN), (None, "5082"), ("anonymous", "5082"), ("", PIN)):
        assert accounts.user_for_pin(number, pin) is None


def test_wrong_pins_lock_an_account_for_longer_each_time_and_across_restarts(accounts, tmp_path, clock):
    def attempt(pin, number=PHONE):
        return Accounts(tmp_path, clock).user_for_pin(number, pin)

    for number in (PHONE, accounts.get("nadia").number, PHONE, PHONE, PHONE):
        assert attempt(WRONG, number) is None
    for minutes in (15, 30, 60, 120, 240, 480, 960, 1440, 1440):
        assert accounts.get("nadia").locked_until.timestamp() == clock.now + minutes * MINUTE
        clock.now += minutes * MINUTE - 1
        assert attempt(PIN) is None
        clock.now += 1
        assert attempt(WRONG) is None
    clock.now += 1440 * MINUTE
    assert attempt(PIN) == "nadia"
    assert accounts.get("nadia").locked_until is None


def test_the_right_pin_forgives_earlier_slips(accounts):
    for _ in range(3):
        assert [accounts.user_for_pin(PHONE, pin) for pin in [WRONG] * 4 + [PIN]] == [None] * 4 + ["nadia"]


def test_a_new_pin_ends_a_lockout(accounts):
    for _ in range(5):
        accounts.user_for_pin(PHONE, WRONG)
    accounts.set_pin("nadia", "5082")
    assert (accounts.user_for_pin(PHONE, PIN), accounts.user_for_pin(PHONE, "5082")) == (None, "nadia")


def test_tries_made_at_once_share_the_one_limit(accounts, tmp_path, clock, monkeypatch):
    compared = []
    monkeypatch.setattr("heartsay.accounts.accounts.pin_matches", lambda pin, stored: compared.append(stored))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: Accounts(tmp_path, clock).user_for_pin(PHONE, WRONG), range(24)))
    assert (len(compared), len([stored for stored in compared if stored])) == (24, 5)


@pytest.mark.parametrize(
    "written",
    ["+44 20 7946 0018", "0044 (20) 7946-0018", "+44 (0)20 7946 0018", "\u202a+44\xa020\u20117946.0018\u202c"],
)
def test_a_number_is_the_same_however_it_is_written(written):
    assert digits_of(written) == "442079460018"


@given(st.text() | st.text("0123456789+-() "))
def test_any_caller_id_gives_digits_or_nothing(written):
    digits = digits_of(written)
    assert digits is None or (digits.isascii() and digits.isdigit() and 3 <= len(digits) <= 15)


def test_easy_pins_are_recognised():
    assert all(map(is_easy_pin, ["0000", "1234", "7890", "654321", "1212", "123123"]))
    assert not any(map(is_easy_pin, [PIN, "5082", "1213"]))
