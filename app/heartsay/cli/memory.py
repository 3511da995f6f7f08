"""`heartsay memory ...` and `heartsay consent`."""

import json
import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated, Literal

from rich.console import Group
from typer import Argument, Option, Typer

from heartsay.cli.command import Command, Invocation
from heartsay.cli.terminal import Terminal, plain, stdin_lines, table
from heartsay.errors import InputError

if TYPE_CHECKING:
    from heartsay.memory import Fact, Turn
    from heartsay.runtime import Runtime

# A turn that the LLM refuses is passed over after three tries. More failures than two such make are an outage.
MAX_FAILURES = 7

Switch = Literal["on", "off"] | None

app = Typer()
group = Typer(help="See and change what is remembered.")
app.add_typer(group, name="memory")


@app.command(cls=Command)
def consent(
    ctx: Invocation,
    memory: Annotated[Switch, Option(case_sensitive=False, help="Whether anything is stored or recalled.")] = None,
    voice_emotion: Annotated[Switch, Option(case_sensitive=False, help="Whether the tone of voice is read.")] = None,
) -> None:
    """Turn memory or voice emotion on or off for a user."""
    from heartsay.dialogue.consent import change_consent

    user, wanted = ctx.runtime.settings.user, {"on": True, "off": False, None: None}
    now = change_consent(ctx.runtime.memory, user, remember=wanted[memory], voice_emotion=wanted[voice_emotion])
    remembers, hears = ("on" if each else "off" for each in (now.memory, now.voice_emotion))
    said = f"For {user}, memory is {remembers} and voice emotion is {hears}."
    ctx.terminal.result({"user": user} | now.model_dump(), plain(said))
    if memory == "off":
        ctx.terminal.show("What is already stored stays until `heartsay memory forget --all --yes`.")


@group.command("list", cls=Command)
def list_facts(
    ctx: Invocation, history: Annotated[bool, Option("--history", help="And those that no longer do.")] = False
) -> None:
    """Show the facts that hold now."""
    runtime, terminal = ctx.runtime, ctx.terminal
    zone = runtime.settings.memory.zone
    listing = table("id", "fact", "kind", "feeling", "since", *["until"] * history)
    for fact in runtime.memory.facts(runtime.settings.user, history=history):
        terminal.result(fact.to_json(), None)
        dates = [fact.valid_from, *[fact.valid_to] * history]
        days = (f"{date.astimezone(zone):%Y-%m-%d}" if date else "" for date in dates)
        listing.add_row(fact.id, plain(fact.text), fact.kind, fact.feeling.label if fact.feeling else "", *days)
    terminal.show(listing if listing.row_count else "No facts are remembered yet.")
    _show_outcomes(runtime, terminal)
    if waiting := len(runtime.memory.backlog(runtime.settings.user)):
        terminal.show(plain(f"Turns not yet read for facts: {waiting:,}. `heartsay memory extract` reads them.", "dim"))


def _show_outcomes(runtime: "Runtime", terminal: Terminal) -> None:
    from heartsay.memory.outcomes import standing

    outcomes, listing = runtime.memory.outcomes.of(runtime.settings.user), table("id", "reply", "marked")
    for each in (each for each in outcomes if each.helpful is not None):
        mark = "helpful" if each.helpful else "not helpful"
        listing.add_row(plain(each.reply.id), plain(each.suggestion or each.reply.text), mark)
    if listing.row_count:
        terminal.show(listing)
    if gone := ", ".join(f"{approach} {score:+.2f}" for approach, score in standing(outcomes).items()):
        terminal.show(f"How each kind of reply has gone, from -1 to 1: {gone}.")


@group.command(cls=Command)
def search(
    ctx: Invocation,
    query: Annotated[str, Argument(metavar="QUERY", help="Words, or - for each line of standard input.")],
    k: Annotated[int, Option("-k", min=1, metavar="N", help="How many memories.")] = 5,
    alpha: Annotated[float | None, Option(metavar="A", help="The weight of meaning against feeling, 0 to 1.")] = None,
) -> None:
    """Recall, as a turn would."""
    runtime, terminal = ctx.runtime, ctx.terminal
    batch = query == "-"
    runtime.memory.prepare(runtime.settings.user, progress=terminal.progress)
    for asked in stdin_lines() if batch else [query]:
        turn = runtime.perceiver.read(asked)
        found = runtime.memory.recall(runtime.settings.user, turn.transcript, alpha=alpha, k=k, **turn.cues)
        listing = table("id", "memory", "score", "meaning", "feeling")
        for memory in found:
            notes = " (no longer true)" * memory.past + "".join(f" (later: {each})" for each in memory.corrections)
            text = plain(memory.text + notes, "" if memory.relevant else "dim")
            scores = (f"{score:.2f}" for score in (memory.score, memory.semantic, memory.emotional))
            listing.add_row(plain(memory.id), text, *scores)
            if not batch:
                terminal.result(memory.to_json(), None)
        if batch:
            terminal.result({"query": asked, "memories": [each.to_json() for each in found]}, plain(asked, "bold"))
        terminal.show(listing if found else "Nothing is remembered about that.")


