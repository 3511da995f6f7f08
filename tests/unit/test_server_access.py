"""Who gets in. The routes are read from the app, so that a new one is tested without being listed here."""

import json
import re
import socket
from contextlib import ExitStack

import pytest
from fastapi.routing import iter_route_contexts
from hypothesis import given
from hypothesis import strategies as st
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from heartsay.accounts import Accounts
from heartsay.config import ServerSettings, load_settings
from heartsay.errors import ConfigError
from heartsay.runtime import Runtime
from heartsay.server import create_app
from heartsay.server.addresses import Addresses
from server_fakes import GIVE_UP_SECONDS, bearer, fake_runtime, serving, until, user
from server_fakes import serve as serve

SOCKET = "WEBSOCKET"
# The routes under /v1 and elsewhere that hold nothing about anyone.
OPEN = re.compile(r"/v1/me|/pair|/healthz|/openapi\.json|/docs(\.css)?|/|/page/.*|/favicon\..*")
BODY = {"text": "I keep bees.", "query": "bees", "messages": [user("Hello.")]}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    """A server with two users' tokens, and a fact of Nadia's."""
    folder = tmp_path_factory.mktemp("locked")
    (folder / "empty.toml").touch()
    with ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("HEARTSAY_CONFIG", str(folder / "empty.toml"))
        served = stack.enter_context(serving(stack.enter_context(fake_runtime(folder / "data"))))
        served.tokens = {name: served.token(name) for name in ("nadia", "omar")}
        served.runtime.memory.add_fact("nadia", "My sister is called Wren.")
        yield served


def routes(served):
    found = [
        (method, each.path)
        for each in iter_route_contexts(served.server.app.routes)
        for method in each.methods or [SOCKET]
    ]
    assert {("POST", "/v1/chat/completions"), ("DELETE", "/v1/users/{user_id}/memories"), (SOCKET, "/v1/voice")} <= set(
        found
    )
    return [each for each in found if each[0] != "HEAD"]


def ask(served, method, pattern, headers, subprotocols=None, query=""):
    """The status and error code of a request to a route, as Nadia's."""
    path = re.sub(r"\{.*?\}", "f1", pattern.replace("{user_id}", "nadia")) + query
    if method != SOCKET:
        response = served.http.request(method, path, headers=headers, json=None if method == "GET" else BODY)
        return response.status_code, response.json()["error"]["code"] if response.is_error else None
    headers = dict(headers)
    # The connection is to the test's own server, whatever Host it then names.
    host = headers.pop("Host", f"127.0.0.1:{served.server.port}")
    with socket.create_connection(("127.0.0.1", served.server.port)) as line:
        options = {"additional_headers": headers, "subprotocols": subprotocols, "open_timeout": GIVE_UP_SECONDS}
        try:
            with connect(f"ws://{host}{path}", sock=line, proxy=None, **options) as opened:
                return 101, opened.subprotocol
        except InvalidStatus as refused:
            return refused.response.status_code, json.loads(refused.response.body)["error"]["code"]


@pytest.mark.parametrize("headers", [{}, bearer("hs_wrong"), {"Authorization": "Basic bmFkaWE6"}])
def test_each_route_refuses_a_missing_or_wrong_token(locked, headers):
    for method, path in routes(locked):
        if not OPEN.fullmatch(path):
            assert ask(locked, method, path, headers) == (401, "invalid_api_key"), (method, path)


def test_each_route_of_a_user_refuses_another_users_token(locked):
    before = list(locked.runtime.memory.export("nadia"))
    theirs = [(method, path) for method, path in routes(locked) if path.startswith("/v1/users")]
    assert len(theirs) >= 12
    for method, path in theirs:
        assert ask(locked, method, path, bearer(locked.tokens["omar"])) == (403, "wrong_user"), (method, path)
    assert list(locked.runtime.memory.export("nadia")) == before
    assert "Wren" in locked.http.get("/v1/users/nadia/memories", headers=bearer(locked.tokens["nadia"])).text


def test_the_voice_socket_takes_a_token_as_a_header_or_a_subprotocol_and_only_for_its_user(locked):
    token = locked.tokens["omar"]
    assert ask(locked, SOCKET, "/v1/voice", bearer(token)) == (101, None)
    assert ask(locked, SOCKET, "/v1/voice", {}, ["heartsay", f"heartsay.token.{token}"]) == (101, "heartsay")
    assert ask(locked, SOCKET, "/v1/voice", {}, query=f"?token={token}")[0] == 401
    with connect(f"{locked.ws_url}/v1/voice", additional_headers=bearer(token), proxy=None) as line:
        line.send(json.dumps({"type": "start", "user": "nadia"}))
        assert next_of(line, "end", "ready").get("code") == "wrong_user"


def next_of(line, *kinds):
    while True:
        if isinstance(frame := line.recv(GIVE_UP_SECONDS), str) and (message := json.loads(frame))["type"] in kinds:
            return message


def test_a_call_is_renewed_by_erasing_and_ends_when_its_token_is_revoked(serve, monkeypatch):
    monkeypatch.setattr("heartsay.server.middleware.RECHECK_SECONDS", 0)
    served = serve()
    token = bearer(served.token("nadia"))
    with connect(f"{served.ws_url}/v1/voice", additional_headers=token, proxy=None) as line:
        line.send(json.dumps({"type": "start"}))
        assert next_of(line, "end", "ready")["user"] == "nadia"
        line.send(json.dumps({"type": "text", "text": "I keep bees."}))
        next_of(line, "reply")
        assert served.http.delete("/v1/users/nadia/memories", headers=token).is_success
        assert next_of(line, "end", "renewed")["type"] == "renewed"
        Accounts(served.runtime.settings.data_dir).revoke("nadia")
        line.send(json.dumps({"type": "ping"}))
        assert next_of(line, "end", "pong").get("code") == "invalid_api_key"
    until(lambda: served.metric("heartsay_calls") == 0)
    assert not served.turns("nadia")


