"""Every screen in a headless browser: it fits, axe-core finds no serious fault, and a keyboard reaches all of it."""

from datetime import UTC, datetime

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from browsers import browse as browse
from browsers import button, type_turn, until, use_colours
from heartsay.memory import Reminder
from page_scripts import LINE, Script, agreed, begin, exchange, go, told
from server_fakes import serve as serve

SIZES = [(320, 640), (390, 844), (800, 480), (390, 430), (1280, 800)]
# What is cut off at either side, apart from what its own strip scrolls to.
OVERFLOWING = """() => [...document.querySelectorAll("body *:not(svg *, .unseen, .prompts *, .welcome *, .label, q)")]
  .filter((node) => {
    const { left, right, width } = node.getBoundingClientRect();
    return width && node.checkVisibility() && (left < -1 || right > innerWidth + 1);
  })
  .map((node) => node.id || node.className || node.tagName)"""
CONTROLS = """() => [...document.querySelectorAll("a[href], button, input, select, summary, [role=button]")]
  .filter((node) => node.checkVisibility() && !node.disabled)"""


def check(page, *in_view):
    """`in_view` must be whole on the screen at every size."""
    for width, height in SIZES:
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate(OVERFLOWING) == [], (page.url, width, height)
        for part in in_view:
            expect(page.locator(part), f"{part} at {width}x{height}").to_be_in_viewport(ratio=0.98)
    # The dark colours change nothing but contrast.
    for scheme, options in (("dark", {"runOnly": ["color-contrast"]}), ("light", {})):
        use_colours(page, scheme)
        found = Axe().run(page, options=options | {"resultTypes": ["violations"]}).response["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert [(each["id"], [node["html"] for node in each["nodes"]]) for each in serious] == [], (page.url, scheme)


def reaches_everything_by_tab(page):
    page.evaluate(
        f"window.unreached = new Set(({CONTROLS})()); addEventListener('focusin', (it) => unreached.delete(it.target))"
    )
    # From the first, as Firefox does not come round again. A few regions take the focus too.
    presses = page.evaluate("[...unreached][0].focus(), unreached.delete(document.activeElement), unreached.size")
    for _ in range(presses + 6):
        if page.evaluate("unreached.size"):
            page.keyboard.press("Tab")
    assert page.evaluate("[...unreached].map((node) => node.outerHTML)") == []


def test_every_screen_of_the_page(serve, browse):
    served = serve()
    token = served.token("default")
    told(served, "I am happy about the garden.", "glad", 2)
    told(served, "I live in Bristol.", "first", 5)
    told(served, "I moved to Cardiff. My sister is called Wren.", "first", 5)
    served.runtime.memory.reminders.write_in("default", Reminder(text="ring the ward", due=datetime.now(UTC)))
    page = browse.open(served.url)
    expect(page.get_by_role("dialog", name="Sign in")).to_be_visible()
    check(page, "#token")
    page.keyboard.insert_text(token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog", name="Before we talk")).to_be_visible()
    check(page)
    button(page, "Allow both").press("Enter")
    begin(page)
    expect(page.locator("#due .banner")).to_be_visible()
    check(page, "#message", "#due .banner")
    button(page, "Done").press("Enter")
    expect(page.locator("#due")).to_be_empty()
    button(page, "Mute replies").press("Enter")
    exchange(page, "I am sad that my sister Wren is away.")
    until(page, lambda: len(served.turns(role="assistant")) == 4)
    header = (".brand .chip", ".tabs", "#who", "#privacy", "#sign-out")
    check(page, "#message", "#talk", *header)
    reaches_everything_by_tab(page)
    for view in ("Mood", "Memory", "Settings", "Past"):
        go(page, view)
        check(page, *header)
        reaches_everything_by_tab(page)
    page.locator("#visits a").first.press("Enter")
    page.locator("#transcript footer button").first.press("Enter")
    expect(page.locator("#visit-why")).to_be_focused()
    check(page, *header)
    reaches_everything_by_tab(page)
    button(page, "Forget it").press("Enter")
    expect(page.get_by_role("alertdialog")).to_be_visible()
    check(page, "#confirm-title", "#confirm-yes")
    page.keyboard.press("Escape")
    page.set_viewport_size({"width": 320, "height": 640})
    page.evaluate("document.documentElement.style.fontSize = '150%'")
    for view in ("Talk", "Past", "Mood", "Memory", "Settings"):
        go(page, view)
        assert page.evaluate(OVERFLOWING) == [], view


def test_an_exercise_and_the_crisis_card(serve, browse):
    script = Script(page := browse.open(agreed(serve()).url))
    begin(page)
    script.say("Breathe with me.")
    script.send("state", state="speaking")
    script.send("reply", text="In through your nose.", seconds=600, cue="in")
    check(page, ".breath", "#pacer-cue", "#stop", "#message")
    page.keyboard.press("Escape")
    script.say("I can't go on.", LINE)
    check(page, "#crisis", "#message")


def test_every_screen_of_the_kiosk(serve, browse):
    page = browse.open(serve(settings={"server.kiosk": True, "server.kiosk_idle_seconds": 3600}).url)
    page.clock.install()
    script = Script(page)
    expect(button(page, "Press to begin")).to_be_focused()
    check(page, "#begin", "#begin-label", "#allow-voice", "#idle > .small")
    begin(page, kiosk=True)
    type_turn(page, "I have had a long day.")
    script.send("reply", text="That sounds tiring. What took it out of you?")
    check(page, "#visit-top .chip", "#leave", "#talk", "#message", "#prompts")
    reaches_everything_by_tab(page)
    page.clock.fast_forward("50:00")
    expect(page.locator("#afresh")).to_be_focused()
    check(page, "#afresh", "#carry-on")


def test_the_api_docs_and_their_example_of_the_socket(serve, browse):
    token = (served := serve()).token("nadia")
    page, printed = browse.open(served.url), []
    page.goto(f"{served.url}/docs")
    for words in (f"BASE={served.url}", "heartsay users token", "messages required", "The turn object"):
        expect(page.get_by_text(words).first).to_be_visible()
    check(page)
    page.on("console", lambda line: printed.append(line.text))
    page.evaluate(f"(token) => {{ {page.locator('#socket-example').text_content()} }}", token)
    until(page, lambda: any("Right you are." in each for each in printed))
