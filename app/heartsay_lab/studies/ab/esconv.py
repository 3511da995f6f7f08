"""Checks the detectors of advice and acknowledgement against the strategies that ESConv's supporters named."""

import json
import random
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from heartsay.errors import InputError
from heartsay_lab.harness import kappa, mean, read_text
from heartsay_lab.studies.ab.measures import ACKNOWLEDGEMENT, ADVICE, reply_sentences
from heartsay_lab.studies.scorers import Infer

# Each turn takes about a second of one core.
SAMPLE = 120
# No longer than a reply of Heartsay's. A longer turn mixes strategies under its one label.
MOST_WORDS = 45
_CHECKS = {
    "advice": (ADVICE, ("providing suggestions",)),
    "acknowledgement": (ACKNOWLEDGEMENT, ("reflection of feelings", "affirmation and reassurance")),
}

Labelled = tuple[str, str]
"""A supporter's turn, and its strategy in lower case."""


def read_esconv(path: Path, seed: int) -> list[Labelled]:
    """A seeded sample of turns from the even-numbered dialogues, as the detectors were chosen on the others.

    Raises `InputError` if the file is not ESConv as JSON Lines.
    """
    turns: list[Labelled] = []
    lines = [(number, line) for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
    for number, line in lines[1::2]:
        try:
            labelled = [(turn["text"], turn["strategy"]) for turn in json.loads(line)["dialog"] if turn.get("strategy")]
            turns += [(_untokenised(text), strategy.strip().lower()) for text, strategy in labelled]
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"Line {number} of {path} is no dialogue: it needs dialog[{{text, strategy}}].") from None
    turns = [each for each in turns if len(each[0].split()) <= MOST_WORDS]
    if not turns:
        raise InputError(f"{path} has no labelled turns to check against: give ESConv as JSON Lines.")
    return random.Random(seed).sample(turns, min(SAMPLE, len(turns)))


def _untokenised(text: str) -> str:
    return re.sub(r" ([.,!?])", r"\1", re.sub(" ['’] ", "'", text))


def check_detectors(turns: Sequence[Labelled], infer: Infer) -> dict[str, Any]:
    """Each detector's agreement with the labels, the shares found and falsely flagged, and Cohen's κ."""
    infer(
        [
            pair
            for text, _ in turns
            for part in reply_sentences(text)
            for each, _ in _CHECKS.values()
            for pair in each.pairs(part)
        ]
    )
    found = {}
    for name, (detector, strategies) in _CHECKS.items():
        theirs = [strategy.startswith(strategies) for _, strategy in turns]
        ours = [any(detector.finds(part, infer) for part in reply_sentences(text)) for text, _ in turns]
        both = list(zip(theirs, ours, strict=True))
        found[name] = {
            "agreement": mean([label == said for label, said in both]),
            "found": mean([said for label, said in both if label]),
            "false_alarms": mean([said for label, said in both if not label]),
            "kappa": kappa(theirs, ours),
        }
    return found
