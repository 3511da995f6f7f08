"""A call from a browser, over the voice WebSocket, with the real models of speech, feeling and memory."""

import re

import pytest
from playwright.sync_api import expect

from browsers import browse as browse
from browsers import button, until
from page_scripts import confirm, go
from server_fakes import GatedLlm

FIRST = "Please tell me how to make a good vegetable soup for dinner."
SECOND = "Wait a moment, my sister lives in Toronto with her husband and their children."
# Puts speech into the microphone's frames as they come. On a busy machine, the browser's own player skips parts.
MICROPHONE = """() => {
  window.speech = [];
  window.AudioWorkletNode = class extends AudioWorkletNode {
    constructor(...options) {
      super(...options);
      this.port.addEventListener("message", ({ data }) => data.set(speech.splice(0, data.length)));
    }
  };
}"""


@pytest.fixture
def llm(script):
    """Its first reply is sure to be under way when it is spoken over. test_replies.py has the page with a real one."""
    return script(kind=GatedLlm)


def test_a_person_speaks_hears_interrupts_and_then_forgets_what_they_said(llm, served, say, browse):
    def speak(text):
        page.evaluate("(samples) => void (window.speech = samples)", (say(text) * 32767).astype(int).tolist())

    page = browse.open(served.url)
    page.evaluate(MICROPHONE)
    button(page, "Allow both").click()
    button(page, "Talk").click()
    expect(page.locator("#state")).to_have_text("Listening")
    speak(FIRST)
    expect(page.locator("#captions")).to_contain_text(re.compile("make|vegetable|soup|dinner", re.IGNORECASE))
    until(page, "seen.seconds > 1 && !speech.length")
    speak(SECOND)
    expect(page.locator(".exchange footer", has_text="Interrupted").first).to_be_visible()
    llm.go.set()
    expect(page.locator(".reply").last).to_contain_text(llm.SECOND)
    expect(page.get_by_role("region", name="Why this reply")).to_contain_text("Your voice counted for")
    until(page, lambda: any(llm.SECOND in each for each in served.turns(role="assistant")))
    button(page, "End the conversation").click()
    until(page, lambda: served.metric("heartsay_calls") == 0)

    heard = max(served.turns(role="user"), key=len)
    go(page, "Memory")
    button(page.locator("#facts"), f"Forget: {heard}").click()
    confirm(page)
    expect(page.locator("body")).not_to_contain_text(heard)
    assert heard not in served.turns()
