"""Signing in and out of the page, across tabs, in a headless browser."""

import os
import sys

import pytest
from playwright.sync_api import expect

from browsers import browse as browse
from browsers import button, until
from heartsay.accounts import Accounts
from heartsay.dialogue.consent import change_consent
from heartsay.server.phone import certificate, pairing_link
from page_scripts import agreed, begin, exchange
from server_fakes import fake_runtime, serving
from server_fakes import serve as serve

FACT = "My sister is called Wren."


def member(served, name):
    change_consent(served.runtime.memory, name, remember=True)
    return served.token(name)


def sign_in(page, token, name, *, stay=False):
    page.get_by_label("Token", exact=True).fill(token)
    page.get_by_label("Stay signed in").set_checked(stay)
    button(page, "Sign in").click()
    expect(page.get_by_text(f"Signed in as {name}")).to_be_in_viewport()


def show_memories(page):
    page.get_by_role("link", name="Memory").click()
    expect(page.locator("#facts")).to_contain_text(FACT)


def signed_out(page, reason):
    expect(page.get_by_role("dialog", name="Sign in")).to_contain_text(reason)
    assert "Wren" not in page.content()


def test_signing_out_reaches_every_tab_and_each_names_its_user(serve, browse):
    served = serve()
    nadia, omar = member(served, "nadia"), member(served, "omar")
    served.runtime.memory.add_fact("nadia", FACT)
    sign_in(own := browse.open(served.url, viewport={"width": 320, "height": 640}), nadia, "nadia")
    sign_in(first := browse.tab(own.context, served.url), nadia, "nadia", stay=True)
    second = browse.tab(own.context, served.url)
    for page in (own, second):
        show_memories(page)
        expect(page.get_by_text("Signed in as nadia")).to_be_in_viewport()
    button(first, "Sign out").click()
    for page in (own, second):
        signed_out(page, "signed out in another tab")
    sign_in(first, omar, "omar", stay=True)
    own.get_by_label("Token", exact=True).fill("mistyped")
    button(own, "Sign in").click()
    signed_out(own, "not known")
    second.reload()
    expect(second.get_by_text("Signed in as omar")).to_be_visible()


def test_a_tab_that_slept_through_a_change_of_user_does_not_stay_the_last_ones(serve, browse):
    served = serve()
    nadia, omar = member(served, "nadia"), member(served, "omar")
    served.runtime.memory.add_fact("nadia", FACT)
    sign_in(page := browse.open(served.url), nadia, "nadia", stay=True)
    show_memories(page)
    page.evaluate("(token) => localStorage.setItem('heartsay-token', token)", omar)
    expect(page.get_by_text("Signed in as omar")).to_be_visible()
    assert "Wren" not in page.content()


def test_an_idle_tab_clears_when_its_token_is_revoked_and_a_restart_does_not_let_it_in(tmp_path, browse):
    with fake_runtime(tmp_path / "data") as runtime:
        with serving(runtime) as served:
            runtime.memory.add_fact("default", FACT)
            token = member(served, "default")
            sign_in(page := browse.open(served.url), token, "default", stay=True)
            show_memories(page)
            Accounts(tmp_path / "data").revoke("default")
            signed_out(page, "no longer accepted")
            assert page.evaluate("localStorage.length + sessionStorage.length") == 0
        with serving(runtime) as served:
            signed_out(browse.tab(page.context, served.url), "needs your token")


def test_a_link_signs_in_once_and_can_be_pasted_into_an_installed_app(serve, browse):
    served = agreed(serve(), "nadia")
    (accounts := Accounts(served.runtime.settings.data_dir)).lock("nadia")
    link, other = (pairing_link(served.url, accounts.new_pairing("nadia")) for _ in range(2))
    page = browse.open(link)
    expect(page.get_by_text("Signed in as nadia")).to_be_visible()
    assert "pair" not in page.url
    expect(browse.tab(page.context, served.url).get_by_text("Signed in as nadia")).to_be_visible()
    signed_out(second := browse.open(link), "has been used")
    sign_in(second, other, "nadia")


def test_over_https_a_link_signs_in_and_the_call_is_secure(serve, browse, tmp_path):
    served = agreed(serve(settings={"server.tls_cert": certificate(tmp_path, ["127.0.0.1"])}), "nadia")
    (accounts := Accounts(served.runtime.settings.data_dir)).lock("nadia")
    begin(page := browse.open(pairing_link(served.url, accounts.new_pairing("nadia")), ignore_https_errors=True))
    assert page.url.startswith("https:")
    exchange(page, "I keep bees.")
    button(page, "Talk").click()
    until(page, "seen.kinds.includes('audio')")


@pytest.mark.skipif(sys.platform != "linux", reason="It needs Linux's table of sockets.")
def test_the_browser_of_another_account_of_the_machine_is_asked_for_a_token(serve, browse, monkeypatch):
    (served := agreed(serve())).runtime.memory.add_fact("default", FACT)
    # The server, and not the browser, takes on the other account. test_server_owner.py uses a real one.
    other = os.geteuid() + 1
    monkeypatch.setattr("heartsay.server.auth.ROOT", other)
    monkeypatch.setattr("os.geteuid", lambda: other)
    signed_out(page := browse.open(f"{served.url}/#memory"), "needs your token")
    assert page.evaluate("fetch('v1/users/default/memories').then((answer) => answer.status)") == 401


def test_the_owners_open_page_clears_when_the_server_gets_its_first_token(serve, browse):
    (served := agreed(serve())).runtime.memory.add_fact("default", FACT)
    show_memories(page := browse.open(served.url))
    served.token("nadia")
    signed_out(page, "now needs a token")


def test_the_owners_page_needs_no_token_and_drops_one_that_is_left_over(serve, browse):
    served = serve()
    change_consent(served.runtime.memory, "default", remember=True)
    page = browse.open(served.url)
    expect(page.get_by_text("Talking as default")).to_be_visible()
    page.evaluate("localStorage.setItem('heartsay-token', 'hs_gone')")
    page.reload()
    expect(page.get_by_text("Talking as default")).to_be_visible()
    assert page.evaluate("localStorage.length") == 0