@group.command("import", cls=Command)
def import_file(ctx: Invocation, file: Annotated[Path, Argument(metavar="FILE")]) -> None:
    """Store an export, past turns, or other chats."""
    report = ctx.runtime.memory.import_file(ctx.runtime.settings.user, file, progress=ctx.terminal.progress)
    known = f", and skipped {report.skipped:,} already stored" if report.skipped else ""
    counts: dict[str, object] = {"imported": report.imported, "skipped": report.skipped}
    summary = f"Imported {report.imported:,} turns{known}."
    if report.left_out:
        counts["left_out"] = report.left_out
        summary += f" Left out: {', '.join(f'{count:,} {reason}' for reason, count in report.left_out.items())}."
    ctx.terminal.result(counts, summary)


@group.command(cls=Command)
def add(ctx: Invocation, text: Annotated[str, Argument(metavar="TEXT")]) -> None:
    """Remember a fact."""
    _show(ctx.runtime.memory.add_fact(ctx.runtime.settings.user, text), ctx.terminal)


@group.command(cls=Command)
def edit(
    ctx: Invocation, id: Annotated[str, Argument(metavar="ID")], text: Annotated[str, Argument(metavar="TEXT")]
) -> None:
    """Correct a fact."""
    _show(ctx.runtime.memory.edit_fact(ctx.runtime.settings.user, id, text), ctx.terminal)
    ctx.terminal.show(plain(f"{id} stays as history; `heartsay memory forget {id}` deletes it.", "dim"))


@group.command(cls=Command)
def forget(
    ctx: Invocation,
    id: Annotated[str | None, Argument(metavar="ID")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would go, and delete nothing.")] = False,
    everything: Annotated[bool, Option("--all", help="Everything about this user.")] = False,
    yes: Annotated[bool, Option("--yes", help="Confirm --all.")] = False,
) -> None:
    """Delete a memory, or everything."""
    from heartsay.dialogue.consent import erase_user

    runtime, terminal = ctx.runtime, ctx.terminal
    user = runtime.settings.user
    if everything == (id is not None):
        raise InputError("Say what to forget: give either an ID from `heartsay memory list`, or --all --yes.")
    if id is None:
        if dry_run:
            raise InputError("--dry-run needs an ID: `heartsay memory export` shows all that --all deletes.")
        if not yes:
            raise InputError(f"--all deletes everything about {user!r} for good: add --yes to go ahead.")
        erase_user(runtime.memory, user)
        terminal.result({"erased": user}, plain(f"Everything about {user} is forgotten."))
        return
    if dry_run:
        if not (found := runtime.memory.find_forgettable_ids(user, [id])):
            raise InputError(f"There is no memory {id!r}: `heartsay memory list --history` shows the ids.")
        gone = found.narrower or found
    else:
        gone = runtime.memory.forget(user, id)
    going = [*gone.read_back, *(f"Heartsay: {reply}" for reply in gone.replies)]
    summary = [f"{'Would forget' if dry_run else 'Forgot'} {id}:", *(f"  {each}" for each in going)]
    if gone.related:
        summary += ["Related, and kept (`heartsay memory search` gives the ids):", *(f"  {e}" for e in gone.related)]
    terminal.result(
        {"would_forget" if dry_run else "forgotten": id}
        | {"facts": len(gone.facts), "turns": len(gone.turns)}
        | {"words": gone.read_back, "replies": gone.replies, "related": gone.related},
        Group(*map(plain, summary)),
    )


@group.command(cls=Command)
def export(
    ctx: Invocation,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write it to a file that only you can read.")] = None,
) -> None:
    """Print all that is stored about this user."""
    records = [json.dumps(each) for each in ctx.runtime.memory.export(ctx.runtime.settings.user)]
    if out is None:
        print(*records, sep="\n", flush=True)
        return
    try:
        with open(out, "w", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            if out.is_file():  # one that was already there keeps its old permissions otherwise
                out.chmod(0o600)
            print(*records, sep="\n", file=file)
    except OSError as error:
        raise InputError(f"Cannot write {out} ({error.strerror}): choose another --out.") from error
    ctx.terminal.result({"file": str(out), "lines": len(records)}, plain(f"Exported to {out}."))


@group.command(cls=Command)
def extract(ctx: Invocation) -> None:
    """Have the LLM draw facts from the turns that it has not read."""
    runtime, terminal = ctx.runtime, ctx.terminal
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


@group.command(cls=Command)
def reindex(ctx: Invocation) -> None:
    """Build the search index again from the record."""
    count = ctx.runtime.memory.reindex(ctx.runtime.settings.user, progress=ctx.terminal.progress)
    ctx.terminal.result({"indexed": count}, f"Indexed {count:,} memories.")


def _work_through(waiting: Sequence["Turn"], runtime: "Runtime", terminal: Terminal) -> None:
    from heartsay.memory import Extractor

    failure = None
    with closing(Extractor(runtime.memory, runtime.llm, log_outages=False)) as extractor:
        for done, turn in enumerate(waiting):
            terminal.progress("Drawing facts", done, len(waiting))
            while extractor.step(runtime.settings.user, Event(), only=[turn.id]) or extractor.failure:
                failure = extractor.failure or failure
                if failure and extractor.failures_in_a_row >= MAX_FAILURES:
                    raise failure
    if failure and runtime.memory.unread.turns(runtime.settings.user, 1, [turn.id for turn in waiting]):
        raise failure


def _show(facts: Sequence["Fact"], terminal: Terminal) -> None:
    for fact in facts:
        terminal.result(fact.to_json(), plain(f"Remembered as {fact.id} ({fact.kind}): {fact.text}"))
