"""The Memory view in a headless browser: the profile, long lists, corrections and imports."""

import json
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from browsers import browse as browse
from browsers import button
from page_scripts import agreed, confirm, facts, go, told, visit
from server_fakes import serve as serve


def correct(within, text, to):
    button(within, f"Correct: {text}").click()
    within.page.keyboard.press("ControlOrMeta+a")
    within.page.keyboard.insert_text(to) if to else within.page.keyboard.press("Backspace")


def test_about_me_leads_and_each_part_can_be_corrected(serve, browse):
    served = agreed(serve())
    parts = {
        "Who you are": "I live in Bristol.",
        "Your people": "My sister is called Wren.",
        "Coming up": "My exam is",
        "What helps": "Walking helps me.",
        "What does not help": "Counting did not help.",
    }
    for text in parts.values():
        told(served, f"{text} tomorrow." if "exam" in text else text, days=0)
    go(page := visit(browse, served.url), "Memory")
    expect(page.locator("#view-memory h2").first).to_have_text("About me")
    for title, text in parts.items():
        expect(page.get_by_role("region", name=title, exact=True).locator(".text")).to_contain_text(text)
    correct(page.locator("#profile"), "Walking helps me.", "Swimming helps me.")
    button(page, "Save").click()
    expect(page.get_by_role("region", name="What helps", exact=True)).to_contain_text("Swimming helps me.")
    assert "Walking helps me." not in facts(served)


def test_all_that_was_said_can_be_seen_and_searched_by_pages(serve, browse):
    served = agreed(serve())
    for number in range(40):
        told(served, f"Drizzle again, number {number}.")
    go(page := visit(browse, served.url), "Memory")
    expect(page.locator("#facts-count")).to_have_text("40 things you said, newest first")
    page.get_by_role("searchbox", name="Search memories").fill("drizzle")
    page.keyboard.press("Enter")
    expect(page.locator("#facts-count")).to_have_text("40 memories found")
    button(page, "Show more").click()
    expect(page.locator("#facts .text")).to_have_text([f"Drizzle again, number {each}." for each in range(40)][::-1])


def test_a_long_list_keeps_its_place_and_its_drafts_and_has_filters_and_an_order(serve, browse):
    served = agreed(serve())
    memory, names = served.runtime.memory, [f"{first}a{last}" for last in "xpntm" for first in "ZWVTRPNMKD"]
    for text in ("I live in Bristol.", "I moved to Cardiff.", *(f"{name} is my cousin." for name in names)):
        memory.add_turn("default", session="s", role="user", text=text)
    go(page := visit(browse, served.url), "Memory")
    page.get_by_label("Which changes").select_option("Changed or ended")
    expect(page.locator("#timeline li .text")).to_contain_text(["Cardiff", "Bristol"])
    expect(page.locator("#timeline li")).to_have_count(1)
    page.get_by_text(", by name").click()
    listed = page.locator("#graph details button")
    expect(listed).to_contain_text(["Cousin (50)", "Dam (1)", "Dan (1)", "Zax (1)"])
    page.get_by_label("Find a name").fill("za")
    expect(listed).to_have_text([f"{name} (1)" for name in sorted(names) if name[0] == "Z"])

    page.get_by_label("Which memories").select_option("Facts")
    expect(page.locator("#facts-count")).to_have_text("51 facts, newest first")
    rows = page.locator("#facts")
    page.locator("#facts + button").click()
    correct(rows, "Tax is my cousin.", "Tax is my aunt.")
    correct(rows, "Vax is my cousin.", "Vax is my uncle.")
    patches = []
    page.on("request", lambda each: patches.append(each.url) if each.method == "PATCH" else None)
    button(page, "Save").last.evaluate("(save) => [save.click(), save.click()]")
    expect(page.locator("#announcer")).to_have_text("Corrected.")
    assert len(patches) == 1 and facts(served).count("Vax is my uncle.") == 1
    button(rows, "Forget: Rax is my cousin.").click()
    confirm(page)
    expect(page.get_by_label("The memory, corrected")).to_have_value("Tax is my aunt.")
    expect(rows.locator("li")).to_have_count(50)
    expect(rows.get_by_text("Pax is my cousin.")).to_be_in_viewport()
    expect(rows.locator("li:focus")).to_have_count(1)


def test_a_failure_gets_a_plain_message_where_the_person_is_looking(serve, browse):
    served = agreed(serve())
    served.runtime.memory.add_fact("default", "I keep bees.")
    go(page := visit(browse, served.url), "Memory")
    correct(page.locator("#facts"), "I keep bees.", "")
    button(page, "Save").click()
    expect(page.locator("#facts").get_by_role("alert")).to_contain_text("Write what is true instead.")
    failure = {"error": {"message": "Neo4j at bolt://db does not answer."}}
    for answer, words in (
        (lambda route: route.abort(), "cannot be reached"),
        (lambda route: route.fulfill(status=503, json=failure), "could not do that just now"),
    ):
        page.route("**/consent", answer)
        button(page, "Privacy").click()
        expect(page.locator("#problem")).to_contain_text(words)
        expect(page.locator("#problem")).to_be_in_viewport()


def test_an_export_and_other_assistants_chats_are_imported_with_progress_and_a_bad_file_is_named(serve, browse):
    served, time = agreed(serve()), (datetime.now(UTC) - timedelta(days=2)).timestamp()
    told(served, "I keep bees.")
    go(page := visit(browse, served.url), "Memory")
    exported = browse.download(button(page, "Export"))
    page.locator("#erase").click()
    page.locator("#confirm-yes").click()
    button(page, "Allow both").click()
    message = {
        "author": {"role": "user"},
        "create_time": time,
        "content": {"content_type": "text", "parts": ["I like figs."]},
    }
    said = {"parentId": None, "role": "user", "content": "I play chess.", "timestamp": time}
    files = {
        "I keep bees.": exported,
        "I like figs.": json.dumps([{"id": "a", "current_node": "a", "mapping": {"a": {"message": message}}}]),
        "I play chess.": json.dumps([{"id": "b", "chat": {"history": {"currentId": "a", "messages": {"a": said}}}}]),
    }
    page.evaluate("""() => {
      const bar = document.querySelector("progress");
      const note = () => (seen.progress ||= !bar.hidden && bar.position >= 0);
      new MutationObserver(note).observe(bar, { attributes: true });
    }""")

    def choose(content):
        with page.expect_file_chooser() as chooser:
            button(page, "Import").click()
        chooser.value.set_files({"name": "file.json", "mimeType": "application/json", "buffer": content.encode()})

    for fact, content in files.items():
        choose(content)
        expect(page.locator("#profile")).to_contain_text(fact)
        expect(page.locator("#import-status")).to_contain_text("Imported")
    assert page.evaluate("seen.progress")
    choose("{")
    expect(page.locator("#problem")).to_contain_text("The file")
    assert sorted(facts(served)) == sorted(files)
