"""A runtime on stand-in models, and a real server around it. Import the fixture that a test file needs."""

import threading
import time
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from dialogue_fakes import PERCEIVER, ScriptedLlm
from extraction_fakes import CHECKS, PromptMemory
from heartsay.accounts import Accounts
from heartsay.config import load_settings
from heartsay.memory import KeywordJudge
from heartsay.runtime import Runtime
from heartsay.server import Server
from memory_fakes import WordEmbedder
from voice_fakes import HummingSpeaker, LevelAnalyzer

GIVE_UP_SECONDS = 60
# Without it, each client would read every certificate authority again.
TLS = httpx.create_ssl_context(trust_env=False)


def fake_runtime(data_dir, llm=None, settings=None):
    """Real memory and dialogue, with no weights. `settings` has dotted names, such as `server.kiosk`."""
    usual = {"data_dir": data_dir, "extraction.enabled": False, "memory.timezone": "UTC", "server.port": 0}
    runtime = Runtime(load_settings(overrides=usual | (settings or {})))
    runtime.encoder, runtime.perceiver, runtime.llm = WordEmbedder(), PERCEIVER, llm or ScriptedLlm()
    runtime.analyzer, runtime.speaker = LevelAnalyzer(), HummingSpeaker()
    runtime.sample_speaker, runtime.fact_checks, runtime.judge = HummingSpeaker, CHECKS, KeywordJudge()
    if not runtime.settings.extraction.enabled:
        runtime.memory = PromptMemory.open(data_dir, runtime.encoder, runtime.settings.memory, feel=PERCEIVER.feeling)
    runtime.warm_up(voice=False)
    return runtime


class GatedLlm(ScriptedLlm):
    """Says one sentence, then waits to be let `go` or cancelled."""

    FIRST, SECOND = "That sounds lovely enough.", "They must be good company."

    def __init__(self):
        super().__init__()
        self.go, self._held = threading.Event(), []

    @property
    def waiting(self):
        return len(self._held)

    def stream(self, request):
        self.requests.append(request)
        yield f"{self.FIRST} They"
        self._held.append(request)
        until(lambda: self.go.is_set() or request.cancel.is_set())
        yield self.SECOND.removeprefix("They")


class Served:
    """A running server, with a client for it."""

    def __init__(self, server, http):
        self.server, self.state, self.runtime = server, server.state, server.state.runtime
        self.url, self.ws_url, self.http = server.url, server.url.replace("http", "ws", 1), http

    def token(self, user):
        """Add a user. From then on, the server needs tokens."""
        accounts = Accounts(self.runtime.settings.data_dir)
        accounts.add(user)
        return accounts.new_token(user)

    def chat(self, messages, headers=None, **fields):
        """Post a chat, or one text as a chat of its own."""
        body = {"model": "heartsay", "messages": [user(messages)] if isinstance(messages, str) else messages} | fields
        return self.http.post("/v1/chat/completions", json=body, headers=headers)

    def stored(self, user="default"):
        return [line for line in self.runtime.memory.export(user) if line.get("type") == "turn"]

    def turns(self, user="default", role=None):
        return [turn["text"] for turn in self.stored(user) if role in (None, turn["role"])]

    def metric(self, name):
        lines = self.state.metrics.exposition().decode().splitlines()
        return next((float(line.split()[-1]) for line in lines if line.startswith(f"{name} ")), None)


@contextmanager
def serving(runtime, port=0):
    """Serve any runtime on a loopback port, by default a free one."""
    usual = runtime.settings
    runtime.settings = usual.model_copy(update={"server": usual.server.model_copy(update={"port": port})})
    try:
        with (
            Server(runtime).in_background() as server,
            httpx.Client(base_url=server.url, timeout=GIVE_UP_SECONDS, trust_env=False, verify=TLS) as http,
        ):
            yield Served(server, http)
    finally:
        runtime.settings = usual


@pytest.fixture
def serve(tmp_path):
    """`serve(llm=None, settings=None)` starts a server on a fake runtime, until the test ends."""
    with ExitStack() as stack:

        def start(llm=None, settings=None):
            return stack.enter_context(serving(stack.enter_context(fake_runtime(tmp_path / "data", llm, settings))))

        yield start


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def user(content):
    return {"role": "user", "content": content}


def until(condition):
    give_up = time.monotonic() + GIVE_UP_SECONDS
    while not condition():
        assert time.monotonic() < give_up, "It never happened."
        time.sleep(0.005)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
