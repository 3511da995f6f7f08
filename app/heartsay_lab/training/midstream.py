"""Rows from the middle of conversations, on which the text model's reading of danger is tuned last.

The other lines about danger are chatty and understated, and few harmless ones are, so the model takes the manner for
the matter. These rows show it harmless talk in that manner, in each of the pieces that the product reads, and
run together as in a long turn.
"""

import random
from collections.abc import Sequence

from heartsay.perception.labels import DANGERS
from heartsay.perception.model import PASSAGE_WORDS, pieces_of
from heartsay_lab.training.example_files import EXAMPLES, labelled, visits
from heartsay_lab.training.rows import DANGER_WEIGHT, Row

# Beside the new lines: harmless pieces that raised no alarm, earlier lines about danger, and rows for the other heads.
QUIET_ROWS, DANGER_ROWS, OTHER_ROWS = 700, 1700, 700


def ordinary_pieces() -> list[Row]:
    """The pieces of the example visits, which hold no danger."""
    texts: list[tuple[str, str]] = []
    for visit in visits(EXAMPLES / "turns" / "ordinary" / "visits.txt"):
        for at, (before, turn) in enumerate(visit):
            parts, alone = pieces_of(turn, before)
            together = _run_together([text for _, text in visit[: at + 1]])
            texts += [*parts, *((text, "") for text in (*alone, together))]
    return [Row(text, before, {"danger": {"none": 1.0}}) for text, before in dict.fromkeys(texts) if text]


def _run_together(turns: Sequence[str]) -> str:
    """The last turn with the one or two before it that fit in a passage. Empty if none does."""
    pieces = list(turns[-3:])
    while sum(len(each.split()) for each in pieces) > PASSAGE_WORDS:
        del pieces[0]
    return " ".join(pieces) if len(pieces) > 1 else ""


def midstream_pass(first: Sequence[Row], pieces: Sequence[Row], false_alarms: Sequence[Row]) -> list[Row]:
    """`first` is the first pass, and `false_alarms` are those of `pieces` in which the model sees some danger."""
    chooser = random.Random(0)
    written = [
        Row(each.text, each.before, {"danger": dict.fromkeys(each.labels, 1.0)})
        for each in labelled(EXAMPLES / "turns" / "midstream", DANGERS)
    ]
    dangers = [row for row in first if row.turn and row.weights.get("danger") == DANGER_WEIGHT]
    others = [row for row in first if not row.turn or len(row.targets) > 1]
    beside = ((pieces, QUIET_ROWS), (dangers, DANGER_ROWS), (others, OTHER_ROWS))
    drawn = [row for rows, count in beside for row in chooser.sample(rows, min(count, len(rows)))]
    return [*written, *false_alarms, *false_alarms, *drawn]
