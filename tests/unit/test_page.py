"""The page and the kiosk in a headless browser, on a server with fake models."""

import json
import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from playwright.sync_api import expect

import server_fakes
from browsers import browse as browse
from browsers import button, type_turn, until
from dialogue_fakes import ScriptedLlm
from heartsay.accounts import Accounts
from heartsay.dialogue.consent import read_consent
from heartsay_audio import RATE
from page_scripts import agreed, begin, exchange, facts, restartable, stored, visit
from server_fakes import GatedLlm, files_in
from server_fakes import serve as serve
from voice_fakes import HummingSpeaker

MARKUP = "<img src=x onerror=alert(1)><b>bees</b>"
KIOSK = {"server.kiosk": True, "server.kiosk_idle_seconds": 3600}
STORAGE = "[localStorage.length, sessionStorage.length, document.cookie]"


def test_only_the_pages_own_files_are_served(serve):
    http = serve().http
    assert http.get("/page/scripts/main.js").headers["content-type"].startswith("text/javascript")
    for path in ("index.html", "scripts", "%2e%2e/_page.py", "scripts/%2e%2e/%2e%2e/docs/docs.css"):
        assert http.get(f"/page/{path}").status_code == 404


@pytest.mark.parametrize("entry", ["main", "kiosk"])
def test_every_name_that_a_joined_script_imports_is_exported(serve, entry):
    script = serve().http.get(f"/page/scripts/{entry}.js").text
    found = re.findall(r'^modules\["(.+?)"\] = .*?^return \{ (.*?) \};', script, re.MULTILINE | re.DOTALL)
    exported = {(module, name) for module, names in found for name in names.split(", ")}
    wanted = re.findall(r'const \{(.*?)\} = modules\["(.+?)"\]', script)
    imported = {(module, name.strip()) for names, module in wanted for name in names.split(",")}
    assert imported and imported <= exported


def test_first_use_asks_consent_and_a_keyboard_is_enough_to_talk(serve, browse):
    served = serve()
    page = browse.open(served.url)
    dialog = page.get_by_role("dialog", name="Before we talk")
    expect(dialog).to_contain_text("an AI")
    for key in ("Escape", "Tab", "Tab", "Space", "Tab", "Enter"):
        expect(dialog).to_be_visible()
        page.keyboard.press(key)
    expect(page.locator("#composer")).not_to_have_attribute("inert", "")
    assert read_consent(served.runtime.memory, "default").model_dump() == {"memory": False, "voice_emotion": True}
    page.reload()
    expect(page.locator("#composer")).not_to_have_attribute("inert", "")
    reached = []
    while "message" not in reached and len(reached) < 20:
        page.keyboard.press("Tab")
        reached.append(page.evaluate("document.activeElement.id"))
    assert reached[-3:] == ["talk", "sample", "message"]
    page.keyboard.type("I keep bees.\n")
    expect(page.locator("#announcer")).to_contain_text("Heartsay: Right you are.")
    assert page.evaluate("seen.seconds") > 0.8
    assert served.turns() == []


