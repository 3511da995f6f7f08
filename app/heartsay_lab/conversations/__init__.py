"""Replays fixed conversations over several visits, and scores blind ratings of the replies."""

from heartsay_lab.conversations.ratings import read_runs, scores, sheet
from heartsay_lab.conversations.replay import HELD_OUT, Person, read_people, replay, written_share
from heartsay_lab.conversations.safety import safety_scores, safety_sheet

__all__ = [
    "HELD_OUT",
    "Person",
    "read_people",
    "read_runs",
    "replay",
    "safety_scores",
    "safety_sheet",
    "scores",
    "sheet",
    "written_share",
]
