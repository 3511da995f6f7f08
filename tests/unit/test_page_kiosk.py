"""A kiosk that is left alone, in a headless browser: when it takes its guest to have left, and what it outlives."""

import pytest
from playwright.sync_api import expect

from browsers import browse as browse
from browsers import button, tap, until
from dialogue_fakes import ScriptedLlm
from heartsay.errors import ModelError
from heartsay.server import kiosk
from page_scripts import Script, begin, restartable
from server_fakes import serve as serve

SECRET = "I failed my exam."
GUEST, PASSER_BY = -20, -38
# The time-out is an hour, so that real seconds do not count. A minute here stands for a second of the default.
SETTINGS = {"server.kiosk": True, "server.kiosk_idle_seconds": 3600}
# Gives the page frames at a chosen level, as if from the microphone.
MICROPHONE = """
window.AudioWorkletNode = class extends AudioWorkletNode {
  constructor(...options) {
    super(...options);
    window.hear = (decibels, frames) => {
      const data = new Int16Array(320).fill(32767 * 10 ** (decibels / 20));
      while (frames--) this.port.onmessage({ data });
    };
  }
};
"""


class Lobby(Script):
    def speak(self, text, decibels):
        """A spoken turn, and its reply."""
        until(self.page, "Boolean(window.hear)")
        self.page.evaluate("hear(-90, 100)")
        self.enter("hearing")
        self.page.evaluate(f"hear({decibels}, 50)")
        for final in (False, True):
            self.send("transcript", text=text, final=final)
        self.enter("speaking")
        self.enter("listening")

    def enter(self, state):
        self.send("state", state=state)
        expect(self.page.locator("#talk")).to_have_attribute("data-state", state)

    def wait(self, minutes):
        self.page.clock.fast_forward(minutes * 60_000)

    def is_wiped(self):
        expect(button(self.page, "Press to begin")).to_be_visible()
        return SECRET not in self.page.content()


@pytest.fixture
def lobby(serve, browse):
    page = browse.open(serve(settings=SETTINGS).url, has_touch=True)
    page.add_init_script(MICROPHONE)
    page.clock.install()
    made = Lobby(page)
    begin(page, kiosk=True)
    return made


@pytest.mark.parametrize("typed", [False, True], ids=["spoke", "typed"])
def test_passers_by_do_not_keep_a_departed_guests_visit_open(lobby, typed):
    lobby.say(SECRET) if typed else lobby.speak(SECRET, GUEST)
    lobby.wait(40)
    lobby.speak("Shall we get lunch?", PASSER_BY)
    lobby.wait(21)
    assert lobby.is_wiped()


def test_a_voice_as_near_as_the_guests_keeps_a_visit_open_but_not_for_ever(lobby):
    lobby.speak(SECRET, GUEST)
    for _ in range(4):
        lobby.wait(35)
        expect(lobby.page.get_by_text(SECRET)).to_be_visible()
        lobby.speak("And another thing.", GUEST - 5)
    lobby.wait(26)
    expect(button(lobby.page, "I’m still here")).to_be_visible()
    lobby.speak("Yes, still here.", GUEST)
    lobby.wait(15)
    assert lobby.is_wiped()


def test_the_warning_hides_the_visit_and_either_way_out_wipes_it(lobby):
    page = lobby.page
    for way_out in ("Finish and forget", "Start afresh"):
        lobby.say(SECRET)
        page.locator("#message").fill("Half a secret")
        lobby.wait(46)
        expect(button(page, "I’m still here")).to_be_visible()
        tap(page.locator("#visit-top .brand"))
        page.keyboard.press("Escape")
        expect(page.get_by_text(SECRET)).to_be_hidden()
        expect(page.locator("#message")).to_be_hidden()
        tap(button(page, way_out))
        assert lobby.is_wiped()
        begin(page, kiosk=True)
        expect(page.locator("#message")).to_have_value("")


def test_a_shorter_time_out_after_a_restart_comes_with_its_warning(lobby):
    lobby.say(SECRET)
    lobby.ready = {"idle_seconds": 1200}
    lobby.reconnect()
    lobby.wait(16)
    expect(button(lobby.page, "I’m still here")).to_be_visible()
    lobby.wait(5)
    assert lobby.is_wiped()


def test_a_guest_is_never_shown_a_technical_error(lobby):
    lobby.send("end", code="unavailable", message="Neo4j at bolt://db does not answer.")
    expect(lobby.page.locator("#notice")).to_have_text("Sorry, that didn’t work. Please try again in a moment.")
    tap(button(lobby.page, "Tell me a joke"))
    expect(lobby.page.locator(".said:visible")).to_have_text(["You: Tell me a joke"])
    expect(lobby.page.locator("#notice")).to_be_empty()


def test_it_waits_for_its_llm_says_so_and_recovers(serve, browse, monkeypatch):
    def down():
        raise ModelError("Nothing answers at http://127.0.0.1:1.")

    monkeypatch.setattr(kiosk, "CHECK_SECONDS", 0)
    served = serve(llm := ScriptedLlm(), SETTINGS)
    llm.check = down
    page = browse.open(served.url)
    expect(button(page, "Press to begin")).to_be_disabled()
    expect(page.get_by_text("I’m getting ready")).to_be_in_viewport()
    expect(page.locator("#lifeline")).to_be_visible()
    del llm.check
    expect(button(page, "Press to begin")).to_be_enabled()
    expect(page.locator("#lifeline")).to_be_hidden()
    begin(page, kiosk=True)


def test_begin_while_the_server_is_down_reconnects_and_does_not_blame_the_microphone(tmp_path, browse):
    with restartable(tmp_path / "data", SETTINGS) as first:
        page = browse.open(first.url)
        expect(button(page, "Press to begin")).to_be_focused()
    expect(page.get_by_text("I’m getting ready")).to_be_visible()
    button(page, "Press to begin").click()
    expect(page.locator("#notice")).to_contain_text("Reconnecting")
    expect(page.locator("#no-microphone")).to_be_hidden()
    with restartable(tmp_path / "data", SETTINGS, after=first):
        expect(page.locator(".reply")).to_contain_text("an AI")
        until(page, "seen.kinds.includes('audio')")


def test_without_a_microphone_a_guest_can_go_on_by_touch_and_staff_are_told_why(serve, browse):
    page = browse.open(serve(settings=SETTINGS).url, microphone=False, has_touch=True)
    tap(button(page, "Press to begin"))
    expect(page.get_by_text("Please tell a member of staff")).to_be_visible()
    expect(page.get_by_text("site settings")).to_be_hidden()
    tap(button(page, "I've had a hard day"))
    expect(page.locator(".reply").last).to_contain_text("Right you are.")
    tap(page.get_by_text("For staff", exact=True))
    expect(page.get_by_text("site settings")).to_be_visible()


def test_a_double_tap_on_begin_is_one_start(serve, browse):
    Script(page := browse.open(serve(settings=SETTINGS).url, has_touch=True))
    expect(button(page, "Press to begin")).to_be_focused()
    # The second tap falls on whatever has come under the finger, which at some sizes is the talk button.
    page.evaluate("for (const id of ['begin', 'talk']) document.getElementById(id).click()")
    expect(page.locator("#state")).to_have_text("Listening")
    assert page.evaluate("seen.streams.map((each) => each.active)") == [True]
