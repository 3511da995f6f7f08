"""Turns and memories, laid out for a person."""

from collections.abc import Iterable

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from heartsay.cli.terminal import Terminal, plain
from heartsay.dialogue import TurnResult
from heartsay.perception import Perception
from heartsay.vocabulary import Risk, Scores

_COLOURS = {
    "joy": "yellow",
    "sadness": "blue",
    "anger": "red",
    "fear": "magenta",
    "surprise": "cyan",
    "disgust": "green",
}
LABEL_WIDTH = 9

Row = tuple[str, Text]


def rows(lines: Iterable[Row]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(justify="right", style="dim", min_width=LABEL_WIDTH, no_wrap=True)
    table.add_column(overflow="fold")
    for label, text in lines:
        table.add_row(plain(label), text)
    return table


def _top(scores: Scores) -> str:
    family = max(scores, key=scores.__getitem__)
    return f"{family} {scores[family]:.0%}"


def perception_rows(turn: Perception) -> list[Row]:
    emotion = turn.emotion
    details = [f"words {_top(emotion.text)}"]
    if emotion.voice:
        details = [f"voice {_top(emotion.voice)}", *details, f"β {emotion.beta:.2f}"]
    if emotion.mismatch:
        details.append("words and voice disagree")
    feeling = plain(emotion.label, _COLOURS.get(emotion.family, "")) + plain(f"  ({', '.join(details)})", "dim")
    risk = [] if turn.risk is Risk.NONE else [("risk", plain(f"{turn.risk}: {turn.danger}", "bold red"))]
    return [("feeling", feeling), ("need", plain(turn.intent)), *risk]


def reasons(turn: TurnResult) -> list[Row]:
    policy = turn.policy
    manner = f"{', then '.join(policy.moves)}; {policy.tone}{'' if policy.advice else '; no advice'}"
    recalled = [("recalled", plain(memory.text, "italic")) for memory in turn.memories]
    return [*perception_rows(turn.perception), *recalled, ("policy", plain(manner, "dim"))]


def spoken_turn(turn: TurnResult) -> RenderableType:
    wait = turn.timing.first_audio
    notes = ([f"after {wait / 1000:.1f} s"] if wait is not None else []) + ["interrupted"] * turn.interrupted
    reply = plain(turn.reply, "bold cyan") + plain(f"  ({', '.join(notes)})" if notes else "", "dim")
    return Group(rows([("you", plain(turn.perception.transcript, "bold")), *reasons(turn), ("Heartsay", reply)]), "")


def report_spoken(terminal: Terminal, turn: TurnResult) -> None:
    terminal.result(turn.to_json(), spoken_turn(turn))
    if turn.error:
        terminal.problem(turn.error)


def table(*headings: str) -> Table:
    made = Table(box=None, header_style="dim", pad_edge=False)
    for heading in headings:
        made.add_column(heading, overflow="fold")
    return made
