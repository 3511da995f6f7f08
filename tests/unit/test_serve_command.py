"""`heartsay serve` up to the loading of models, its TLS, and `eval load`."""

import shutil
import socket
import ssl
import subprocess

import httpx
import pytest

from heartsay.cli import main
from heartsay.server import Server
from heartsay.vocabulary import no_progress
from heartsay_lab.speed import load
from heartsay_lab.speed.load import dog_name, names_in
from server_fakes import GIVE_UP_SECONDS, fake_runtime


@pytest.fixture(scope="module")
def pem(tmp_path_factory, lacking):
    """Two certificates with their keys, and one key with a passphrase."""
    if not shutil.which("openssl"):
        lacking("openssl is not installed")
    folder = tmp_path_factory.mktemp("pem")
    new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a -addext subjectAltName=IP:127.0.0.1"
    steps = [f"{new} -out {name}.pem -keyout {name}.key" for name in "ab"]
    for step in (*steps, "pkey -in a.key -aes128 -passout pass:secret -out locked.key"):
        subprocess.run(["openssl", *step.split()], cwd=folder, check=True, capture_output=True)
    return folder


def refusal(capsys, *options):
    assert main(["serve", "--json", *options]) == 2
    out, err = capsys.readouterr()
    assert not out and len(err.splitlines()) == 1
    return err


def test_a_busy_port_is_one_clear_line(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another --port" in refusal(capsys, "--port", str(taken.getsockname()[1]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--port 70000", "server.port"),
        ("--host 0.0.0.0", "nobody has a token"),
        ("--tls-key a.key", "add --tls-cert"),
        ("--tls-cert missing.pem --tls-key a.key", "missing.pem cannot be read"),
        ("--tls-cert a.pem", "does not hold a PEM certificate and its key"),
        ("--tls-cert a.key --tls-key a.pem", "do not hold a PEM"),
        ("--tls-cert a.pem --tls-key b.key", "give the two that match"),
        ("--tls-cert a.pem --tls-key locked.key", "has a passphrase"),
    ],
)
def test_a_bad_option_is_one_clear_line_before_anything_is_bound(capsys, monkeypatch, pem, options, cause):
    monkeypatch.chdir(pem)
    monkeypatch.setattr("socket.socket.bind", lambda *arguments: pytest.fail("It went on to bind."))
    assert cause in refusal(capsys, *options.split())


def test_it_serves_https(tmp_path, pem):
    tls = {"server.tls_cert": pem / "a.pem", "server.tls_key": pem / "a.key"}
    with fake_runtime(tmp_path, settings=tls) as runtime, Server(runtime).in_background() as server:
        trusting = ssl.create_default_context(cafile=pem / "a.pem")
        with httpx.Client(verify=trusting, trust_env=False, timeout=GIVE_UP_SECONDS) as http:
            assert (
                server.url.startswith("https://")
                and http.get(f"{server.url}/v1/me", headers={"Origin": server.url}).is_success
            )


def test_the_load_benchmark_passes_on_a_sound_server(tmp_path):
    with fake_runtime(tmp_path) as runtime:
        found = load.measure(runtime, users=6, turns=3, progress=no_progress)
    assert (found["answered"], found["recalled"], found["passed"]) == (18, 6, True)


@pytest.mark.parametrize("fault", [None, "lost", "duplicated", "crossed"])
def test_the_load_benchmark_notices_each_fault(fault):
    person = load.User("a", dog_name(0), "")
    person.chat = [{"role": "user", "content": load.QUESTION}, {"role": "assistant", "content": f"{person.name}."}]
    turns = [{"type": "turn", "role": each["role"], "text": each["content"]} for each in person.chat]
    person.stored = {"lost": turns[1:], "duplicated": turns + turns[:1]}.get(fault, turns)
    person.received = [dog_name(fault == "crossed")]
    found = load.audit([person], [{person.name}], turns=1)
    assert found["passed"] == (fault is None) and (fault is None or found[fault] == 1)


def test_every_user_of_the_load_benchmark_has_a_name_of_their_own():
    assert len(names_in(" ".join(map(dog_name, range(load.MAX_USERS))))) == load.MAX_USERS