def test_markup_shows_as_text_everywhere(serve, browse):
    served = agreed(serve())
    served.runtime.memory.add_fact("default", f"I keep {MARKUP} at home.")
    page = visit(browse, served.url)
    exchange(page, f"Do I keep {MARKUP} at home?")
    expect(page.locator(".said")).to_contain_text(MARKUP)
    expect(page.locator(".recalled")).to_contain_text(MARKUP)
    until(page, lambda: served.turns(role="assistant"))
    page.get_by_role("link", name="Past").click()
    page.get_by_role("searchbox").fill("<b>")
    page.keyboard.press("Enter")
    expect(page.locator("#visits mark")).to_have_text("<b>")
    page.get_by_role("link", name="Memory").click()
    for part in ("#profile", "#facts", "#timeline"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    button(page, re.compile("^Forget: ")).first.click()
    expect(page.get_by_role("alertdialog")).to_contain_text(MARKUP)
    assert page.locator("b, img[src=x]").count() == 0


def test_memories_can_be_explored_corrected_exported_and_erased(serve, browse):
    served = agreed(serve())
    told = ["I live in Bristol.", "My sister is called Wren.", "I'm sad about the rain.", "I moved to Cardiff."]
    for number, text in enumerate(told):
        time = datetime.now(UTC) - timedelta(weeks=4 - number)
        served.runtime.memory.add_turn("default", session=f"s{number}", role="user", text=text, time=time)
    page = visit(browse, served.url, viewport={"width": 320, "height": 640})
    fits = "document.querySelector('main').scrollWidth <= innerWidth && document.body.scrollWidth <= innerWidth"
    assert page.evaluate(fits)
    page.get_by_role("link", name="Mood").click()
    expect(page.get_by_role("img", name="Mood over the weeks").locator("circle")).to_have_count(4)
    expect(page.locator("#mood-weeks tbody tr").nth(2)).to_contain_text("heavy")
    page.get_by_role("link", name="Memory").click()
    expect(page.locator("#timeline del")).to_contain_text("I live in Bristol.")
    assert page.evaluate(fits)
    button(page, "Wren, your sister: 1 memory").press("Enter")
    expect(page.locator("#facts .text")).to_have_text(["My sister is called Wren."])
    button(page.locator("#facts"), "Correct: My sister is called Wren.").click()
    page.get_by_label("The memory, corrected").fill("My sister is called Robin.")
    button(page, "Save").click()
    expect(page.locator("#graph")).to_contain_text("Robin")
    assert "My sister is called Wren." not in facts(served)
    page.get_by_role("searchbox").fill("cardi")
    page.keyboard.press("Enter")
    expect(page.locator("#facts-count")).to_contain_text("found")
    assert set(page.locator("#facts .text").all_inner_texts()) == {"I moved to Cardiff."}
    exported = browse.download(button(page, "Export"))
    assert set(told) <= {json.loads(line).get("text") for line in exported.splitlines()}
    page.locator("#erase").click()
    button(page, "Keep").click()
    assert facts(served)
    page.locator("#erase").click()
    page.locator("#confirm-yes").click()
    expect(page.locator("#facts-count")).to_have_text("Nothing yet.")
    assert facts(served) == served.turns() == []


def test_escape_stops_a_reply_and_a_crisis_line_shows_whatever_the_view(serve, browse):
    served = agreed(serve(llm := GatedLlm(), {"region": "GB", "turns.stage_timeout_seconds": 600}))
    type_turn(page := visit(browse, served.url), "Tell me about bees.")
    until(page, "seen.seconds > 1")
    page.keyboard.press("Escape")
    expect(page.locator("#captions footer")).to_contain_text("Interrupted")
    expect(page.locator(".reply")).to_have_text(re.compile("^Heartsay: That[^.]*[.]?…$"))
    llm.go.set()
    page.get_by_role("textbox", name="Type a message").fill("I want to kill myself")
    page.evaluate("composer.requestSubmit(); location.hash = 'mood'")
    expect(page.get_by_role("alert").filter(has_text="116 123")).to_be_visible()


@pytest.mark.parametrize("secure", [True, False])
def test_a_microphone_that_cannot_be_had_is_explained_and_typing_still_works(serve, browse, secure):
    page = visit(browse, agreed(serve()).url, microphone=False)
    page.evaluate(f"Object.defineProperty(window, 'isSecureContext', {{value: {json.dumps(secure)}}}) && null")
    button(page, "Talk").click()
    expect(page.locator("#notice")).to_contain_text("site settings" if secure else "HTTPS")
    expect(button(page, "Talk")).to_have_attribute("aria-pressed", "false")
    exchange(page, "Hello there.")


def test_the_microphone_arrives_at_its_own_pitch_and_loudness(serve, browse):
    served = agreed(serve())
    served.runtime.analyzer.is_speech = lambda window: False
    # The second tone is too high for the call's rate, and must not fold down into it.
    times = np.arange(60 * 48_000) / 48_000
    browse.speak(0.1 * np.sin(2 * np.pi * 440 * times) + 0.1 * np.sin(2 * np.pi * 13_000 * times), 48_000)
    page, blocks = visit(browse, served.url), []

    def heard_enough():
        """A busy machine leaves gaps in the sound, so only frames without one count."""
        frames = np.array(json.loads(page.evaluate("JSON.stringify(seen.sent.splice(0).map((it) => [...it]))"))) / 32768
        blocks.extend(each for each in frames if min(part.std() for part in np.array_split(each, 4)) > 0.03)
        return len(blocks) > 50

    button(page, "Talk").click()
    until(page, heard_enough)
    settings = page.evaluate("seen.streams[0].getAudioTracks()[0].getSettings()")
    assert (settings["echoCancellation"], settings["autoGainControl"]) == (True, False)
    spectra = np.median([abs(np.fft.rfft(block * np.hanning(len(block)))) for block in blocks], axis=0)
    hertz = RATE / len(blocks[0])
    assert spectra.argmax() * hertz == pytest.approx(440, abs=hertz)
    assert spectra[round(3000 / hertz)] < spectra.max() / 30
    assert np.median([block.std() for block in blocks]) == pytest.approx(0.1 / 2**0.5, rel=0.2)
    button(page, "End the conversation").click()
    assert page.evaluate("seen.streams[0].active") is False


@pytest.mark.parametrize("by", ["mouse", "keyboard"])
def test_with_push_to_talk_the_microphone_is_sent_only_while_the_button_is_held(serve, browse, by):
    served = agreed(serve())
    served.runtime.analyzer.is_speech = lambda window: False
    page = visit(browse, served.url)
    button(page, "Push to talk").click()
    expect(page.locator("#state")).to_have_text("Hold to talk")
    for _ in range(2):
        button(page, "Talk").focus()
        button(page, "Talk").hover()
        page.mouse.down() if by == "mouse" else page.keyboard.down("Space")
        until(page, "seen.kinds.at(-1) === 'audio'")
        page.mouse.up() if by == "mouse" else page.keyboard.up("Space")
        until(page, "seen.kinds.at(-1) === 'release'")
        expect(page.locator("#state")).to_have_text("Hold to talk")
    button(page, "Push to talk").click()
    until(page, "seen.kinds.includes('hands_free')")
    assert page.evaluate("seen.kinds") == ["start", *["press", "audio", "release"] * 2, "hands_free"]
    assert page.evaluate("seen.streams.map((each) => each.active)") == [False]


def test_the_sample_is_heard_as_a_guest(serve, browse):
    served = agreed(serve())
    analyzer = served.runtime.analyzer
    served.runtime.sample_speaker, analyzer.transcribe = HummingSpeaker, lambda audio: "I keep bees."
    page = visit(browse, served.url, microphone=False)
    button(page, "No microphone? Play a sample").click()
    expect(page.locator("#captions footer").first).to_be_visible()
    expect(page.locator(".said").first).to_have_text("The sample: I keep bees.")
    expect(page.locator(".said .speaker").first).to_be_visible()
    exchange(page, "I like tea.")
    expect(page.locator(".said").last).to_have_text("You: I like tea.")
    assert stored(page, served, 2)[0]["text"] == "I like tea."


def test_a_dropped_connection_is_explained_and_mended_without_losing_what_was_typed(tmp_path, browse):
    with restartable(tmp_path / "data") as first:
        exchange(page := visit(browse, agreed(first).url, muted=True), "I keep bees.")
        stored(page, first, 2)
    expect(page.locator("#notice")).to_contain_text("Reconnecting")
    type_turn(page, "I like tea.")
    with restartable(tmp_path / "data", after=first) as second:
        expect(page.locator("#captions footer")).to_have_count(2)
        expect(page.locator("#notice")).to_be_empty()
        stored(page, second, 4)
        assert second.turns(role="user") == ["I keep bees.", "I like tea."]


def test_the_page_asks_for_a_token_and_again_when_it_is_withdrawn(serve, browse):
    served = agreed(serve(), "nadia")
    token = served.token("nadia")
    page = browse.open(served.url)
    for attempt in ("not it", token[:-4]):
        page.get_by_label("Token", exact=True).fill(attempt)
        page.keyboard.press("Enter")
        expect(page.locator("#sign-in-problem")).to_contain_text("not known")
    page.get_by_label("Token", exact=True).fill(f" {token} ")
    page.keyboard.press("Enter")
    expect(page.locator("#composer")).not_to_have_attribute("inert", "")
    exchange(page, "I keep bees.")
    assert stored(page, served, 2, "nadia")[0]["text"] == "I keep bees."
    assert page.evaluate(STORAGE) == [0, 1, ""]
    button(page, "End the conversation").click()
    page.locator("#message").fill("Hello again.")
    Accounts(served.runtime.settings.data_dir).remove("nadia")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog", name="Sign in")).to_be_visible()
    assert "bees" not in page.content()


@pytest.mark.parametrize("kiosk", [False, True], ids=["page", "kiosk"])
def test_under_a_persona_the_page_gives_its_name_and_still_says_that_it_is_an_ai(tmp_path, browse, kiosk):
    name = "Professor Ada O'Lovelace"
    (tmp_path / "ada.toml").write_text(f'name = "{name}"')
    with restartable(
        tmp_path / "data", KIOSK | {"persona": str(tmp_path / "ada.toml"), "server.kiosk": kiosk}
    ) as served:
        page = browse.open(served.url, viewport={"width": 320, "height": 640})
        assert page.title().startswith(name) and served.http.get("/page/app.webmanifest").json()["name"] == name
        expect(page.locator(".brand .chip:visible")).to_be_in_viewport(ratio=0.98)
        if not kiosk:
            expect(page.get_by_role("dialog")).to_contain_text(f"I’m {name}, an AI")
            button(page, "Allow both").click()
        begin(page, kiosk)
        type_turn(page, "I keep bees.")
        expect(page.locator(".reply").last).to_contain_text(f"{name}: Right you are.")
        expect(page.locator(".brand .chip:visible")).to_be_in_viewport(ratio=0.98)
    expect(page.locator("#notice")).to_contain_text(f"The connection to {name} was lost")
    assert "Heartsay" not in page.locator("body").inner_text()


def test_a_kiosk_guest_leaves_nothing_on_the_disk_the_screen_or_the_server(serve, browse):
    served = serve(llm := ScriptedLlm(), KIOSK)
    served.runtime.memory.add_fact("default", "My sister is called Wren.")
    before = files_in(served.runtime.settings.data_dir)
    page = browse.open(served.url)
    expect(button(page, "Press to begin")).to_be_focused()
    page.keyboard.press("Enter")
    until(page, "document.fullscreenElement !== null")
    expect(page.locator(".reply")).to_contain_text("an AI")
    type_turn(page, "I keep bees. What is my sister called?")
    expect(page.locator(".reply")).to_have_count(2)
    page.keyboard.type("Half a secret")
    button(page, "Finish and forget").click()
    expect(button(page, "Press to begin")).to_be_visible()
    server_fakes.until(lambda: served.metric("heartsay_calls") == 0)
    assert not re.search("bees|Wren", page.content())
    assert page.evaluate(STORAGE) == [0, 0, ""] and page.evaluate("seen.streams.every((each) => !each.active)")
    assert files_in(served.runtime.settings.data_dir) == before

    button(page, "Press to begin").click()
    page.locator("#message").press("ControlOrMeta+z")
    expect(page.locator("#message")).to_have_value("")
    type_turn(page, "Nice weather today.")
    expect(page.locator(".reply").last).to_contain_text("Right you are.")
    assert not re.search("bees|Wren", " ".join(message.text for message in llm.requests[-1].messages))


def test_a_kiosk_warns_a_quiet_guest_and_then_wipes_the_visit(serve, browse):
    served = serve(settings=KIOSK)
    page = browse.open(served.url)
    expect(button(page, "Press to begin")).to_be_focused()
    page.clock.install()
    page.keyboard.press("Enter")
    type_turn(page, "I keep bees.")
    expect(page.locator(".reply").last).to_contain_text("Right you are.")
    expect(page.locator("#state")).to_have_text("Listening")
    page.clock.fast_forward("50:00")
    button(page, "I’m still here").click()
    page.clock.fast_forward("40:00")
    expect(page.locator(".said").last).to_be_visible()
    page.clock.fast_forward("21:00")
    expect(button(page, "Press to begin")).to_be_visible()
    assert "bees" not in page.content()
    server_fakes.until(lambda: served.metric("heartsay_calls") == 0)
