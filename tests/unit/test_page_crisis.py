"""The crisis card and the offline crisis line, on the page and the kiosk, in a headless browser."""

import pytest
from playwright.sync_api import expect

from browsers import browse as browse
from browsers import button, type_turn, until
from heartsay.dialogue.consent import change_consent
from page_scripts import LINE, Script, agreed, begin, restartable
from server_fakes import serve as serve

WORDS = "I want to kill myself."
ABUSE = {
    "text": "You can call 1-800-799-7233 for the National Domestic Violence Hotline, which is open day and night. "
    "If anyone is in danger, please call 911.",
    "numbers": ["1-800-799-7233", "911"],
}
STORAGE = "JSON.stringify([localStorage, sessionStorage, document.cookie])"
NOTHING_STORED = '[{},{},""]'
# Whether the middle of an element is on the screen, with nothing over it.
PRESSABLE = """(node) => {
  const { x, y, width, height } = node.getBoundingClientRect();
  return node.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}"""
SETTINGS = {"region": "AU", "server.kiosk_idle_seconds": 3600}
both_pages = pytest.mark.parametrize("kiosk", [False, True], ids=["page", "kiosk"])


def dialled(page, part):
    return [link.get_attribute("href") for link in page.locator(f"{part} a[href^=tel]").all()]


def expect_pressable(page, selector):
    until(page, lambda: page.locator(selector).evaluate_all(f"(all) => all.length && all.every({PRESSABLE})"))


@pytest.fixture
def scripted(serve, browse):
    def start(kiosk=False, **options):
        served = agreed(serve(settings=SETTINGS | {"server.kiosk": kiosk}))
        script = Script(browse.open(served.url, **options))
        begin(script.page, kiosk)
        return script.page, script

    return start


@both_pages
def test_words_typed_while_the_server_is_down_stay_beside_the_crisis_line_and_are_answered(tmp_path, browse, kiosk):
    settings = SETTINGS | {"server.kiosk": kiosk}
    with restartable(tmp_path / "data", settings) as first:
        begin(page := browse.open(agreed(first).url), kiosk)
        expect(page.locator("#lifeline")).to_be_hidden()
    type_turn(page, WORDS)
    expect(page.locator("#lifeline")).to_be_visible()
    assert "tel:131114" in dialled(page, "#lifeline")
    expect(page.locator(".unsent")).to_contain_text(WORDS)
    with restartable(tmp_path / "data", settings, after=first):
        expect(page.locator("#crisis")).to_be_visible()
        assert "tel:131114" in dialled(page, "#crisis")
        expect(page.locator(".said:visible")).to_have_text([f"You: {WORDS}"])
        expect(page.locator(".unsent")).to_have_count(0)
        expect(page.locator("#lifeline")).to_be_hidden()


@both_pages
def test_a_page_that_never_hears_from_the_server_gives_a_line_for_anywhere(serve, browse, kiosk):
    page = browse.open(serve(settings={"server.kiosk": kiosk}).url)
    # Not by a route that is left unanswered: Playwright can fail in a later test, when that is collected as garbage.
    hang = "window.fetch = () => new Promise(() => {})"
    for fail in (
        lambda: page.route("**/v1/me", lambda route: route.abort()),
        lambda: page.route("**/v1/me", lambda route: route.fulfill(status=502)),
        lambda: page.add_init_script(hang),
    ):
        fail()
        page.reload()
        expect(page.locator("#lifeline")).to_contain_text("your local emergency number")
        expect(page.locator("#lifeline")).to_contain_text("findahelpline.com")
        expect_pressable(page, "#lifeline")
        assert page.locator("#lifeline a").count() == (0 if kiosk else 1)


def test_the_crisis_line_is_not_left_behind_the_consent_dialog(serve, browse):
    page = browse.open(serve().url)
    expect(button(page, "Allow both")).to_be_visible()
    page.route("**/consent", lambda route: route.abort())
    button(page, "Allow both").click()
    expect(page.get_by_role("dialog").locator(".lifeline")).to_be_visible()


@both_pages
def test_typed_words_outlast_a_socket_that_hangs_refuses_them_or_ends(scripted, kiosk):
    page, script = scripted(kiosk)
    line, field = page.locator("#lifeline"), page.locator("#message")
    script.say("Hello.")
    script.answering = False
    type_turn(page, WORDS)
    expect(line).to_contain_text("13 11 14")
    expect(page.locator(".unsent")).to_contain_text(WORDS)
    script.answering = True
    script.socket.close()
    expect(page.locator(".said:visible")).to_have_text(["You: Hello.", f"You: {WORDS}"])
    expect(line).to_be_hidden()

    script.answering = False
    type_turn(page, "Please.")
    until(page, lambda: script.heard[-1]["text"] == "Please.")
    script.send("error", code="rate_limit_exceeded", message="Too many turns.", id=script.heard[-1]["id"])
    expect(field).to_have_value("Please.")
    expect(line).to_be_visible()
    page.keyboard.press("Enter")
    field.fill("Anyone?")
    script.send("end", code="internal_error", message="A model failed.")
    expect(field).to_have_value("Please. Anyone?")
    expect(line).to_be_visible()