@pytest.mark.parametrize(
    ("foreign", "code"),
    [
        ({"Origin": "https://other.example"}, "foreign_origin"),
        ({"Origin": "http://127.0.0.1:1"}, "foreign_origin"),
        ({"Origin": "null"}, "foreign_origin"),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"}, "foreign_origin"),
        ({"Host": "other.example"}, "foreign_host"),
        ({"Host": "localhost.other.example", "Origin": "http://localhost.other.example"}, "foreign_host"),
    ],
)
def test_each_route_refuses_a_foreign_origin_or_host_even_with_a_token(locked, foreign, code):
    for method, path in routes(locked):
        assert ask(locked, method, path, bearer(locked.tokens["nadia"]) | foreign) == (403, code), (method, path)


def test_the_servers_own_page_and_a_link_to_it_get_in(locked):
    own = bearer(locked.tokens["nadia"]) | {"Origin": locked.url}
    assert ask(locked, "GET", "/v1/models", own)[0] == 200 and ask(locked, SOCKET, "/v1/voice", own)[0] == 101
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert ask(locked, "GET", "/docs", link)[0] == 200 and ask(locked, "GET", "/v1/me", link)[0] == 403


def test_escapes_in_a_path_do_not_get_round_the_token(locked):
    for path in ("/%761/users/nadia/memories", "/v1%2Fusers/nadia/memories", "/v1/me%2F..%2Fmodels", "/%6Detrics"):
        assert locked.http.get(path).status_code == 401


def test_every_answer_has_the_security_headers(locked):
    for path in ("/docs", "/healthz", "/v1/models", "/nowhere"):
        headers = locked.http.get(path).headers
        policy = headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        assert (headers["x-content-type-options"], headers["cache-control"]) == ("nosniff", "no-store")


def test_tokens_are_needed_from_the_first_one_on_even_after_it_is_revoked(serve):
    served = serve()
    me = lambda headers=None: served.http.get("/v1/me", headers=headers).json()  # noqa: E731
    assert (me()["user"], me()["token_needed"]) == ("default", False)
    token = served.token("nadia")
    assert (me()["user"], me()["signed_in"], me(bearer(token))["user"]) == (None, False, "nadia")
    Accounts(served.runtime.settings.data_dir).revoke("nadia")
    assert served.chat("Hello.").status_code == served.chat("Hello.", bearer(token)).status_code == 401


@pytest.mark.parametrize(
    "exposed", [{"server.host": "0.0.0.0"}, {"server.host": "::"}, {"server.allowed_hosts": "heartsay.example"}]
)
def test_beyond_loopback_it_refuses_to_start_until_someone_has_a_token(tmp_path, exposed):
    runtime = Runtime(load_settings(overrides={"data_dir": tmp_path} | exposed))
    (accounts := Accounts(tmp_path)).add("nadia")
    with pytest.raises(ConfigError, match="nobody has a token"):
        create_app(runtime)
    accounts.new_token("nadia")
    assert create_app(runtime).state.server.auth.addresses.exposed


def test_behind_a_proxy_the_listed_host_and_origin_get_in(serve, tmp_path):
    (accounts := Accounts(tmp_path / "data")).add("nadia")
    token = bearer(accounts.new_token("nadia"))
    served = serve(
        settings={"server.allowed_hosts": "Heartsay.example", "server.allowed_origins": "https://chat.example/"}
    )
    proxied = {"Host": "heartsay.example", "Origin": "https://heartsay.example"}
    assert served.http.get("/v1/models", headers=token | proxied).is_success and served.http.get("/healthz").is_success
    page = {"Origin": "https://chat.example"}
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    answers = [served.http.options("/v1/chat/completions", headers=page | asking)]
    answers += [served.chat("Hello.", page | token), served.chat("Hello.", page)]
    assert [each.status_code for each in answers] == [200, 200, 401]
    assert {each.headers["access-control-allow-origin"] for each in answers} == {"https://chat.example"}
    assert served.http.options("/v1/users/nadia/memories", headers=page).status_code == 405


def test_on_a_network_any_address_is_a_known_host_but_not_any_name():
    on_network, on_loopback = Addresses(ServerSettings(host="0.0.0.0")), Addresses(ServerSettings())
    assert all(map(on_network.knows_host, ("192.0.2.7:8000", "[2001:db8::1]", socket.gethostname(), "localhost")))
    assert all(map(on_loopback.knows_host, ("LOCALHOST:8000", "[::1]:8000", "127.0.0.1")))
    assert not on_network.knows_host("other.example") and not on_loopback.knows_host("192.0.2.7")


@given(st.text(), st.sampled_from(["localhost", "127.0.0.1:8000", "[::1]"]), st.sampled_from(".@/#?:\\ "))
def test_no_host_or_origin_passes_by_containing_a_good_one(extra, good, mark):
    addresses = Addresses(ServerSettings())
    for host in (f"{good}{mark}{extra}other.example", f"other.example{extra}{mark}{good}"):
        assert not addresses.knows_host(host) and not addresses.trusts_origin(f"http://{host}", good)


@pytest.mark.parametrize("bad", [{"server.allowed_hosts": "*"}, {"server.allowed_origins": "chat.example"}])
def test_a_bad_host_or_origin_setting_is_named(bad):
    with pytest.raises(ConfigError, match=f"{next(iter(bad))}.*give each"):
        load_settings(overrides=bad)
