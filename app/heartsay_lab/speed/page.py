"""How long each view of the page takes to open on a large memory."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import cycle, product
from pathlib import Path
from statistics import median
from typing import Any

import psutil
from playwright.sync_api import Page, sync_playwright

from heartsay.dialogue.consent import change_consent
from heartsay.errors import ConfigError, HeartsayError
from heartsay.memory import Kind
from heartsay.runtime import Runtime
from heartsay.server import Server
from heartsay.vocabulary import FAMILIES, Progress
from heartsay_lab.harness import import_turns, overridden, scratch_memory
from heartsay_lab.harness.chromium import find_chromium
from heartsay_lab.harness.utterances import everyday_remarks

ROUNDS = 3
EXCHANGES_A_VISIT, EXCHANGES_A_FACT = 10, 5
# A year of this is about 20,000 turns.
BETWEEN_VISITS = timedelta(hours=9)
GIVE_UP_MS = 120_000
# Each view's address, and something in it that only the stored memory can put there.
VIEWS = {
    "talk": ("", "#captions .exchange"),
    "past": ("#past", "#visits li"),
    "visit": ("#past/s0", "#transcript .exchange"),
    "mood": ("#mood", "#mood-weeks circle"),
    "memory": ("#memory", "#facts li"),
    "settings": ("#settings", "[name=region] option"),
}
_SETTLED = """async (hash) => {
  const frame = () => new Promise(requestAnimationFrame);
  if (hash) {
    location.hash = hash;
    await new Promise((changed) => addEventListener("hashchange", changed));
  }
  const busy = () => document.querySelector("main").ariaBusy !== "false" || document.querySelector("#composer").inert;
  while (busy()) await new Promise((resolve) => setTimeout(resolve, 20));
  await frame();
  await frame();
}"""
_KINDS = [kind for kind in Kind if kind is not Kind.TURN]
_NAMES = ["".join(parts) for parts in product("BDKLMNPRST", "aeiou", ("na", "ri", "to", "sh"))]


def measure(runtime: Runtime, turns: int, progress: Progress) -> dict[str, Any]:
    """Run `eval page`. Talk is timed from an empty tab, and each other view from Talk.

    CPU time is that of the server and the browser together. Raises `ConfigError` if there is no Chromium.
    """
    if not (chromium := find_chromium()):
        raise ConfigError("The page is measured in Chromium: install chromium or chromium-headless-shell.")
    user, runs = runtime.settings.user, {view: list[tuple[float, float]]() for view in VIEWS}
    alone = {"host": "127.0.0.1", "port": 0, "kiosk": False, "tls_cert": None, "tls_key": None, "allowed_hosts": ()}
    with scratch_memory(runtime), overridden(runtime, server=alone, extraction={"enabled": False}):
        import_turns(runtime.memory, user, _export(turns // 2), progress)
        change_consent(runtime.memory, user, remember=True, voice_emotion=True)
        runtime.perceiver.read("A server loads this model before it listens.")
        with Server(runtime).in_background() as server, sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"], timeout=GIVE_UP_MS)
            for done in range(1, ROUNDS + 1):
                page = browser.new_page(reduced_motion="reduce", service_workers="block")
                page.set_default_timeout(GIVE_UP_MS)
                for view in VIEWS:
                    runs[view].append(_timed(partial(_open, page, server.url, view)))
                page.close()
                progress("Opening the views", done, ROUNDS)
        facts = len(runtime.memory.facts(user))
    views = {
        view: {"wall_ms": round(1000 * median(walls)), "cpu_ms": round(1000 * median(cpus))}
        for view, (walls, cpus) in ((view, zip(*each, strict=True)) for view, each in runs.items())
    }
    return {"turns": turns // 2 * 2, "facts": facts, "views": views}


def _open(page: Page, url: str, view: str) -> None:
    address, proof = VIEWS[view]
    if not address:
        page.goto(url)
    page.evaluate(_SETTLED, address)
    if not page.evaluate("(proof) => Boolean(document.querySelector(proof))", proof):
        raise HeartsayError(f"The {view} view did not open: see the log.")


def _timed(work: Callable[[], None]) -> tuple[float, float]:
    cpu, wall = _cpu_seconds(), time.perf_counter()
    work()
    return time.perf_counter() - wall, _cpu_seconds() - cpu


def _cpu_seconds() -> float:
    total = time.process_time()
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            # Node runs Playwright's driver, which no user has.
            total += 0 if Path(child.exe()).stem == "node" else sum(child.cpu_times()[:2])
    return total


def _export(exchanges: int) -> Iterator[dict[str, Any]]:
    """Visits up to now, with their facts already drawn, so that no model need read them."""
    visits, drawn = -(-exchanges // EXCHANGES_A_VISIT), range(0, exchanges, EXCHANGES_A_FACT)
    start = datetime.now(UTC) - visits * BETWEEN_VISITS
    yield {"heartsay_export": 1, "turns": 2 * exchanges, "facts": len(drawn), "states": 0}
    facts: list[dict[str, Any]] = []
    for at, text, family in zip(range(exchanges), cycle(everyday_remarks()), cycle(FAMILIES)):
        visit, place = divmod(at, EXCHANGES_A_VISIT)
        when = (start + visit * BETWEEN_VISITS + timedelta(minutes=place)).isoformat()
        feeling = {"label": family, "scores": {each: 0.7 if each == family else 0.05 for each in FAMILIES}}
        turn: dict[str, Any] = {"type": "turn", "session": f"s{visit}", "time": when, "speaker": None}
        turn |= {"interrupted": False, "mined": 2, "attempts": 0}
        yield turn | {"id": f"t{at}", "role": "user", "text": text, "feeling": feeling}
        yield turn | {"id": f"r{at}", "role": "assistant", "text": "How did that feel, looking back?", "feeling": None}
        if at in drawn:
            facts.append(_fact(len(facts) + 1, text, f"t{at}", when, feeling))
    yield from facts


def _fact(number: int, text: str, source: str, when: str, feeling: dict[str, Any]) -> dict[str, Any]:
    name = _NAMES[number % len(_NAMES)]
    said = {"text": f"{name} heard: {text}", "subject": name.lower(), "relation": "heard", "value": text}
    return (
        dict.fromkeys(("valid_to", "closed_at", "happens", "speaker", "followed_up_at"))
        | said
        | {
            "type": "fact",
            "id": f"f{number}",
            "kind": _KINDS[number % len(_KINDS)].value,
            "feeling": feeling,
            "sources": [source],
            "valid_from": when,
            "recorded_at": when,
            "entities": [("person", name)],
            "links": [],
            "origin": "model",
            "confidence": 1,
            "evidence": [text],
        }
    )