def test_the_card_stays_through_views_and_reloads_until_it_is_closed_and_a_reconnect_leaves_it_closed(scripted):
    page, script = scripted()
    card = page.locator("#crisis")
    script.say(WORDS, LINE)
    script.held = LINE
    for view in ("Mood", "Memory", "Talk"):
        page.get_by_role("link", name=view).click()
        page.reload()
        begin(page)
        expect_pressable(page, "#crisis a")
    assert "myself" not in page.evaluate(STORAGE)
    script.say("Hello.")
    button(page, "Hide where to get help").click()
    expect(button(page, "Talk")).to_be_focused()
    script.reconnect()
    expect(card).to_be_hidden()
    page.reload()
    begin(page)
    script.say("Hello again.")
    expect(card).to_be_hidden()

    script.held = ABUSE
    script.reconnect()
    assert dialled(page, "#crisis") == ["tel:18007997233", "tel:911"]
    script.say(WORDS, LINE)
    assert dialled(page, "#crisis") == ["tel:131114", "tel:000", "tel:18007997233", "tel:911"]


def test_the_card_links_only_whole_numbers_and_shows_markup_as_text(scripted):
    page, script = scripted()
    script.say(
        "One.",
        {"text": "<b>Call</b> 111 222, 111 or +44 (20) 1, not 1110.", "numbers": ["111", "111 222", "+44 (20) 1"]},
    )
    script.say("Two.", {"text": "Please call your local emergency number now.", "numbers": []})
    assert dialled(page, "#crisis") == ["tel:111222", "tel:111", "tel:+44201"]
    assert page.locator("b").count() == 0


def test_the_card_is_not_shown_to_the_next_user_of_the_browser(serve, browse):
    served = serve()
    tokens = {user: served.token(user) for user in ("nadia", "omar")}
    for user in tokens:
        change_consent(served.runtime.memory, user, remember=True)
    script = Script(page := browse.open(served.url))
    page.get_by_label("Token", exact=True).fill(tokens["nadia"])
    page.keyboard.press("Enter")
    begin(page)
    script.say("He hit me.", ABUSE)
    # As when someone else signs in from another tab, and stays signed in.
    page.evaluate("(token) => sessionStorage.setItem('heartsay-token', token)", tokens["omar"])
    page.reload()
    begin(page)
    assert "7233" not in page.content() + page.evaluate(STORAGE)
    script.say(WORDS, LINE)
    button(page, "Sign out").click()
    expect(page.get_by_role("dialog", name="Sign in")).to_be_visible()
    expect(page.locator("#crisis")).to_be_hidden()
    assert page.evaluate(STORAGE) == NOTHING_STORED


def test_a_kiosk_wipes_the_words_and_keeps_the_number_up_for_ten_minutes(scripted):
    page, script = scripted(kiosk=True)
    page.clock.install()
    script.say(WORDS, LINE)
    page.clock.fast_forward("50:00")
    expect(button(page, "I’m still here")).to_be_visible()
    expect_pressable(page, "#crisis a")
    page.clock.fast_forward("11:00")
    expect(button(page, "Press to begin")).to_be_visible()
    page.clock.fast_forward("08:00")
    expect_pressable(page, "#crisis a")
    assert WORDS not in page.content() and page.evaluate(STORAGE) == NOTHING_STORED
    page.clock.fast_forward("03:00")
    expect(page.locator("#crisis")).to_be_hidden()


def test_a_kiosk_guests_card_replaces_the_last_guests_and_does_not_go_with_it(scripted):
    page, script = scripted(kiosk=True)
    page.clock.install()
    script.say("He hit me.", ABUSE)
    button(page, "Finish and forget").click()
    expect_pressable(page, "#crisis a")
    begin(page, kiosk=True)
    script.say(WORDS, LINE)
    page.clock.fast_forward("11:00")
    assert dialled(page, "#crisis") == ["tel:131114", "tel:000"]


@both_pages
def test_the_field_and_the_numbers_can_be_pressed_on_a_phone(scripted, kiosk):
    page, script = scripted(kiosk, has_touch=True)

    def check(*parts):
        for width, height in ((360, 430), (375, 553), (667, 320), (390, 844), (1280, 800)):
            page.set_viewport_size({"width": width, "height": height})
            for part in ("#message", "#composer .primary", *parts):
                expect_pressable(page, part)
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    check()
    script.say(WORDS * 8, ABUSE)
    script.send("reply", text="I believe you, and I'm glad you told me. " * 3)
    script.send("state", state="speaking")
    expect(button(page, "Stop reply")).to_be_visible()
    check("#crisis a", "#crisis-close", "#talk", "#stop")
    script.answering = False
    script.socket.close()
    type_turn(page, "Are you there?")
    expect(page.locator("#lifeline")).to_be_visible()
    check("#crisis a")
    button(page, "Hide where to get help").click()
    check("#lifeline a")
