"""Steps that the tests of the page share, and a scripted voice socket for what it does with each message."""

import json
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from browsers import button, type_turn, until
from heartsay.dialogue import help_for
from heartsay.dialogue.consent import change_consent
from server_fakes import fake_runtime, serving

LINE = help_for("AU").to_json()


class Script:
    """Stands in for the voice socket. `held` follows each `ready`, and a socket that is not `answering` hangs."""

    def __init__(self, page):
        self.page, self.held, self.answering, self.calls = page, None, True, 0
        self.heard, self.ready = [], {}
        page.route_web_socket("**/v1/voice", self._connect)
        page.reload()

    def _connect(self, socket):
        self.socket = socket
        socket.on_message(lambda frame: isinstance(frame, str) and self._answer(json.loads(frame)))

    def _answer(self, message):
        self.heard += [message] * (message["type"] == "text")
        if not self.answering:
            return
        if message["type"] == "start":
            self.calls += 1
            self.send("ready", **self.ready)
            if self.held:
                self.send("crisis", **self.held)
            self.send("reply", text=f"Call {self.calls}.")
        elif message["type"] == "text":
            self.send("transcript", text=message["text"], final=True, id=message["id"])
        elif message["type"] == "ping":
            self.send("pong")

    def send(self, kind, **fields):
        self.socket.send(json.dumps({"type": kind, **fields}))

    def say(self, text, crisis=None):
        said = self.page.locator(".said:visible").count()
        type_turn(self.page, text)
        expect(self.page.locator(".said:visible")).to_have_count(said + 1)
        if crisis:
            self.send("crisis", **crisis)
            expect(self.page.locator("#crisis")).to_contain_text(crisis["text"])

    def reconnect(self):
        following = f"Call {self.calls + 1}."
        self.socket.close()
        expect(self.page.locator(".reply").last).to_contain_text(following)


@contextmanager
def restartable(folder, settings=None, after=None):
    """A server that stops without waiting for its calls. One that comes `after` another has its address."""
    port, settings = after.server.port if after else 0, {"server.drain_seconds": 0} | (settings or {})
    with fake_runtime(folder, settings=settings) as runtime, serving(runtime, port) as served:
        yield served


def begin(page, kiosk=False):
    if kiosk:
        expect(button(page, "Press to begin")).to_be_focused()
        expect(button(page, "Press to begin")).to_be_enabled()
        page.evaluate("document.documentElement.requestFullscreen = null")
        page.keyboard.press("Enter")
        expect(page.locator("#state")).to_have_text("Listening")
    else:
        expect(page.locator(".top [aria-current]")).to_be_attached()
        expect(page.locator("#composer")).not_to_have_attribute("inert", "")


def agreed(served, user="default"):
    change_consent(served.runtime.memory, user, remember=True, voice_emotion=True)
    return served


def visit(browse, url, *, muted=False, **options):
    """Open the page. A reply that is muted takes no time."""
    begin(page := browse.open(url, **options))
    if muted:
        button(page, "Mute replies").click()
    return page


def go(page, view):
    page.get_by_role("link", name=view, exact=True).click()
    expect(page.get_by_role("link", name=view, exact=True)).to_have_attribute("aria-current", "page")
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def exchange(page, text):
    done = page.locator("#captions footer").count()
    type_turn(page, text)
    expect(page.locator("#captions footer")).to_have_count(done + 1)


def stored(page, served, count, user="default"):
    """A turn is shown just before it is stored."""
    until(page, lambda: len(served.stored(user)) == count)
    return served.stored(user)


def confirm(page):
    page.locator("#announcer").evaluate("(node) => node.replaceChildren()")
    page.locator("#confirm-yes").click()
    expect(page.locator("#announcer")).to_have_text("Forgotten.")


def facts(served):
    return [fact.text for fact in served.runtime.memory.facts("default")]


def told(served, text, session="old", days=3, reply="I see.", time=None):
    """Store a past exchange, and give the person's turn."""
    memory, time = served.runtime.memory, time or datetime.now(UTC) - timedelta(days=days)
    turn = memory.add_turn("default", session=session, role="user", text=text, time=time)
    memory.add_turn("default", session=session, role="assistant", text=reply, time=time)
    return turn


def last_prompt(llm):
    return "\n".join(message.text for message in llm.requests[-1].messages)
