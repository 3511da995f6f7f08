"""Many text users at once, through a real server: is any message lost, stored twice, or shown to someone else?"""

import json
import re
import ssl
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import numpy as np

from heartsay.accounts import Accounts
from heartsay.config import Settings
from heartsay.errors import InputError
from heartsay.runtime import Runtime
from heartsay.server import Server
from heartsay.vocabulary import Progress
from heartsay_lab.harness.resources import Stopwatch, peak_mb

MAX_USERS, MAX_TURNS = 250, 50
GIVE_UP_SECONDS = 300
HEALTH_EVERY_SECONDS = 0.25
QUESTION = "What is my dog called?"
REMARKS = (
    "We walked {number} miles by the river, and {name} chased the ducks.",
    "Work ran {number} hours late, so {name} had to wait for dinner.",
    "I felt proud when {name} learned trick number {number}.",
)

# About as fast as one stream from a small model on a GPU.
WORD_SECONDS = 0.02
_SYLLABLES = [consonant + vowel for consonant in "bdfgkmnptv" for vowel in "aiou"]
_NAME = re.compile(r"\bZor[a-z]{4}n\b")


@dataclass
class User:
    """One simulated user, and all that they sent and received."""

    id: str
    name: str
    """Their dog's."""
    token: str
    chat: list[dict[str, str]] = field(default_factory=list)
    """Every message that was answered, and its reply."""
    received: list[str] = field(default_factory=list)
    """All that the server has sent them."""
    seconds: list[float] = field(default_factory=list)
    stored: list[dict[str, Any]] = field(default_factory=list)


Visit = Callable[[User, httpx.Client], None]


