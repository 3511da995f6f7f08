"""Calls over the voice WebSocket with the real models: from Chromium, and from four callers at once."""

import asyncio
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from browsers import browse as browse
from browsers import button, until
from heartsay_audio import RATE
from heartsay_lab.speed.calls import dial
from server_fakes import serving

SISTERS = {"ana": "London", "ben": "Toronto", "cho": "Paris", "dev": "Chicago"}


@pytest.fixture
def served(runtime):
    """With patience, as a browser or four callers can hold a stage up for long on a small machine."""
    turns = runtime.settings.turns.model_copy(update={"stage_timeout_seconds": 150})
    runtime.settings = runtime.settings.model_copy(update={"turns": turns})
    runtime.warm_up()
    with serving(runtime) as running:
        yield running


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

    page.get_by_role("link", name="What I remember").click()
    page.get_by_role("searchbox").fill("Where does my sister live?")
    page.keyboard.press("Enter")
    expect(page.locator("#facts-count")).to_contain_text("found")
    button(page, re.compile("^Forget: .*Toronto")).first.click()
    page.locator("#confirm-yes").click()
    expect(page.locator("#announcer")).to_have_text("Forgotten.")
    expect(page.locator("#view-memory")).not_to_contain_text("Toronto")
    assert remembered() == []


async def test_four_callers_at_once_each_get_their_own_reply_and_memories(runtime, served, say):
    question, everyone = say("Where does my sister live?"), asyncio.Barrier(len(SISTERS))

    async def ask(user):
        async with dial(f"127.0.0.1:{served.server.port}", user) as caller:
            await everyone.wait()
            return await caller.say(question)

    def cities(text):
        return {city for city in SISTERS.values() if city in text}

    for user, city in SISTERS.items():
        runtime.memory.add_fact(user, f"My sister lives in {city}.")
    answers = await asyncio.gather(*map(ask, SISTERS))
    for (user, city), answer in zip(SISTERS.items(), answers, strict=True):
        assert cities(str(answer.turn["memories"])) == cities(answer.turn["reply"]) == {city}
        assert answer.audio_seconds > 0.5
        assert served.turns(user)[-2:] == [answer.turn["transcript"], answer.turn["reply"]]
        assert cities(str(served.turns(user))) == {city}
