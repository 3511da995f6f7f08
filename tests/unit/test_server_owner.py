"""Who gets in without a token: the account that runs the server, until the first token is made."""

import json
import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from heartsay.accounts import Accounts
from heartsay.server.auth import is_owner
from server_fakes import GIVE_UP_SECONDS, bearer, fake_runtime, serving
from server_fakes import serve as serve

MEMORIES = "/v1/users/default/memories"
AS_NOBODY = """
import encodings.idna, http.client, json, os, sys
os.setuid(65534)
def status(method, path, headers):
    line = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
    line.request(method, path, headers=headers)
    return line.getresponse().status
print(json.dumps([status(*each) for each in json.loads(sys.argv[2])]))
"""
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}
linux = pytest.mark.skipif(sys.platform != "linux", reason="It reads Linux's table of sockets.")


@pytest.fixture
def as_another_account(lacking):
    if sys.platform != "linux" or os.geteuid():
        lacking("Only root, on Linux, can act as another account.")

    def statuses(served, *requests):
        command = [sys.executable, "-c", AS_NOBODY, str(served.server.port), json.dumps(requests)]
        return json.loads(subprocess.run(command, capture_output=True, check=True, timeout=GIVE_UP_SECONDS).stdout)

    return statuses


def test_another_account_of_the_machine_needs_a_token_and_the_owner_none(serve, as_another_account):
    served = serve()
    served.runtime.memory.add_fact("default", "I keep bees.")
    tries = [("GET", MEMORIES, {}), ("DELETE", MEMORIES, bearer("unused")), ("GET", "/v1/voice", UPGRADE)]
    assert as_another_account(served, *tries, ("GET", "/healthz", {})) == [401, 401, 401, 200]
    assert "bees" in served.http.get(MEMORIES, headers=bearer("unused")).text
    assert as_another_account(served, ("GET", MEMORIES, bearer(served.token("default")))) == [200]


def test_a_kiosks_browser_may_have_an_account_of_its_own(serve, as_another_account):
    served = serve(settings={"server.kiosk": True})
    assert as_another_account(served, ("GET", "/v1/voice", UPGRADE), ("GET", MEMORIES, {})) == [101, 403]


@linux
def test_a_server_of_another_account_says_why_it_refuses(serve, monkeypatch):
    served, other = serve(), os.geteuid() + 1
    monkeypatch.setattr("heartsay.server.auth.ROOT", other)
    monkeypatch.setattr("os.geteuid", lambda: other)
    assert "Only the account" in served.http.get(MEMORIES).json()["error"]["message"]
    me = served.http.get("/v1/me").json()
    assert (me["token_needed"], me["signed_in"], me["user"]) == (True, False, None)


def test_a_relayed_request_is_not_the_owners_whatever_address_it_names(serve):
    served = serve()
    with socket.create_connection(("127.0.0.1", served.server.port)) as owners:
        for relayed in ({"X-Forwarded-For": f"127.0.0.1:{owners.getsockname()[1]}"}, {"Forwarded": "for=unknown"}):
            assert served.http.get(MEMORIES, headers=relayed).status_code == 401


@pytest.mark.parametrize("platform", [pytest.param("linux", marks=linux), "darwin"])
@pytest.mark.parametrize(("host", "dialled"), [("127.0.0.1",) * 2, ("::1",) * 2, ("127.0.0.1", "::ffff:127.0.0.1")])
def test_a_connection_is_the_owners_only_while_their_program_holds_it(monkeypatch, lacking, platform, host, dialled):
    try:
        listening = socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        client = socket.create_connection((dialled, listening.getsockname()[1]))
    except OSError:
        lacking("This machine has no IPv6.")
    with listening, client, listening.accept()[0] as accepted:
        monkeypatch.setattr("sys.platform", platform)
        ends = accepted.getpeername()[:2], accepted.getsockname()[:2]
        assert is_owner(*ends)
        client.close()
        assert not is_owner(*ends) and not is_owner(("testclient", 1), ends[1])


@pytest.mark.parametrize("withdraw", [Accounts.revoke, Accounts.remove])
def test_without_its_last_token_a_server_restarts_locked_while_any_user_exists(tmp_path, withdraw):
    def statuses():
        with fake_runtime(tmp_path) as runtime, serving(runtime) as served:
            return [served.http.get(MEMORIES, headers=each).status_code for each in ({}, bearer(token))]

    accounts = Accounts(tmp_path)
    for name in ("nadia", "omar"):
        accounts.add(name)
    token = accounts.new_token("nadia")
    withdraw(accounts, "nadia")
    assert statuses() == [401, 401]
    with closing(sqlite3.connect(tmp_path / "accounts.sqlite3")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
    for account in accounts.all():
        accounts.remove(account.name)
    assert statuses() == [200, 401]


def test_a_user_who_only_telephones_does_not_lock_the_server(serve, tmp_path):
    (accounts := Accounts(tmp_path / "data")).add("nadia")
    accounts.revoke("nadia")
    assert serve().http.get(MEMORIES).is_success
