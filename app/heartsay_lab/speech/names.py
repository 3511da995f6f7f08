"""Names that memory holds: how often they are spelled rightly, and how often one is heard where none was said."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from heartsay.errors import InputError
from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress
from heartsay_audio.vad import LEAD_IN, TAIL
from heartsay_lab.speech.turns import read_lines
from heartsay_lab.speed.clips import spoken


def holds(text: str, name: str) -> bool:
    """Whether the name is in the text as whole words, in any case."""
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.IGNORECASE))


def measure(runtime: Runtime, folder: Path, progress: Progress) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Run `eval names` on a folder's `names.tsv` and `no-names.txt`. Every name is known on every turn."""
    rows = [line.partition("\t")[::2] for line in read_lines(folder / "names.tsv")]
    if not all(holds(text, name) for name, text in rows):
        raise InputError(f"{folder / 'names.tsv'} needs a name, a tab and a turn that holds it, on every line.")
    names, others = [name for name, _ in rows], read_lines(folder / "no-names.txt")
    parts = {part for name in names for part in name.split()}
    rows += [("", text) for text in others]
    trials: list[dict[str, Any]] = []
    for (name, text), clip in zip(rows, spoken(runtime, ((text, None) for _, text in rows)), strict=True):
        audio = np.pad(clip.audio, (LEAD_IN, TAIL))
        guided, unguided = runtime.analyzer.analyze(audio, names), runtime.analyzer.transcribe(audio)
        inserted = [part for part in parts if holds(guided.text, part) and not holds(text, part)]
        trial = {"name": name, "text": text, "heard": guided.text, "unguided": unguided, "doubt": guided.doubt}
        trials.append(trial | {"inserted": sorted(inserted)})
        progress("Listening", len(trials), len(rows))
    named, nameless = trials[: len(names)], trials[len(names) :]
    return trials, {
        "names": len(names),
        "right": sum(holds(each["heard"], each["name"]) and not each["doubt"] for each in named),
        "right_unguided": sum(holds(each["unguided"], each["name"]) for each in named),
        "wrong_name": sum(bool(each["inserted"]) for each in named),
        "without_names": len(nameless),
        "inserted": sum(bool(each["inserted"]) for each in nameless),
        "inserted_unguided": sum(any(holds(each["unguided"], part) for part in each["inserted"]) for each in nameless),
    }
