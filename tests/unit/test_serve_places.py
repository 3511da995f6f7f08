"""`heartsay serve` for a phone at home and for a kiosk, on fake models."""

import configparser
import json
import shlex
import ssl
from pathlib import Path

import httpx
import pytest
from typer.core import TyperCommand

from dialogue_fakes import PERCEIVER, ScriptedLlm
from heartsay.accounts import Accounts
from heartsay.accounts.accounts import PAIRING_SECONDS
from heartsay.cli import main
from heartsay.errors import ModelError
from heartsay.runtime import Runtime
from heartsay.server import Server, kiosk, phone
from memory_fakes import WordEmbedder
from server_fakes import GIVE_UP_SECONDS, bearer
from voice_fakes import HummingSpeaker, LevelAnalyzer


@pytest.fixture
def run_serve(monkeypatch, tmp_path):
    """Run the command, and `meanwhile(server)` once it is ready."""

    def run(options, meanwhile, llm=None):
        parts = {"encoder": WordEmbedder(), "perceiver": PERCEIVER, "llm": llm or ScriptedLlm(), "fact_checks": None}
        for name, part in (parts | {"analyzer": LevelAnalyzer(), "speaker": HummingSpeaker()}).items():
            monkeypatch.setattr(Runtime, name, part)
        serve_until_stopped = Server.serve_until_stopped

        def briefly(server, ready):
            monkeypatch.setattr(Server, "serve_until_stopped", serve_until_stopped)
            with server.in_background():
                ready()
                meanwhile(server)

        monkeypatch.setattr(Server, "serve_until_stopped", briefly)
        usual = f"serve --port 0 --host 127.0.0.1 --data-dir {tmp_path} --set extraction.enabled=false"
        assert main(f"{usual} {options}".split()) == 0

    return run


def test_phone_serves_https_that_its_authority_vouches_for_and_a_link_that_signs_in_once(run_serve, tmp_path, capsys):
    def meanwhile(server):
        links = json.loads(capsys.readouterr().out)
        trusting = ssl.create_default_context(cafile=tmp_path / "tls/authority.crt")
        trusting.verify_flags |= ssl.VERIFY_X509_STRICT
        url, _, code = links["phone_link"].partition("/#pair=")
        with httpx.Client(base_url=url, verify=trusting, trust_env=False, timeout=GIVE_UP_SECONDS) as http:
            assert [http.get("/v1/models", headers=each).status_code for each in ({}, bearer(code))] == [401, 401]
            token = http.post("/pair", json={"code": code}).json()["token"]
            assert http.get("/v1/me", headers=bearer(token)).json()["user"] == "nadia"
            assert http.post("/pair", json={"code": code}).status_code == 401
            assert code not in links["own_link"] and b"PRIVATE" not in http.get("/page/authority.crt").content

    run_serve("--phone --user nadia --json", meanwhile)
    assert (tmp_path / "tls/server.pem").stat().st_mode & 0o077 == 0


def test_the_certificate_is_kept_until_the_address_changes(tmp_path):
    first, same, other = (
        phone.certificate(tmp_path, [each]).read_bytes() for each in ("10.0.0.2", "10.0.0.2", "pi.local")
    )
    assert first == same != other and first.count(b"BEGIN PRIVATE KEY") == 1


def test_without_a_home_network_phone_says_so_and_locks_nothing(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(phone, "home_addresses", list)
    assert main(["serve", "--phone", "--data-dir", str(tmp_path)]) == 2
    assert "no home network" in capsys.readouterr().err and not Accounts(tmp_path).is_locked()


def test_a_code_ends_with_its_time_its_users_tokens_or_its_user(tmp_path):
    now = [0.0]
    accounts = Accounts(tmp_path, lambda: now[0])
    assert accounts.redeem("nothing") is None
    accounts.add("nadia")
    for end in (
        lambda: now.__setitem__(0, PAIRING_SECONDS),
        lambda: accounts.revoke("nadia"),
        lambda: accounts.remove("nadia"),
    ):
        code = accounts.new_pairing("nadia")
        assert accounts.is_locked() and code.encode() not in (tmp_path / "accounts.sqlite3").read_bytes()
        end()
        assert accounts.redeem(code) is None


def test_users_pair_draws_a_code_of_the_link_that_it_prints(tmp_path, capsys):
    Accounts(tmp_path).add("nadia")
    assert main(["users", "pair", "nadia", "--url", "https://home.example:8000/", "--data-dir", str(tmp_path)]) == 0
    out = capsys.readouterr().out
    link = out.split()[-1]
    assert link.startswith("https://home.example:8000/#pair=") and phone.qr_code(link) in out
    assert Accounts(tmp_path).user_for_token(Accounts(tmp_path).redeem(link.partition("=")[2])) == "nadia"


def test_a_kiosk_starts_before_its_llm_needs_no_database_and_recovers(run_serve, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(kiosk, "CHECK_SECONDS", 0)

    def down():
        raise ModelError("Nothing answers at the endpoint.")

    def meanwhile(server):
        with httpx.Client(base_url=server.url, trust_env=False, timeout=GIVE_UP_SECONDS) as http:
            assert http.get("/").is_success and http.get("/v1/voice/ready").json() == {"ready": False}
            del llm.check
            assert http.get("/v1/voice/ready").json() == {"ready": True}
            assert http.post("/v1/chat/completions", json={"messages": [{"role": "user", "content": "Hi."}]}).is_success

    (llm := ScriptedLlm()).check = down
    monkeypatch.setattr("heartsay.memory.stores.neo4j.Bolt", lambda settings: pytest.fail("It dialled Neo4j."))
    run_serve("--kiosk --set memory.neo4j_url=bolt://127.0.0.1", meanwhile, llm)
    said = capsys.readouterr().err
    assert said.count("Nothing answers at the endpoint. Waiting for it.") == 1 and "answers now" in said
    assert list(tmp_path.iterdir()) == []


def test_the_kiosks_units_start_at_boot_restart_for_ever_and_run_a_command_that_exists(monkeypatch):
    units = {}
    for name in ("heartsay-kiosk", "heartsay-kiosk-screen"):
        units[name] = unit = configparser.ConfigParser(interpolation=None, strict=False)
        unit.read(Path(__file__).parents[2] / f"deploy/{name}.service")
        assert unit["Install"]["WantedBy"] and unit["Service"]["Restart"] == "always"
        assert unit["Unit"]["StartLimitIntervalSec"] == "0"
    monkeypatch.setattr(TyperCommand, "invoke", lambda _, ctx: 0)
    _, *arguments = shlex.split(units["heartsay-kiosk"]["Service"]["ExecStart"])
    assert "--kiosk" in arguments and main(arguments) == 0
