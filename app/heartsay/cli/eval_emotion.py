"""`heartsay eval emotion`."""

from argparse import Namespace
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

from heartsay.cli.terminal import Terminal, plain
from heartsay.cli.train import feature_cache, piper_folder, piper_speech
from heartsay.cli.views import table
from heartsay.errors import InputError
from heartsay.runtime import Runtime

if TYPE_CHECKING:
    from heartsay_audio.training import Prediction
    from heartsay_lab.emotion import Section

# The shipped head heard these as neutral, so the heads that stand in for it must too.
SHIPPED_VOICES = tuple(f"en_US-{name}-medium" for name in ("bryce", "john", "kristin", "ljspeech", "norman"))
# Enough to tell the labels apart, and seven columns still fit a terminal.
HEADING_LETTERS = 5
TELEPHONE_RATE = 8_000
_VERDICTS = {True: plain("met", "green"), False: plain("MISSED", "bold red"), None: plain("")}


def emotion(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    if not options.data.is_dir():
        raise InputError(f"{options.data} is not a folder: give the one that holds the corpora.")
    _prepare(options.out)
    terminal.status("Loading the models")
    from heartsay_audio.files import resample
    from heartsay_audio.training import held_out_predictions
    from heartsay_lab.emotion import Missing, measure, write_plots

    def listen(manifest: Path, ordinary: Sequence[Path], noise: Path | None) -> list["Prediction"]:
        folder = feature_cache(options, runtime, "voice")
        if not (piper_folder(folder) / "manifest.csv").exists():
            piper_speech(SHIPPED_VOICES, folder, runtime, terminal)
        neutral = [*ordinary, piper_folder(folder)]
        return held_out_predictions(
            manifest, runtime.voice_encoder, neutral=neutral, noise=noise, cache=folder, progress=terminal.progress
        )

    person = cache(runtime.sample_speaker)

    def hear(text: str) -> str:
        narrow = resample(person().speak(text), person().rate, TELEPHONE_RATE)
        return runtime.whisper.transcribe(resample(narrow, TELEPHONE_RATE)).text

    sections, skipped = [], []
    voice, line = (None, None) if options.text_only else (listen, hear)
    for found in measure(options.data, runtime.perceiver, voice, line, terminal.progress):
        if isinstance(found, Missing):
            skipped.append(str(found.path))
            terminal.note(f"Skipped {found.path}: {found.effect}.", "yellow")
        else:
            sections.append(found)
            _show(found, terminal)
    plots = [str(path) for path in write_plots([each for one in sections for each in one.readings], options.out)]
    judged = [(one.name, each) for one in sections for each in one.figures if each.met is not None]
    missed = [f"{name}: {each.measure}" for name, each in judged if not each.met]
    summary = f"{len(judged) - len(missed)} of {len(judged)} targets met. Plots: {', '.join(plots)}"
    terminal.result({"targets": len(judged), "missed": missed, "skipped": skipped, "plots": plots}, plain(summary))


def _prepare(out: Path) -> None:
    """Fail now, and not after the measuring."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=out).close()
    except OSError as error:
        raise InputError(f"{out} cannot hold the plots ({error.strerror}): choose another --out.") from error


def _show(section: "Section", terminal: Terminal) -> None:
    figures = table("", "n", "result", "target", "")
    for each in section.figures:
        terminal.result({"section": section.name, **each.to_json()}, None)
        figures.add_row(plain(each.measure), f"{each.count:,}", f"{each.value:.3f}", each.target, _VERDICTS[each.met])
    for part in (plain(section.name, "bold"), figures, ""):
        terminal.show(part)
    for readings in section.readings:
        matrix = table(f"{readings.name}; read as →", *(label[:HEADING_LETTERS] for label in readings.labels))
        for label, counts in zip(readings.labels, readings.confusion(), strict=True):
            matrix.add_row(label, *map(str, counts))
        terminal.result(readings.to_json(), matrix)
        terminal.show("")
