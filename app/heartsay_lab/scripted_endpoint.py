"""An LLM endpoint for the load benchmark. It answers with the names in its prompt, so that a crossed one shows."""

import json
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# About as fast as one stream from a small model on a GPU.
WORD_SECONDS = 0.02
_SYLLABLES = [consonant + vowel for consonant in "bdfgkmnptv" for vowel in "aiou"]
_NAME = re.compile(r"\bZor[a-z]{4}n\b")


def dog_name(number: int) -> str:
    """A name that only one user ever says."""
    first, second = divmod(number, len(_SYLLABLES))
    return f"Zor{_SYLLABLES[first]}{_SYLLABLES[second]}n"


def names_in(text: str) -> set[str]:
    return set(_NAME.findall(text))


class ScriptedEndpoint(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.prompts: list[set[str]] = []
        """The names in each prompt so far."""

    @contextmanager
    def running(self) -> Iterator[None]:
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
