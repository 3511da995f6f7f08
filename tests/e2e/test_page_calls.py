"""A call from a browser, over the voice WebSocket, with the real models of speech, feeling and memory."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from browsers import browse as browse
from browsers import button, until
from heartsay_audio import RATE
from page_scripts import confirm, go
from server_fakes import GatedLlm

FIRST = "Please tell me how to make a good vegetable soup for dinner."
SECOND = "Wait a moment, my sister lives in Toronto with her husband and their children."


@pytest.fixture
def llm(models, monkeypatch):
    """Its first reply is sure to be under way when it is spoken over. test_replies.py has the page with a real one."""
    extraction = models.settings.extraction.model_copy(update={"enabled": False})
    monkeypatch.setattr(models, "settings", models.settings.model_copy(update={"extraction": extraction}))
    monkeypatch.setitem(models.__dict__, "llm", gated := GatedLlm())
    return gated


def test_a_person_speaks_hears_interrupts_and_then_forgets_what_they_said(llm, served, say, browse):
    def speak(text):
        """The recording is played from the start each time that the microphone opens."""
        browse.speak(np.pad(say(text), (RATE // 4, RATE)))
        button(page, "Talk").click()

    page = browse.open(served.url)
    button(page, "Allow both").click()
    speak(FIRST)
    # Any of the words will do, as a busy machine leaves gaps in the sound.
    expect(page.locator("#captions")).to_contain_text(re.compile("make|vegetable|soup|dinner", re.IGNORECASE))
    until(page, "seen.seconds > 1")
    button(page, "Talk").click()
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
