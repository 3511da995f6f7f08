"""Settings, and what a phone needs, in a headless browser. Safari's own interfaces are stood in for."""

import pytest
from playwright.sync_api import expect

from browsers import FIREFOX, button, until
from browsers import browse as browse
from dialogue_fakes import ScriptedLlm
from page_scripts import Script, agreed, begin, exchange, go, last_prompt, restartable, visit
from server_fakes import serve as serve
from voice_fakes import HummingSpeaker

VOICE = "en_GB-cori-high"
PHONE = """
navigator.audioSession = {};
navigator.wakeLock.request = async () => {
  seen.awake = true;
  return { release: () => (seen.awake = false) };
};
"""


def test_a_voice_is_heard_before_it_is_chosen_and_every_setting_reaches_the_conversation(serve, browse):
    served, chosen = agreed(serve(llm := ScriptedLlm("Is it mauve?", "Right you are."))), HummingSpeaker()
    served.runtime.installed_voices, served.runtime.speaker_for = lambda: [VOICE], lambda voice: chosen
    page = visit(browse, served.url, muted=True)
    exchange(page, "Guess the colour.")
    go(page, "Settings")
    page.get_by_label("Voice").first.select_option(VOICE)
    page.get_by_label("Pace").fill("0.8")
    expect(page.get_by_text("Not saved yet.")).to_be_in_viewport()
    page.evaluate("HTMLMediaElement.prototype.play = async () => (seen.played = true); 0")
    button(page, "Hear it").click()
    until(page, "seen.played")
    assert chosen.deliveries[0].pace == 0.8 and served.http.get("/v1/users/default/settings").json()["pace"] == 1
    page.get_by_label("What to call you").fill("Jo")
    for label, choice in {"Questions": "Fewer", "Time zone": "Asia/Tokyo", "Country": "United Kingdom"}.items():
        page.get_by_role("combobox", name=label).select_option(label=choice)
    button(page, "Save").click()
    expect(page.locator("#settings-status")).to_have_text("Saved.")
    expect(page.locator("#region-line")).to_contain_text("116 123")
    go(page, "Mood")
    expect(page.locator("#mood-weeks")).to_contain_text("Asia/Tokyo time")
    go(page, "Talk")
    button(page, "Mute replies").click()
    exchange(page, "Try again.")
    assert all(each in last_prompt(llm) for each in ("Call me Jo.", "fewer questions", "Is it mauve?"))
    assert "Right you are." in chosen.said


def test_the_microphone_push_to_talk_and_the_colours_are_kept_by_the_device(serve, browse):
    Script(page := browse.open(agreed(serve()).url, permissions=["microphone"]))
    go(page, "Settings")
    if button(page, "List the microphones").is_visible():
        button(page, "List the microphones").click()
    other = "Monitor of room" if FIREFOX else "Fake Audio Input 2"
    page.get_by_role("combobox", name="Microphone").select_option(label=other)
    page.get_by_role("switch", name="Push to talk").check()
    page.get_by_label("Colours").last.select_option("Dark")
    go(page, "Talk")

    def held():
        expect(page.locator("#state")).to_have_text("Hold to talk")
        button(page, "Talk").focus()
        page.keyboard.down("Space")
        until(page, "seen.streams.at(-1)?.active")
        page.keyboard.up("Space")
        return page.evaluate("seen.streams.at(-1).getTracks()[0].label")

    assert held() == other
    page.evaluate("localStorage.setItem('heartsay-microphone', 'unplugged')")
    page.reload()
    begin(page)
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    assert held() != other


def test_a_call_keeps_a_phone_awake_and_audible_and_its_keyboard_leaves_the_field_in_reach(serve, browse):
    page = browse.open(agreed(serve()).url, viewport={"width": 390, "height": 844})
    page.add_init_script(PHONE)
    Script(page)
    begin(page)
    state = "[seen.awake ?? false, navigator.audioSession.type]"
    assert page.evaluate(state) == [False, "playback"]
    button(page, "Talk").click()
    expect(page.locator("#state")).to_have_text("Listening")
    assert page.evaluate(state) == [True, "play-and-record"]
    page.evaluate(
        """Object.defineProperty(visualViewport, "height", { value: 430 }).dispatchEvent(new Event("resize"))"""
    )
    assert page.locator("#message").evaluate("(field) => field.getBoundingClientRect().bottom") <= 430
    button(page, "End the conversation").click()
    assert page.evaluate(state) == [False, "playback"]


@pytest.mark.skipif(FIREFOX, reason="Only Chromium says how it has read a manifest.")
def test_the_page_can_be_installed(serve, browse):
    page = browse.open(url := serve().url)
    app = page.context.new_cdp_session(page).send("Page.getAppManifest")
    assert (app["errors"], app["manifest"]["display"], app["manifest"]["startUrl"]) == ([], "kStandalone", f"{url}/")
    assert all(page.request.get(icon["url"]).body().startswith(b"\x89PNG") for icon in app["manifest"]["icons"])


def test_the_page_keeps_its_own_files_and_opens_with_a_crisis_line_while_the_server_is_away(tmp_path, browse):
    with restartable(tmp_path / "data") as served:
        page = visit(browse, agreed(served).url, service_workers="allow")
        until(page, "Boolean(navigator.serviceWorker.controller)")
        page.reload()
        begin(page)
        kept = page.evaluate(
            "caches.open('heartsay-page').then((it) => it.keys()).then((all) => all.map((it) => it.url))"
        )
        assert [url for url in kept if not url.startswith(f"{served.url}/page/")] == [f"{served.url}/"]
    page.reload()
    expect(page.locator("#lifeline")).to_contain_text("your local emergency number")
