import json
import os
from pathlib import Path

import pytest

from heartsay.accounts import Accounts, is_shared
from heartsay.cli import main


@pytest.fixture
def accounts():
    return Accounts(Path(os.environ["HEARTSAY_DATA_DIR"]))


@pytest.fixture
def users(capsys, monkeypatch, tmp_path):
    def run(arguments, stdin=b"", status=0):
        (tmp_path / "stdin").write_bytes(stdin)
        with (tmp_path / "stdin").open() as piped:
            monkeypatch.setattr("sys.stdin", piped)
            assert main(["users", *arguments.split(), "--json"]) == status
        out, err = capsys.readouterr()
        return err if status else [json.loads(line) for line in out.splitlines()]

    run("add nadia --phone +1(555)010-0199")
    return run


def test_a_token_is_shown_once_and_then_only_by_its_id(users, accounts, capsys):
    (made,) = users("token nadia")
    assert main(["users", "token", "--user", "nadia"]) == 0
    bare = capsys.readouterr().out.removesuffix("\n")
    assert accounts.user_for_token(made["token"]) == accounts.user_for_token(bare) == "nadia"
    (listed,) = users("list")
    assert (listed["phone"], listed["token_ids"][0], made["token"] in str(listed)) == ("15550100199", made["id"], False)
    assert users(f"revoke nadia --id {made['id']}") == [{"user": "nadia", "revoked": 1}]
    assert is_shared(users("token nadia --shared")[0]["token"]) and not is_shared(bare)
    users("remove nadia")
    assert (users("list"), accounts.user_for_token(bare)) == ([], None)


@pytest.mark.parametrize("piped", [b"073918", b"\xef\xbb\xbf073918\r\n", b"\n 073918 \r"])
def test_a_pin_is_read_from_standard_input_however_it_was_saved(users, accounts, piped):
    assert "073918" not in str(users("pin nadia", piped))
    assert accounts.user_for_pin("+15550100199", "073918") == "nadia"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_standard_input_that_is_not_utf_8_is_refused(users, accounts, encoding):
    assert "not UTF-8" in users("pin nadia", "0739\u00a0".encode(encoding), status=2)
    assert not accounts.get("nadia").has_pin


def test_a_pin_is_typed_twice_at_a_keyboard(users, accounts, monkeypatch):
    typed = iter(["7391", "7319", "7391", "7391"])
    monkeypatch.setattr("sys.stdin", type("Keyboard", (), {"isatty": lambda self: True})())
    monkeypatch.setattr("getpass.getpass", lambda prompt: next(typed))
    assert (main(["users", "pin", "nadia"]), accounts.get("nadia").has_pin) == (2, False)
    assert (main(["users", "pin", "nadia"]), accounts.get("nadia").has_pin) == (0, True)


def test_a_random_pin_works_until_it_or_the_number_is_removed(users, accounts):
    (made,) = users("pin nadia --random")
    users("phone nadia --remove")
    assert [accounts.user_for_pin(each, made["pin"]) for each in (made["phone"], made["number"])] == [None, "nadia"]
    users("pin nadia --remove")
    assert accounts.user_for_pin(made["number"], made["pin"]) is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("pin nadia 739182", "never an argument"),
        ("pin nadia", "4 to 12 digits"),
        ("pin omar", "no user omar"),
        ("token omar", "no user omar"),
        ("add nadia", "already"),
        ("pin nadia --random --remove", "not both"),
        ("phone nadia", "--phone or --remove"),
        ("remove", "Name one user"),
        ("remove nadia --user omar", "Name one user"),
        ("revoke nadia --id %", "no token"),
    ],
)
def test_bad_input_changes_nothing(users, arguments, cause):
    before = users("list")
    complaint = users(arguments, status=2)
    assert (cause in complaint, complaint.count("\n"), "739182" in complaint) == (True, 1, False)
    assert users("list") == before
