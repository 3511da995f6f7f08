"""Turns, laid out for a person."""

from typing import TYPE_CHECKING

from rich.console import Group

from heartsay.cli.terminal import Row, Terminal, plain, rows
from heartsay.vocabulary import Risk, Scores

if TYPE_CHECKING:
    from heartsay.dialogue import TurnResult
    from heartsay.perception import Perception

_COLOURS = {
    "joy": "yellow",
    "sadness": "blue",
    "anger": "red",
    "fear": "magenta",
    "surprise": "cyan",
    "disgust": "green",
}


def _top(scores: Scores) -> str:
    family = max(scores, key=scores.__getitem__)
    return f"{family} {scores[family]:.0%}"


def perception_rows(turn: "Perception") -> list[Row]:
    """The feeling, the need and any risk that were read in a turn."""
    emotion = turn.emotion
    details = [f"words {_top(emotion.text)}"]
    if emotion.voice:
        details = [f"voice {_top(emotion.voice)}", *details, f"β {emotion.beta:.2f}"]
    if emotion.mismatch:
        details.append("words and voice disagree")
    feeling = plain(emotion.label, _COLOURS.get(emotion.family, "")) + plain(f"  ({', '.join(details)})", "dim")
    risk = [] if turn.risk is Risk.NONE else [("risk", plain(f"{turn.risk}: {turn.danger}", "bold red"))]
    return [("feeling", feeling), ("need", plain(turn.intent)), *risk]


def reasons(turn: "TurnResult") -> list[Row]:
    """Why Heartsay replied as it did: what it perceived and recalled, and what the policy chose."""
    policy = turn.policy
    manner = f"{', then '.join(policy.moves)}; {policy.tone}{'' if policy.advice else '; no advice'}"
    recalled = [("recalled", plain(memory.text, "italic")) for memory in turn.memories]
    return [*perception_rows(turn.perception), *recalled, ("policy", plain(manner, "dim"))]


def report_spoken(terminal: Terminal, turn: "TurnResult") -> None:
    """Print a spoken turn, and note its error if it has one."""
    wait = turn.timing.first_audio
    notes = ([f"after {wait / 1000:.1f} s"] if wait is not None else []) + ["interrupted"] * turn.interrupted
    reply = plain(turn.reply, "bold cyan") + plain(f"  ({', '.join(notes)})" if notes else "", "dim")
    shown = rows([("you", plain(turn.perception.transcript, "bold")), *reasons(turn), ("Heartsay", reply)])
    terminal.result(turn.to_json(), Group(shown, ""))
    if turn.error:
        terminal.problem(turn.error)
