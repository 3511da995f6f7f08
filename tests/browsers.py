"""Headless Chromium on the page. Import the `browse` fixture."""

import shutil
from contextlib import ExitStack

import pytest
import soundfile
from playwright.sync_api import expect, sync_playwright

from heartsay_audio import RATE

GIVE_UP_MS = 120_000
# The shell starts sooner, as it builds no browser window around the page.
EXECUTABLES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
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


class Browser:
    def __init__(self, playwright, executable, folder, stack):
        self._playwright, self._executable, self._stack = playwright, executable, stack
        self._recording = folder / "microphone.wav"
        self.problems = []

    def speak(self, audio, rate=RATE):
        """What the microphone will hear, once, from the moment that it is next opened."""
        soundfile.write(self._recording, audio, rate, "PCM_16")

    def open(self, url, *, microphone=True, **options):
        if not self._recording.exists():
            self.speak([0.0] * RATE)
        allow = "--use-fake-ui-for-media-stream" if microphone else "--use-fake-ui-for-media-stream=deny"
        arguments = [*FLAGS, allow, f"--use-file-for-fake-audio-capture={self._recording}%noloop"]
        browser = self._playwright.chromium.launch(executable_path=self._executable, args=arguments, timeout=GIVE_UP_MS)
        self._stack.callback(browser.close)
        # Without a GPU, the animations would take a core from the models.
        return self.tab(browser.new_context(**{"reduced_motion": "reduce"} | options), url)

    def tab(self, context, url):
        """One more tab of a browser that is open."""
        page = context.new_page()
        # The page checks its token now and then, and may do so as the test ends.
        self._stack.callback(page.unroute_all, behavior="ignoreErrors")
        page.set_default_timeout(GIVE_UP_MS)
        page.add_init_script(WATCH)
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and self.problems.append(line.text))
        page.on("request", lambda each: url not in each.url and self.problems.append(f"It asked for {each.url}"))
        page.goto(url)
        return page


@pytest.fixture
def browse(lacking, tmp_path):
    """A script error, a breach of the content policy, or a request to another site fails the test."""
    executable = next(filter(None, map(shutil.which, EXECUTABLES)), None)
    if not executable:
        lacking("Chromium is not on PATH.")
    expect.set_options(timeout=GIVE_UP_MS)
    with sync_playwright() as playwright, ExitStack() as stack:
        browser = Browser(playwright, executable, tmp_path, stack)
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
