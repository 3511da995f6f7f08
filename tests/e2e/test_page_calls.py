"""A call from Chromium, over the voice WebSocket, with the real models."""

import re

import numpy as np
from playwright.sync_api import expect

from browsers import browse as browse
from browsers import button, until
from heartsay_audio import RATE


def test_a_person_speaks_hears_interrupts_and_then_finds_and_forgets_a_memory(runtime, served, say, browse):
    def speak(text):
        """Chromium plays its recording from the start each time that the microphone opens."""
        button(page, "Talk").click()
        browse.speak(np.pad(say(text), (RATE // 4, RATE)))
        button(page, "Talk").click()

    def remembered():
        return [line["text"] for line in runtime.memory.export("default") if "toronto" in str(line).lower()]

    page = browse.open(served.url)
    button(page, "Allow both").click()
    button(page, "Talk").click()
    expect(page.locator("#state")).to_have_text("Listening")

    speak("Please tell me how to make a good vegetable soup.")
    expect(page.locator(".said").first).to_contain_text("soup", ignore_case=True)
    until(page, "seen.seconds > 1")
    expect(page.locator(".reply").first).to_contain_text(re.compile(r"Heartsay: \w+"))

    speak("Wait a moment, my sister lives in Toronto.")
    expect(page.locator(".exchange footer").first).to_be_visible()
    assert "Interrupted" in page.locator(".exchange footer").first.inner_text()
    expect(page.locator(".exchange", has_text="Toronto").locator("footer").first).to_be_visible()
    expect(page.get_by_role("region", name="Why this reply")).to_contain_text("Your voice counted for")
    assert remembered()

    page.get_by_role("link", name="Memory").click()
    page.get_by_role("searchbox").fill("Where does my sister live?")
    page.keyboard.press("Enter")
    expect(page.locator("#facts-count")).to_contain_text("found")
    button(page.locator("#facts"), re.compile("^Forget: .*Toronto")).first.click()
    page.locator("#confirm-yes").click()
    expect(page.locator("#announcer")).to_have_text("Forgotten.")
    expect(page.locator("#view-memory")).not_to_contain_text("Toronto")
    assert remembered() == []
