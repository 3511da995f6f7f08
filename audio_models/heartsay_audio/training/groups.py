"""Rows of a table, sorted into groups and folds."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from heartsay_audio.training.manifest import Clip
from heartsay_audio.training.takes import Take

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]


def assign_folds(clips: Iterable[Clip], folds: int) -> dict[Clip, int]:
    """Deal each corpus's speakers into folds. A clip with no known speaker is dealt on its own."""
    clips = sorted(set(clips), key=lambda clip: (clip.ordinary, clip.corpus, clip.speaker, clip.path))
    dealt: dict[Hashable, int] = {}
    return {clip: dealt.setdefault(clip.speaker or clip.path, len(dealt) % folds) for clip in clips}


def group_rows(keys: Iterable[Hashable]) -> list[Rows]:
    """Give the positions of each distinct key."""
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for row, key in enumerate(keys):
        groups[key].append(row)
    return [np.array(rows, dtype=np.intp) for rows in groups.values()]


def group_sittings(takes: Sequence[Take]) -> list[Rows]:
    """Give the positions of each speaker's takes in each condition: those that one baseline would hold."""
    return group_rows((take.clip.corpus, take.clip.speaker, take.condition) for take in takes)