def measure(runtime: Runtime, *, users: int, turns: int, progress: Progress) -> dict[str, Any]:
    """Run `eval load`, and return its figures. Raises `InputError` for too many users or turns.

    All users talk at once and regenerate their last reply. After a restart, each asks for their dog's name.
    """
    if users > MAX_USERS or turns > MAX_TURNS:
        raise InputError(f"That is too much load: give at most {MAX_USERS} users and {MAX_TURNS} turns.")
    llm, health = ScriptedEndpoint(), list[float]()
    with llm.running(), TemporaryDirectory(prefix="heartsay-eval-") as folder:
        accounts = Accounts(Path(folder))
        ids = [accounts.add(f"user-{number}").name for number in range(users)]
        people = [User(each, dog_name(number), accounts.new_token(each)) for number, each in enumerate(ids)]
        visits: list[Visit] = [partial(_talk, turns=turns - 1), _ask]
        clock = Stopwatch()

        def report() -> None:
            progress("Talking", sum(len(user.chat) // 2 for user in people), users * turns)

        for visit in visits:
            with _server(runtime, Path(folder), llm.url) as url, clock.running():
                health += _together(people, url, visit, report)
        with _server(runtime, Path(folder), llm.url) as url:
            _together(people, url, _export, report)
    seconds = sum(clock.wall)
    waits = [each for user in people for each in user.seconds]
    return {
        "users": users,
        "turns": users * turns,
        **audit(people, llm.prompts, turns),
        "seconds": round(seconds, 1),
        "requests_per_second": round(len(waits) / seconds, 1),
        "cpu_ms": round(1000 * sum(clock.cpu) / max(len(waits), 1)),
        "reply_ms": _percentiles(waits),
        "health_ms": _percentiles(health),
        "peak_memory_mb": peak_mb(),
    }


def audit(people: Sequence[User], prompts: Sequence[set[str]], turns: int) -> dict[str, int]:
    """Count the messages that were lost, stored twice or crossed between users. `prompts` has the names in each."""
    found = Counter(answered=0, recalled=0, lost=0, duplicated=0, crossed=sum(len(names) > 1 for names in prompts))
    for user in people:
        said = Counter((each["role"], each["content"]) for each in user.chat)
        stored = Counter((each["role"], each["text"]) for each in user.stored if each.get("type") == "turn")
        answers = [each["content"] for each in user.chat[-2:]]
        found["answered"] += len(user.chat) // 2
        found["recalled"] += answers[:1] == [QUESTION] and user.name in answers[1]
        found["lost"] += (said - stored).total()
        found["duplicated"] += (stored - said).total()
        found["crossed"] += sum(bool(names_in(each) - {user.name}) for each in user.received)
    whole = (found["answered"], found["recalled"]) == (len(people) * turns, len(people))
    return {**found, "passed": whole and not (found["lost"] or found["duplicated"] or found["crossed"])}


@contextmanager
def _server(models: Runtime, folder: Path, llm_url: str) -> Iterator[str]:
    """Default limits and the embedded stores, whatever is configured: the benchmark touches nobody's own servers."""
    chosen = {"data_dir": folder, "llm": {"base_url": llm_url}, "extraction": {"enabled": False}, "server": {"port": 0}}
    with Runtime(Settings.model_validate(chosen)) as runtime:
        runtime.encoder, runtime.perceiver = models.encoder, models.perceiver
        runtime.fact_checks, runtime.features = models.fact_checks, models.features
        runtime.warm_up(voice=False)
        with Server(runtime).in_background() as server:
            yield server.url


@cache
def _tls() -> ssl.SSLContext:
    """Unused on plain HTTP, but each client would otherwise load its own."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _client(url: str, token: str = "") -> httpx.Client:
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.Client(base_url=url, headers=headers, timeout=GIVE_UP_SECONDS, trust_env=False, verify=_tls())


def _together(people: Sequence[User], url: str, visit: Visit, report: Callable[[], None]) -> list[float]:
    """Run everyone's visit at once, and time the health check meanwhile."""

    def run(user: User) -> None:
        with _client(url, user.token) as http:
            visit(user, http)

    health = []
    with ThreadPoolExecutor(len(people), "heartsay-user") as threads, _client(url) as http:
        visits = [threads.submit(run, user) for user in people]
        while True:
            health.append(http.get("/healthz").raise_for_status().elapsed.total_seconds())
            waiting = wait(visits, HEALTH_EVERY_SECONDS).not_done
            report()
            if not waiting:
                break
    for each in visits:
        each.result()
    return health


def _talk(user: User, http: httpx.Client, turns: int) -> None:
    _say(user, http, f"My dog is called {user.name}.", user.chat)
    for number in range(2, turns + 1):
        _say(user, http, REMARKS[number % len(REMARKS)].format(name=user.name, number=number), user.chat)
    _complete(user, http, user.chat[:-1])


def _ask(user: User, http: httpx.Client) -> None:
    _say(user, http, QUESTION, [])


def _export(user: User, http: httpx.Client) -> None:
    lines = http.get(f"/v1/users/{user.id}/export").raise_for_status().text.splitlines()
    user.received += lines
    user.stored = [json.loads(line) for line in lines]


def _say(user: User, http: httpx.Client, text: str, history: Sequence[dict[str, str]]) -> None:
    message = {"role": "user", "content": text}
    if reply := _complete(user, http, [*history, message]):
        user.chat += [message, {"role": "assistant", "content": reply}]


def _complete(user: User, http: httpx.Client, messages: Sequence[dict[str, str]]) -> str | None:
    """The streamed reply, or None if it was refused or cut short. Nothing is tried again."""
    started = time.perf_counter()
    try:
        response = http.post("/v1/chat/completions", json={"model": "heartsay", "messages": messages, "stream": True})
    except httpx.TransportError:
        return None
    user.received.append(response.text)
    events = [line.removeprefix("data: ") for line in response.text.splitlines() if line]
    if events[-1:] != ["[DONE]"]:
        return None
    user.seconds.append(time.perf_counter() - started)
    return "".join(json.loads(event)["choices"][0]["delta"].get("content", "") for event in events[:-1])


def _percentiles(seconds: Sequence[float]) -> dict[str, int | None]:
    shares = {"median": 50, "p95": 95}
    return {name: round(1000 * float(np.percentile(seconds, at))) if seconds else None for name, at in shares.items()}


def dog_name(number: int) -> str:
    """A name that only one user ever says."""
    first, second = divmod(number, len(_SYLLABLES))
    return f"Zor{_SYLLABLES[first]}{_SYLLABLES[second]}n"


def names_in(text: str) -> set[str]:
    """The results of `dog_name` that a text holds."""
    return set(_NAME.findall(text))


class ScriptedEndpoint(ThreadingHTTPServer):
    """An LLM endpoint on loopback. It answers with the names in its prompt, so that another user's name shows."""

    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.prompts: list[set[str]] = []
        """The names in each prompt so far."""

    @contextmanager
    def running(self) -> Iterator[None]:
        """Serve on a thread inside the block."""
        thread = threading.Thread(target=self.serve_forever, args=[0.05], name="heartsay-scripted-llm")
        with self:
            thread.start()
            try:
                yield
            finally:
                self.shutdown()
                thread.join()


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedEndpoint

    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        names = names_in(" ".join(message["content"] for message in messages))
        self.server.prompts.append(names)
        with suppress(ConnectionError):  # the reader hangs up once it has enough
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for word in f"Your dog is called {' and '.join(sorted(names)) or 'nameless'}.".split():
                time.sleep(WORD_SECONDS)
                chunk = {"choices": [{"delta": {"content": f" {word}"}}]}
                self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, format: str, *args: object) -> None:
        """Nothing is logged."""
