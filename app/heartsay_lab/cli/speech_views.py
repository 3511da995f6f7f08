"""The benchmarks of a spoken turn, each figure beside its target."""

from collections.abc import Callable, Mapping
from typing import Any

from rich.console import Group
from rich.table import Table
from rich.text import Text

from heartsay.cli.terminal import plain, table
from heartsay_lab.speed.chart import NAMES

Figures = Mapping[str, Any]

# The project's targets.
MEDIAN_RATIO, P95_RATIO = 2.5, 2.0
GAP_MS = BARGE_IN_MS = 300
WER_POINTS = 2
IDLE_SHARE = 0.1
MEMORY_MB = 4000
WAIT_GROWTH, MEMORY_GROWTH = 0.2, 0.05
NOISY_RATIO = 2


def _target(text: str, met: bool | None) -> Text:
    """A figure that could not be measured has not met its target."""
    return plain(f"{text}: met", "green") if met else plain(f"{text}: MISSED", "red")


def _ms(waits: Figures | None, statistic: str = "median") -> str:
    return f"{waits[statistic]:,} ms" if waits else "none"


def latency(found: Figures) -> Group:
    names = [name for name in NAMES if found[name]]
    ours, stock = found["heartsay"], found["stock"]
    summary = table("", *(NAMES[name] for name in names), "target")

    def row(label: str, cell: Callable[[Figures], str], target: Text | str = "") -> None:
        summary.add_row(label, *(cell(found[name]) for name in names), target)

    def own_row(label: str, cell: str, target: Text | str = "") -> None:
        summary.add_row(label, cell, *[""] * (len(names) - 1), target)

    for statistic, key, least in (("median", "ratio", MEDIAN_RATIO), ("p95", "p95_ratio", P95_RATIO)):
        summary.add_row(f"LLM audio, {statistic}", *(_ms(found[name]["first_llm_audio"], statistic) for name in names))
        ratios = (f"{each:.2f}" if each else "none" for each in (found[key], found[f"pipecat_{key}"])[: len(names) - 1])
        summary.add_row("  times as long", "", *ratios, _target(f"{least:g}+", (found[key] or 0) >= least))
    row("any audio, median", lambda each: _ms(each["first_audio"]))
    row("memory turns, median", lambda each: _ms(each["memory_turns"]))
    row("  answered rightly", "{answered_right} of {asked}".format_map)
    row("no LLM audio", "{without_llm_audio}".format_map)
    row("cut early", "{cut_early}".format_map, _target("<= stock", ours["cut_early"] <= stock["cut_early"]))
    row("longest gap", "{longest_gap_ms:,} ms".format_map)
    smooth = ours["longest_gap_in_sentence_ms"] <= GAP_MS
    row("  inside a sentence", "{longest_gap_in_sentence_ms:,} ms".format_map, _target(f"<= {GAP_MS}", smooth))
    prompt = ours["barge_in_ms"] and ours["barge_in_ms"]["median"] < BARGE_IN_MS
    row("barge-in to silence", lambda each: _ms(each["barge_in_ms"]), _target(f"< {BARGE_IN_MS}", prompt))
    accurate = round(100 * (ours["wer"] - stock["wer"]), 2) <= WER_POINTS
    row("word error rate", "{wer:.1%}".format_map, _target(f"stock +{WER_POINTS}", accurate))
    idle, peak = found["idle_core_share"], found["heartsay_peak_memory_mb"]
    own_row("idle, of one core", f"{idle:.1%}", _target(f"< {IDLE_SHARE:.0%}", idle < IDLE_SHARE))
    own_row("peak memory, alone", f"{peak:,} MB", _target(f"< {MEMORY_MB:,}", peak < MEMORY_MB))
    for stage in dict.fromkeys(stage for name in names for stage in found[name]["stages"]):
        spent = (found[name]["stages"].get(stage) for name in names)
        summary.add_row(f"stage: {stage}", *("none" if ms is None else f"{ms:,} ms" for ms in spent))
    note = (
        "{turns} turns of {seconds[shortest]} to {seconds[longest]} s, {recordings} of them real recordings, with "
        "{memories:,} memories. Peak memory with the peers was {peak_memory_mb:,} MB; closing them freed "
        "{peers_memory_mb:,} MB."
    )
    return Group(summary, plain(note.format_map(found), "dim"))


def _growth_row(summary: Table, found: Figures, since: str) -> None:
    resident, growth = found["resident_mb"], found["memory_growth"]
    figure = f"{resident['early']:,} to {resident['late']:,} MB, {growth:+.1%}"
    summary.add_row(f"memory, from {since}", figure, _target(f"< +{MEMORY_GROWTH:.0%}", growth < MEMORY_GROWTH))


def endurance(found: Figures) -> Table:
    summary, growth, peak = (
        table(f"{found['turns']} turns", "", "target"),
        found["wait_growth"],
        found["peak_memory_mb"],
    )
    summary.add_row(f"wait, first {found['window']} turns", _ms(found["early"]))
    summary.add_row(
        "wait, the same clips at the end",
        _ms(found["late"]) + ("" if growth is None else f", {growth:+.1%}"),
        _target(f"<= +{WAIT_GROWTH:.0%}", growth is not None and growth <= WAIT_GROWTH),
    )
    for statistic in ("median", "p95"):
        summary.add_row(f"wait, {statistic} of all", _ms(found["first_llm_audio"], statistic))
    summary.add_row("no LLM audio", str(found["without_llm_audio"]))
    gap = found["longest_gap_in_sentence_ms"]
    summary.add_row("longest gap inside a sentence", f"{gap:,} ms", _target(f"<= {GAP_MS}", gap <= GAP_MS))
    _growth_row(summary, found, f"turn {found['resident_mb']['from_turn']}")
    summary.add_row("peak memory", f"{peak:,} MB", _target(f"< {MEMORY_MB:,}", peak < MEMORY_MB))
    return summary


def slow_transcript(found: Figures) -> Table:
    summary, worst = table(f"transcribing {found['clips']} clips", "", "target"), found["worst_ratio"]
    summary.add_row("clean, median", f"{found['clean_ms']:,} ms")
    summary.add_row("in noise at 0 dB, median", f"{found['noisy_ms']:,} ms")
    summary.add_row("times as long, worst clip", f"{worst:.2f}", _target(f"<= {NOISY_RATIO}", worst <= NOISY_RATIO))
    summary.add_row("transcripts that loop", str(found["loops"]), _target("0", not found["loops"]))
    return summary


def call_leak(found: Figures) -> Table:
    summary = table(f"{found['calls']} calls, {found['hung_up_mid_reply']} hung up mid-reply", "", "target")
    for name, first in found["after_first"].items():
        last = found["after_last"][name]
        summary.add_row(f"{name}, from call 1", f"{first} to {last}", _target("no more", last <= first))
    _growth_row(summary, found, f"call {found['resident_mb']['from_call']}")
    return summary
