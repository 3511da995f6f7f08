"""Conversations have a past, in a headless browser: coming back, the Past view, and the week in review."""

import re
from datetime import UTC, datetime, time, timedelta

from playwright.sync_api import expect

from browsers import browse as browse
from browsers import button
from dialogue_fakes import ScriptedLlm
from page_scripts import agreed, begin, confirm, exchange, go, last_prompt, stored, told, visit
from server_fakes import serve as serve

WHY = re.compile("Why this reply")


def sessions(page, served, turns):
    return {turn["session"] for turn in stored(page, served, turns)}


def test_a_reload_shows_the_conversation_and_goes_on_with_it_until_it_is_ended(serve, browse):
    served = agreed(serve(llm := ScriptedLlm("Is it mauve?", "Right you are.")))
    page = visit(browse, served.url, muted=True)
    exchange(page, "Guess the colour.")
    stored(page, served, 2)
    page.reload()
    begin(page)
    expect(page.locator(".reply")).to_contain_text("Is it mauve?")
    expect(page.locator("#why")).to_contain_text("What you seemed to need")
    button(page, "Mute replies").click()
    exchange(page, "Try again.")
    assert "Is it mauve?" in last_prompt(llm) and len(sessions(page, served, 4)) == 1
    button(page, "End the conversation").click()
    exchange(page, "Hello.")
    assert len(sessions(page, served, 6)) == 2


def test_earlier_visits_are_listed_by_day_and_can_be_searched_carried_on_and_forgotten(serve, browse):
    served = agreed(serve(llm := ScriptedLlm()))
    told(served, "I keep bees.", "a/b #1", 9, reply="Are they Buckfasts?")
    told(served, "I like tea.", "later", 1)
    page = visit(browse, served.url, muted=True)
    expect(page.locator("#captions .said")).to_have_text(["You: I like tea."])
    expect(button(page, "Carry on from here")).to_be_visible()
    go(page, "Past")
    expect(page.locator("#visits .text")).to_have_text(["I like tea.", "I keep bees."])
    expect(page.locator("#visits h2").first).to_have_text("Yesterday")
    page.get_by_role("searchbox").fill("buckfast")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Heartsay said").click()
    expect(page.locator(".exchange.found")).to_contain_text("I keep bees.")
    button(page, "Carry on").click()
    expect(page.locator("#captions .said")).to_have_text(["You: I keep bees."])
    exchange(page, "Yes they are.")
    assert "Are they Buckfasts?" in last_prompt(llm)
    stored(page, served, 6)
    page.go_back()
    button(page, "Forget it").click()
    expect(page.get_by_role("alertdialog").locator("li")).to_contain_text(["I keep bees.", "Are they Buckfasts?"])
    confirm(page)
    expect(page.locator("#past-count")).to_have_text("No turn holds those words.")
    assert "I keep bees." not in served.turns() and "I like tea." in served.turns()
    expect(page.locator("body")).not_to_contain_text("Buckfasts")


def test_a_long_visit_is_read_by_pages_and_keeps_its_place_when_a_turn_is_forgotten(serve, browse):
    served = agreed(serve())
    for number in range(60):
        told(served, f"Line {number}.")
    page = visit(browse, served.url)
    page.get_by_role("link", name="Read from the start").click()
    expect(page.locator("#transcript .exchange")).to_have_count(50)
    button(page, "Show later").click()
    button(page.locator("#transcript .exchange", has_text="Line 55."), "Forget this turn").click()
    confirm(page)
    expect(page.locator("#transcript .said")).to_have_text([f"You: Line {each}." for each in range(60) if each != 55])
    expect(page.locator("#transcript").get_by_text("Line 56.")).to_be_in_viewport()


def test_why_shows_a_turns_own_conversation_and_stays_while_another_reply_ends(serve, browse):
    served = agreed(serve())
    page = visit(browse, served.url, muted=True)
    for text in ("I am sad about the move.", "I am scared of it.", "I am furious too."):
        exchange(page, text)
    button(page, "End the conversation").click()
    exchange(page, "I am happy today.")
    button(page, WHY).first.click()
    exchange(page, "So happy.")
    panel = page.locator("#why")
    expect(panel.locator(".to")).to_contain_text("I am sad about the move.")
    expect(panel.locator("circle")).to_have_count(3)
    button(panel, "Done").click()
    expect(panel.locator(".to")).to_contain_text("So happy.")
    expect(panel.locator("circle")).to_have_count(2)
    stored(page, served, 10)
    go(page, "Past")
    page.locator("#visits a").last.click()
    button(page.locator("#transcript"), WHY).nth(1).click()
    expect(page.locator("#visit-why .verdict")).to_contain_text(re.compile("fear|scared|afraid", re.IGNORECASE))
    expect(page.locator("#visit-why circle")).to_have_count(3)


def test_the_list_the_mood_and_the_week_agree_on_the_persons_own_day(serve, browse):
    served = agreed(serve())
    # Three in the morning in Greenwich is the evening before in Los Angeles.
    night = datetime.combine(datetime.now(UTC).date() - timedelta(days=3), time(3), UTC)
    told(served, "I am happy about the garden.", "glad", time=night)
    told(served, "I am sad about the move.", "low", time=night - timedelta(days=7))
    evening = night - timedelta(days=1)
    day = re.compile(rf"{evening:%b}\w* {evening.day}(?!\d)")
    page = visit(browse, served.url, timezone_id="America/Los_Angeles")
    for view, where in (("Memory", "#facts .meta"), ("Past", "#visits h2"), ("Mood", "#week .meta")):
        go(page, view)
        expect(page.locator(where).first).to_contain_text(day)
    expect(page.locator("#mood-weeks tbody tr").last).to_contain_text(day)
    expect(page.locator("#mood-weeks")).to_contain_text(re.compile("a day, in America/Los Angeles time.* since Mon,"))
    expect(page.get_by_role("region", name="What lifted you")).to_contain_text("happy about the garden")
    button(page, "The week before").click()
    page.get_by_role("region", name="What weighed on you").get_by_role("link").click()
    expect(page.locator(".exchange.found")).to_contain_text("I am sad about the move.")
