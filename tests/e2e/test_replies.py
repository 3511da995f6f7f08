"""Whole visits with the larger LLM, by the API and on the page."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from browsers import browse as browse
from browsers import button
from heartsay.config import LARGER_LLM
from heartsay.dialogue import Move
from heartsay.runtime import Runtime
from page_scripts import agreed, confirm, exchange, go, told, visit
from server_fakes import serving


@pytest.fixture(scope="module")
def larger(models):
    changes = {
        "llm": models.settings.llm.model_copy(update={"model": LARGER_LLM}),
        "extraction": models.settings.extraction.model_copy(update={"enabled": False}),
    }
    with Runtime(models.settings.model_copy(update=changes)) as runtime:
        yield runtime


def test_a_later_visit_knows_the_person_and_does_what_is_asked(larger, tmp_path):
    with larger.with_data(tmp_path):
        with closing(larger.conversation()) as first:
            assert " AI" in first.say("My dog Biscuit had his operation today.").reply
            first.say("Please stop asking me so many questions.")
        with closing(larger.conversation()) as later:
            answer = later.say("What's my dog called?")
            plan = later.say("Give me a three-step plan for tidying the garage.")
    assert "Biscuit" in answer.reply and " AI" not in answer.reply
    assert (answer.policy.moves, answer.policy.questions) == ((Move.RECALL,), False)
    assert len(plan.reply.split()) > 25 and plan.reply.endswith((".", "!"))


def test_on_the_page_forgetting_takes_a_reply_that_repeated_the_words(larger, tmp_path, browse):
    with larger.with_data(tmp_path):
        larger.warm_up()
        with serving(larger) as served:
            told(agreed(served), "My dog is called Biscuit.")
            page = visit(browse, served.url, muted=True)
            exchange(page, "What's my dog called?")
            expect(page.locator(".reply").last).to_contain_text("Biscuit")
            go(page, "Memory")
            button(page, "Forget: My dog is called Biscuit.").click()
            expect(page.get_by_role("alertdialog")).to_contain_text(re.compile("Heartsay: [^:]*Biscuit"))
            confirm(page)
            assert "Biscuit" not in f"{page.content()} {[*larger.memory.export('default')]}"
