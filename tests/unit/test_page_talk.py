"""The Talk view in a headless browser: typed turns, muting, failures, exercises and reminders."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from browsers import browse as browse
from browsers import button, type_turn
from dialogue_fakes import ScriptedLlm
from heartsay.dialogue.consent import change_consent
from heartsay.errors import ModelError
from heartsay.memory import Reminder, Repeat
from page_scripts import Script, agreed, begin, confirm, exchange, go, stored, visit
from server_fakes import serve as serve

LONG = "One two three four five six seven eight nine ten eleven twelve."
WORDS = "I keep bees."


class Network:
    """Carries the page's socket to the server, and can lose what goes `up` or `down` without closing it."""

    def __init__(self, page):
        self.up = self.down = True
        page.route_web_socket("**/v1/voice", self._connect)
        page.reload()
        begin(page)
        button(page, "Mute replies").click()

    def _connect(self, socket):
        self.socket, server = socket, socket.connect_to_server()
        socket.on_message(lambda frame: self.up and server.send(frame))
        server.on_message(lambda frame: self.down and socket.send(frame))


@pytest.mark.parametrize("then", ["reconnects", "is reloaded", "is ended"])
@pytest.mark.parametrize("lost", ["up", "down"])
def test_a_turn_typed_into_a_silent_drop_waits_and_is_stored_and_answered_once(serve, browse, lost, then):
    served = agreed(serve(ScriptedLlm("Hello to you.", "Lovely.")))
    network = Network(page := browse.open(served.url))
    exchange(page, "Hello.")
    setattr(network, lost, False)
    type_turn(page, WORDS)
    expect(page.locator(".unsent")).to_have_text(f"{WORDS}Waiting to be sent")
    stored(page, served, 4 if lost == "down" else 2)
    if then == "is ended":  # while the network is still out, or a late word from the server would settle the turn
        button(page, "End the conversation").click()
        expect(page.locator("#message")).to_have_value(WORDS)
    network.up = network.down = True
    if then == "reconnects":
        network.socket.close()
    elif then == "is reloaded":
        page.reload()
        begin(page)
    else:
        page.locator("#message").press("Enter")
    expect(page.locator(".unsent")).to_have_count(0)
    expect(page.locator("#captions footer")).to_have_count(2)
    expect(page.locator(".said")).to_have_text(["You: Hello.", f"You: {WORDS}"])
    expect(page.locator(".reply").last).to_contain_text("Lovely.")
    stored(page, served, 4)
    assert served.turns(role="user") == ["Hello.", WORDS]
    assert "bees" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_a_draft_outlasts_a_reload_only_with_memory_on_and_talk_says_when_that_is_off(serve, browse):
    served = agreed(serve())
    page = visit(browse, served.url)
    page.locator("#message").fill("Half a thought")
    page.reload()
    expect(page.locator("#message")).to_have_value("Half a thought")
    button(page, "Privacy").click()
    page.get_by_label("Remember what I say").uncheck()
    button(page, "Save my choices").click()
    expect(page.get_by_text("this conversation is not kept")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0


def test_a_reply_that_is_muted_as_it_plays_stays_whole_and_escape_in_a_dialog_does_not_cut_it(serve, browse):
    served = agreed(serve(ScriptedLlm(LONG)))
    page = visit(browse, served.url)
    type_turn(page, "Count for me.")
    expect(page.locator(".reply")).to_contain_text("an AI")
    button(page, "Privacy").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    button(page, "Mute replies").click()
    type_turn(page, "Thanks.")
    expect(page.locator("#captions footer")).to_have_count(2)
    expect(page.locator(".reply").first).to_contain_text(LONG)
    assert "Interrupted" not in page.locator("#captions").inner_text()


def test_a_failing_llm_gets_plain_words_that_go_when_it_recovers_and_its_cause_is_logged(serve, browse, caplog):
    cause = "Nothing answers at http://127.0.0.1:1 (errno 111): check llm.base_url."
    page = visit(browse, agreed(serve(ScriptedLlm(ModelError(cause), "Lovely."))).url, muted=True)
    exchange(page, WORDS)
    expect(page.locator("#notice")).to_contain_text("couldn’t write a reply")
    assert "errno" not in page.content() and cause in caplog.text
    exchange(page, WORDS)
    expect(page.locator("#notice")).to_be_empty()


def test_forgetting_by_asking_takes_the_words_off_every_tab(serve, browse):
    served = agreed(serve(ScriptedLlm("I see.", "Wren is a fine name.")))
    page = visit(browse, served.url, muted=True)
    for text in (WORDS, "My sister is called Wren."):
        exchange(page, text)
    stored(page, served, 4)
    go(other := browse.tab(page.context, served.url), "Memory")
    go(other, "Past")
    expect(other.locator("#visits")).to_contain_text("Wren")
    exchange(page, "Forget what I said about Wren.")
    type_turn(page, "Yes.")
    expect(page.locator(".divider").last).to_have_text("Forgotten")
    expect(page.locator(".said")).to_have_text([f"You: {WORDS}"])
    for tab in (page, other):
        expect(tab.locator("body")).not_to_contain_text("Wren")


def test_a_reply_can_be_marked_which_feeds_what_is_learned_and_a_turn_can_be_forgotten(serve, browse):
    served = agreed(serve(ScriptedLlm("You should rest.", "Right you are.")))
    page, outcomes = visit(browse, served.url, muted=True), served.runtime.memory.outcomes
    exchange(page, "I am sad. What should I do?")
    stored(page, served, 2)
    for name, mark in (("This helped", True), ("This did not help", False)):
        button(page, name).click()
        expect(page.locator("#captions [aria-pressed=true]")).to_have_accessible_name(name)
        assert [each.helpful for each in outcomes.of("default")] == [mark]
    page.reload()
    button(page, "This did not help").and_(page.locator("[aria-pressed=true]")).click()
    expect(page.locator("#captions [aria-pressed=true]")).to_have_count(0)
    assert [each.helpful for each in outcomes.of("default")] == [None]
    button(page, "Forget this turn").click()
    expect(page.get_by_role("alertdialog")).to_contain_text("Heartsay: You should rest.")
    confirm(page)
    assert served.turns() == [] and "sad" not in page.locator("main").text_content()


def test_an_exercise_has_a_circle_that_keeps_its_pace_and_stops_with_it(serve, browse):
    page = browse.open(agreed(serve()).url)
    page.clock.install()
    script, pacer = Script(page), page.locator("#pacer")
    begin(page)
    script.say("Breathe with me.")
    script.send("state", state="speaking")
    for cue in ("in", "out"):
        script.send("reply", text=f"And {cue}.", seconds=600, cue=cue)
    expect(page.locator(".reply").last).to_contain_text("And out.")
    expect(pacer).to_contain_text("Breathe in")
    expect(page.locator("#why")).to_be_hidden()
    full = page.locator(".breath").bounding_box()["width"]
    page.clock.fast_forward("10:00")
    expect(pacer).to_contain_text("Breathe out")
    assert 0 < page.locator(".breath").bounding_box()["width"] < full * 0.6
    page.keyboard.press("Escape")
    expect(pacer).to_be_hidden()


def test_reminders_are_listed_and_one_that_falls_due_shows_on_any_view_without_a_call(serve, browse):
    served, now = agreed(serve()), datetime.now(UTC)
    book = served.runtime.memory.reminders
    book.write_in("default", Reminder(text="take my tablets", due=now - timedelta(hours=1), repeat=Repeat.DAILY))
    for text, hours in (("ring the ward", 2), ("<b>buy</b> milk", 50)):
        book.write_in("default", Reminder(text=text, due=now + timedelta(hours=hours)))
    page = browse.open(served.url)
    page.clock.install()
    page.reload()
    due = page.get_by_role("status", name="Reminders that are due")
    expect(due.locator("strong")).to_have_text(["Take my tablets"])
    button(due, "Done").click()
    go(page, "Memory")
    expect(page.locator("#reminders .text")).to_have_text(["Ring the ward", "Take my tablets", "<b>buy</b> milk"])
    button(page, "Cancel: <b>buy</b> milk").click()
    expect(page.locator("#reminders li")).to_have_count(2)
    assert "ring the ward" in browse.download(button(page, "Add to a calendar"))
    page.clock.fast_forward("02:01:00")
    expect(due.locator("strong")).to_have_text(["Ring the ward"])
    button(due, "Done").click()
    expect(due).to_be_empty()
    assert [each.text for each in book.all("default")] == ["take my tablets"]


def test_a_reminder_that_a_call_speaks_is_captioned_by_itself_and_none_shows_with_memory_off(serve, browse):
    served = agreed(serve())
    page, book = visit(browse, served.url, muted=True), served.runtime.memory.reminders
    exchange(page, "Hello.")
    for text in ("ring the ward", "feed the cat"):
        book.write_in("default", Reminder(text=text, due=datetime.now(UTC)))
    expect(page.locator(".reply")).to_contain_text(["Right you are.", "ring the ward", "feed the cat"])
    change_consent(served.runtime.memory, "default", remember=False)
    book.write_in("default", Reminder(text="water the beans", due=datetime.now(UTC)))
    page.reload()
    go(page, "Memory")
    expect(page.locator("#reminders")).to_contain_text("Water the beans")
    expect(page.locator("#due")).to_be_empty()
