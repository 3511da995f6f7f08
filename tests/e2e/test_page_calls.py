"""A call from Chromium, over the voice WebSocket, with the real models and a scripted LLM."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from browsers import browse as browse
from browsers import button, until
from heartsay_audio import RATE
from heartsay_lab.speed.wer import word_error_rate

ASKED, TOLD = "Please tell me how to make a good vegetable soup.", "Wait a moment, my sister lives in Toronto."
# One sentence, which no limit cuts: it is still being spoken however late the interruption comes.
LONG = "It has " + "leeks, carrots, beans, barley, celery, parsley, " * 7 + "and salt."


@pytest.fixture(autouse=True)
def llm(script):
    return script(LONG)


def test_a_person_speaks_hears_interrupts_and_then_finds_and_forgets_a_memory(runtime, served, llm, say, browse):
    def speak(text):
        """Chromium plays its recording from the start each time that the microphone opens."""
        button(page, "Talk").click()
        browse.speak(np.pad(speech[text], (RATE // 4, RATE)))
        button(page, "Talk").click()

    speech = {text: say(text) for text in (ASKED, TOLD)}
    page = browse.open(served.url)
    button(page, "Allow both").click()
    button(page, "Talk").click()
    expect(page.locator("#state")).to_have_text("Listening")

    speak(ASKED)
    until(page, "seen.seconds > 1")
    expect(page.locator(".reply").first).to_contain_text("leeks")

    llm.replies = ["Go on."]
    speak(TOLD)
    expect(page.locator(".exchange footer").first).to_be_visible()
    assert "Interrupted" in page.locator(".exchange footer").first.inner_text()
    expect(page.locator(".exchange", has_text="Go on.").locator("footer").first).to_be_visible()
    expect(page.get_by_role("region", name="Why this reply")).to_contain_text("Your voice counted for")
    heard = served.turns(role="user")
    assert word_error_rate([f"{ASKED} {TOLD}"], [" ".join(heard)]) < 0.5
    expect(page.locator(".said").first).to_contain_text(heard[0])
    last_words = " ".join(heard[-1].split()[-2:]).rstrip(".!?")

    page.get_by_role("link", name="Memory").click()
    page.get_by_role("searchbox").fill(heard[-1])
    page.keyboard.press("Enter")
    expect(page.locator("#facts-count")).to_contain_text("found")
    button(page.locator("#facts"), re.compile(f"^Forget: .*{re.escape(last_words)}")).first.click()
    page.locator("#confirm-yes").click()
    expect(page.locator("#announcer")).to_have_text("Forgotten.")
    expect(page.locator("#view-memory")).not_to_contain_text(last_words)
    assert last_words not in str([*runtime.memory.export("default")])
