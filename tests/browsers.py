"""Headless Chromium on the page. Import the `browse` fixture."""

import os
from contextlib import ExitStack, contextmanager

import pytest
import soundfile
from playwright.sync_api import expect, sync_playwright

from heartsay_audio import RATE
from heartsay_lab.harness.chromium import find_chromium

GIVE_UP_MS = int(os.environ.get("HEARTSAY_TEST_GIVE_UP_MS", 120_000))
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--use-fake-device-for-media-stream",
]
# Notes what the page asks of the microphone, and how much sound it gives the loudspeaker.
WATCH = """
window.seen = { seconds: 0, streams: [] };
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (...when) {
  if (this.buffer.getChannelData(0).some(Boolean)) seen.seconds += this.buffer.duration;
  return start.apply(this, when);
};
const open = navigator.mediaDevices?.getUserMedia.bind(navigator.mediaDevices);
if (open) navigator.mediaDevices.getUserMedia = async (wanted) => {
  seen.streams.push(await open(wanted));
  return seen.streams.at(-1);
};
"""


class Chromium:
    """Starts a browser once for each answer to the microphone's prompt, and keeps it."""

    def __init__(self, playwright, executable, recording):
        self._playwright, self._executable, self._started = playwright, executable, {}
        self.recording = recording

    def started(self, microphone):
        if microphone not in self._started:
            allow = "--use-fake-ui-for-media-stream" if microphone else "--use-fake-ui-for-media-stream=deny"
            arguments = [*FLAGS, allow, f"--use-file-for-fake-audio-capture={self.recording}%noloop"]
            launch = self._playwright.chromium.launch
            self._started[microphone] = launch(executable_path=self._executable, args=arguments, timeout=GIVE_UP_MS)
        return self._started[microphone]


@contextmanager
def running_chromium(lacking, folder):
    if not (executable := find_chromium()):
        lacking("Chromium is not on PATH.")
    expect.set_options(timeout=GIVE_UP_MS)
    with sync_playwright() as playwright:
        yield Chromium(playwright, executable, folder / "microphone.wav")


class Browser:
    def __init__(self, chromium, stack):
        self._chromium, self._stack = chromium, stack
        self.problems = []
        self.speak([0.0] * RATE)

    def speak(self, audio, rate=RATE):
        """What the microphone will hear, once, from the moment that it is next opened."""
        soundfile.write(self._chromium.recording, audio, rate, "PCM_16")

    def open(self, url, *, microphone=True, **options):
        """A tab of a new profile."""
        # Without a GPU, the animations would take a core from the models. A service worker would hide requests.
        usual = {"reduced_motion": "reduce", "service_workers": "block", "timezone_id": "UTC"}
        context = self._chromium.started(microphone).new_context(**usual | options)
        self._stack.callback(context.close)
        return self.tab(context, url)

    def tab(self, context, url):
        """One more tab of a browser that is open."""
        page = context.new_page()
        # The page checks its token now and then, and may do so as the test ends.
        self._stack.callback(page.unroute_all, behavior="ignoreErrors")
        page.set_default_timeout(GIVE_UP_MS)
        page.add_init_script(WATCH)
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and self.problems.append(line.text))
        site = url.partition("/#")[0]
        page.on("request", lambda each: site not in each.url and self.problems.append(f"It asked for {each.url}"))
        page.goto(url)
        return page


@pytest.fixture
def browse(chromium):
    """A script error, a breach of the content policy, or a request to another site fails the test."""
    with ExitStack() as stack:
        browser = Browser(chromium, stack)
        yield browser
    assert browser.problems == []


def until(page, condition):
    """Wait for a JavaScript condition. Playwright's own way evaluates a string, which the content policy forbids."""
    for _ in range(GIVE_UP_MS // 50):
        if page.evaluate(condition):
            return
        page.wait_for_timeout(50)
    raise AssertionError(f"It never became true that {condition}")


def button(page, name):
    return page.get_by_role("button", name=name, exact=isinstance(name, str))


def type_turn(page, text):
    page.get_by_role("textbox", name="Type a message").fill(text)
    page.keyboard.press("Enter")
