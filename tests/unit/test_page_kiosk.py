"""When a kiosk takes its guest to have left, in headless Chromium on a clock that the test moves."""

import pytest
from playwright.sync_api import expect

from browsers import browse as browse
from browsers import button, until
from page_scripts import Script, begin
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
        page.touchscreen.tap(20, 500)
        page.keyboard.press("Escape")
        expect(page.get_by_text(SECRET)).to_be_hidden()
        expect(page.locator("#message")).to_be_hidden()
        button(page, way_out).tap()
        assert lobby.is_wiped()
        begin(page, kiosk=True)
        expect(page.locator("#message")).to_have_value("")
