"""A headless browser on the page. Import the `browse` fixture."""

import re
from contextlib import ExitStack

import pytest
import soundfile

from browser_engines import ENGINE, GIVE_UP_MS, Firefox
from heartsay_audio import RATE

FIREFOX = ENGINE is Firefox
# Firefox reports these among the errors of scripts.
REFUSED = re.compile("Firefox can’t establish a connection|The connection to wss?:.* was interrupted")
# Notes what the page asks of the microphone, how much sound it gives the loudspeaker, and what it sends.
WATCH = """
window.seen = { seconds: 0, streams: [], sent: [], kinds: [] };
addEventListener("securitypolicyviolation", (it) => console.error(`Content Security Policy: ${it.blockedURI}`));
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (frame) {
  const kind = typeof frame === "string" ? JSON.parse(frame).type : "audio";
  if (kind === "audio") seen.sent.push(frame);
  if (kind !== "ping" && kind !== seen.kinds.at(-1)) seen.kinds.push(kind);
  return send.call(this, frame);
};
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (...when) {
  if (this.buffer.getChannelData(0).some(Boolean)) seen.seconds += this.buffer.duration;
  return start.apply(this, when);
};
const open = navigator.mediaDevices?.getUserMedia.bind(navigator.mediaDevices);
if (open) navigator.mediaDevices.getUserMedia = async (wanted) => {
  seen.streams.push(await open(wanted));
  console.debug("The microphone is open.");
  return seen.streams.at(-1);
};
"""


class Browser:
    def __init__(self, engine, stack):
        self._engine, self._stack = engine, stack
        self.problems, self.download = [], engine.download
        stack.callback(engine.fall_silent)
        self.speak([0.0] * RATE)

    def speak(self, audio, rate=RATE):
        """What the microphone will hear, once, from the moment that it is next opened."""
        soundfile.write(self._engine.recording, audio, rate, "PCM_16")

    def open(self, url, *, microphone=True, **options):
        """A tab of a new profile."""
        # Without a GPU, the animations would take a core from the models. A service worker would hide requests.
        usual = {"reduced_motion": "reduce", "service_workers": "block", "timezone_id": "UTC"}
        context = self._engine.started(microphone).new_context(**usual | options)
        self._stack.callback(context.close)
        return self.tab(context, url)

    def tab(self, context, url):
        """One more tab of a browser that is open."""
        page = context.new_page()
        # The page checks its token now and then, and may do so as the test ends.
        self._stack.callback(page.unroute_all, behavior="ignoreErrors")
        page.set_default_timeout(GIVE_UP_MS)
        page.add_init_script(WATCH)
        page.on("pageerror", lambda error: REFUSED.match(str(error)) or self.problems.append(str(error)))
        page.on("console", self._read)
        site = url.partition("/#")[0]
        page.on("request", lambda each: site not in each.url and self.problems.append(f"It asked for {each.url}"))
        page.goto(url)
        return page

    def _read(self, line):
        if line.text == "The microphone is open.":
            self._engine.microphone_opened()
        elif "Content Security Policy" in line.text:
            self.problems.append(line.text)


@pytest.fixture
def browse(engine):
    """A script error, a breach of the content policy, or a request to another site fails the test."""
    with ExitStack() as stack:
        browser = Browser(engine, stack)
        yield browser
    assert not browser.problems, browser.problems


def until(page, condition):
    """Wait for a condition in JavaScript or in Python, while the page's events go on being handled.

    Playwright's own way evaluates a string, which the content policy forbids.
    """
    for _ in range(GIVE_UP_MS // 50):
        if condition() if callable(condition) else page.evaluate(condition):
            return
        page.wait_for_timeout(50)
    raise AssertionError(f"It never became true that {condition}")


def button(page, name):
    return page.get_by_role("button", name=name, exact=isinstance(name, str))


def tap(control):
    """Playwright cannot touch Firefox's screen, so there this is a click."""
    control.click() if FIREFOX else control.tap()


def use_colours(page, scheme):
    """As the system's choice. Playwright cannot change that in Firefox, so there it is set on the page."""
    if FIREFOX:
        page.evaluate("(scheme) => (document.documentElement.style.colorScheme = scheme)", scheme)
    else:
        page.emulate_media(color_scheme=scheme)
    red = page.evaluate("Number(getComputedStyle(document.body).backgroundColor.match(/[0-9]+/))")
    assert (red < 128) == (scheme == "dark")


def type_turn(page, text):
    page.get_by_role("textbox", name="Type a message").fill(text)
    page.keyboard.press("Enter")
