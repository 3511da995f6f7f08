"""`heartsay memory ...`."""

import json
import os
from argparse import Namespace
from collections.abc import Sequence
from contextlib import closing
from threading import Event

from rich.console import Group

from heartsay.cli.stdin import lines
from heartsay.cli.terminal import Terminal, plain
from heartsay.cli.views import table
from heartsay.dialogue.consent import erase_user
from heartsay.errors import InputError
from heartsay.memory import Extractor, Fact, Turn
from heartsay.runtime import Runtime

# A turn that the LLM refuses is passed over after three tries. More failures than two such make are an outage.
MAX_FAILURES = 7


def list_facts(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    zone = runtime.settings.memory.zone
    listing = table("id", "fact", "kind", "feeling", "since", *["until"] * options.history)
    for fact in runtime.memory.facts(runtime.settings.user, history=options.history):
        terminal.result(fact.to_json(), None)
        dates = [fact.valid_from, *[fact.valid_to] * options.history]
        days = (f"{date.astimezone(zone):%Y-%m-%d}" if date else "" for date in dates)
        listing.add_row(fact.id, plain(fact.text), fact.kind, fact.feeling.label if fact.feeling else "", *days)
    terminal.show(listing if listing.row_count else "No facts are remembered yet.")


def search(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    batch = options.query == "-"
    runtime.memory.prepare(runtime.settings.user, progress=terminal.progress)
    for query in lines() if batch else [options.query]:
        turn = runtime.perceiver.read(query)
        found = runtime.memory.recall(
            runtime.settings.user,
            turn.transcript,
            emotion=turn.emotion.unified,
            intent=turn.intent,
            alpha=options.alpha,
            k=options.k,
        )
        listing = table("id", "memory", "score", "meaning", "feeling")
        for memory in found:
            text = plain(memory.text + " (no longer true)" * memory.past, "" if memory.relevant else "dim")
            scores = (f"{score:.2f}" for score in (memory.score, memory.semantic, memory.emotional))
            listing.add_row(plain(memory.id), text, *scores)
            if not batch:
                terminal.result(memory.to_json(), None)
        if batch:
            terminal.result({"query": query, "memories": [each.to_json() for each in found]}, plain(query, "bold"))
        terminal.show(listing if found else "Nothing is remembered about that.")


def import_file(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    report = runtime.memory.import_file(runtime.settings.user, options.file, progress=terminal.progress)
    known = f", and skipped {report.skipped:,} already stored" if report.skipped else ""
    counts: dict[str, object] = {"imported": report.imported, "skipped": report.skipped}
    summary = f"Imported {report.imported:,} turns{known}."
    if report.left_out:
        counts["left_out"] = report.left_out
        summary += f" Left out: {', '.join(f'{count:,} {reason}' for reason, count in report.left_out.items())}."
    terminal.result(counts, summary)


def add(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    _show(runtime.memory.add_fact(runtime.settings.user, options.text), terminal)


def edit(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    _show(runtime.memory.edit_fact(runtime.settings.user, options.id, options.text), terminal)
    terminal.show(plain(f"{options.id} stays as history; `heartsay memory forget {options.id}` deletes it.", "dim"))


def forget(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    user = runtime.settings.user
    if options.all == (options.id is not None):
        raise InputError("Say what to forget: give either an ID from `heartsay memory list`, or --all --yes.")
    if options.all:
        if options.dry_run:
            raise InputError("--dry-run needs an ID: `heartsay memory export` shows all that --all deletes.")
        if not options.yes:
            raise InputError(f"--all deletes everything about {user!r} for good: add --yes to go ahead.")
        erase_user(runtime.memory, user)
        terminal.result({"erased": user}, plain(f"Everything about {user} is forgotten."))
        return
    if options.dry_run:
        if not (found := runtime.memory.find_forgettable_ids(user, [options.id])):
            raise InputError(f"There is no memory {options.id!r}: `heartsay memory list --history` shows the ids.")
        gone = found.narrower or found
    else:
        gone = runtime.memory.forget(user, options.id)
    going = [*gone.read_back, *(f"Heartsay: {reply}" for reply in gone.replies)]
    summary = [f"{'Would forget' if options.dry_run else 'Forgot'} {options.id}:", *(f"  {each}" for each in going)]
    if gone.related:
        summary += ["Related, and kept (`heartsay memory search` gives the ids):", *(f"  {e}" for e in gone.related)]
    terminal.result(
        {"would_forget" if options.dry_run else "forgotten": options.id}
        | {"facts": len(gone.facts), "turns": len(gone.turns)}
        | {"words": gone.read_back, "replies": gone.replies, "related": gone.related},
        Group(*map(plain, summary)),
    )


def export(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    records = [json.dumps(each) for each in runtime.memory.export(runtime.settings.user)]
    if options.out is None:
        print(*records, sep="\n", flush=True)
        return
    try:
        with open(options.out, "w", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            if options.out.is_file():  # one that was already there keeps its old permissions otherwise
                options.out.chmod(0o600)
            print(*records, sep="\n", file=file)
    except OSError as error:
        raise InputError(f"Cannot write {options.out} ({error.strerror}): choose another --out.") from error
    terminal.result({"file": str(options.out), "lines": len(records)}, plain(f"Exported to {options.out}."))


def extract(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    user, memory = runtime.settings.user, runtime.memory
    waiting, before = memory.backlog(user), len(memory.facts(user, history=True))
    if waiting or runtime.settings.llm.base_url:
        terminal.status("Loading the LLM")
        runtime.llm.check()
        _work_through(waiting, runtime, terminal)
    left, added = len(memory.backlog(user)), len(memory.facts(user, history=True)) - before
    terminal.result(
        {"turns": len(waiting) - left, "facts": added, "waiting": left},
        f"Read {len(waiting) - left:,} turns and drew {added:,} facts." if waiting else "No turns are waiting.",
    )


def reindex(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    count = runtime.memory.reindex(runtime.settings.user, progress=terminal.progress)
    terminal.result({"indexed": count}, f"Indexed {count:,} memories.")


def _work_through(waiting: Sequence[Turn], runtime: Runtime, terminal: Terminal) -> None:
    failure = None
    with closing(Extractor(runtime.memory, runtime.llm, log_outages=False)) as extractor:
        for done, turn in enumerate(waiting):
            terminal.progress("Drawing facts", done, len(waiting))
            while extractor.step(runtime.settings.user, Event(), only=[turn.id]) or extractor.failure:
                failure = extractor.failure or failure
                if failure and extractor.failures_in_a_row >= MAX_FAILURES:
                    raise failure
    if failure and runtime.memory.backlog(runtime.settings.user, limit=1, only=[turn.id for turn in waiting]):
        raise failure


def _show(facts: Sequence[Fact], terminal: Terminal) -> None:
    for fact in facts:
        terminal.result(fact.to_json(), plain(f"Remembered as {fact.id} ({fact.kind}): {fact.text}"))
