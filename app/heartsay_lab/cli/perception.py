"""`heartsay train voice`, `text`, `speech` and `memory`, and `eval emotion`, which measures the first two."""

import functools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from heartsay.cli.command import Command, Invocation, check_output
from heartsay.cli.terminal import Terminal, plain, table
from heartsay.errors import InputError

if TYPE_CHECKING:
    from heartsay_audio.training import Prediction
    from heartsay_lab.emotion import Section

# The shipped head heard these as neutral, so the heads that stand in for it must too.
SHIPPED_VOICES = tuple(f"en_US-{name}-medium" for name in ("bryce", "john", "kristin", "ljspeech", "norman"))
# Enough to tell the labels apart, and seven columns still fit a terminal.
HEADING_LETTERS = 5
TELEPHONE_RATE = 8_000
# The folder of the cache that holds synthetic speech.
PIPER = "piper"
_VERDICTS = {True: plain("met", "green"), False: plain("MISSED", "bold red"), None: plain("")}

Cache = Annotated[Path | None, Option(metavar="DIR", help="Where to keep features, so that a run resumes.")]
Head = Annotated[Path, Option(metavar="FILE", help="Where to write the head.")]

app = Typer()
train = Typer(rich_markup_mode=None)


@train.command("voice", cls=Command)
def train_voice(
    ctx: Invocation,
    data: Annotated[Path, Argument(metavar="MANIFEST", help="A CSV of path,speaker,family, or its folder.")],
    neutral: Annotated[list[Path], Option(metavar="DIR...", help="Ordinary speech.")] = [],
    voices: Annotated[list[str], Option(metavar="NAME...", help="Piper voices to add as neutral.")] = [],
    noise: Annotated[Path | None, Option(metavar="DIR", help="Noises to mix in.")] = None,
    out: Head = Path("voice_emotion.npz"),
    cache: Cache = None,
) -> None:
    """Train the voice emotion head."""
    check_output(out)
    from heartsay_audio.training import train_voice_emotion

    cache = cache or _default_cache(ctx, "voice")
    synthetic = [_piper_speech(ctx, voices, cache)] if voices else []
    figures = train_voice_emotion(
        data / "manifest.csv" if data.is_dir() else data,
        out,
        ctx.runtime.voice_encoder,
        neutral=[*neutral, *synthetic],
        noise=noise,
        cache=cache,
        progress=ctx.terminal.progress,
    )
    _report(ctx.terminal, "heads.voice_emotion", out, figures)


@train.command("text", cls=Command)
def tune_text(
    ctx: Invocation,
    data: Annotated[Path, Argument(metavar="DIR", help="The text corpora.")],
    out: Head = Path("text.npz"),
    cache: Cache = None,
) -> None:
    """Tune the text model: emotion, intent, dialogue acts and danger."""
    check_output(out)
    from heartsay_lab.training import train_text

    cache = cache or _default_cache(ctx, "text")
    figures = train_text(data, out, ctx.runtime.backbone, cache=cache, progress=ctx.terminal.progress)
    _report(ctx.terminal, "heads.text", out, figures)


@train.command("speech", cls=Command)
def train_speech_heads(
    ctx: Invocation,
    data: Annotated[Path, Argument(metavar="DIR", help="The text corpora.")],
    out: Head = Path("speech.npz"),
) -> None:
    """Train the heads for the end of a turn, and for "slower" or "louder"."""
    check_output(out)
    from heartsay_lab.training.speech import train_speech

    figures = train_speech(data, out, ctx.runtime.encoder, ctx.terminal.progress)
    _report(ctx.terminal, "heads.speech", out, figures)


@train.command("memory", cls=Command)
def train_memory(
    ctx: Invocation,
    locomo: Annotated[Path, Argument(metavar="PATH", help="A file in the layout of locomo10.json.")],
    out: Head = Path("judge.npz"),
) -> None:
    """Train memory's judge: relevance, and what a request to forget means."""
    check_output(out)
    from heartsay_lab.memory.judge_training import train_judge

    _report(ctx.terminal, "heads.memory", out, train_judge(ctx.runtime, locomo, out, ctx.terminal.progress))


def _default_cache(ctx: Invocation, name: str) -> Path:
    return ctx.runtime.settings.models_dir / "features" / name


def _piper_speech(ctx: Invocation, names: Sequence[str], cache: Path) -> Path:
    """A folder of ordinary sentences in these voices."""
    from heartsay.models import Kind, asset_for
    from heartsay_audio.training import synthesize_ordinary_speech

    voices = [ctx.runtime.models.ready(asset_for(Kind.VOICE, name)) for name in names]
    return synthesize_ordinary_speech(voices, cache / PIPER, progress=ctx.terminal.progress)


def _report(terminal: Terminal, setting: str, out: Path, figures: Mapping[str, Any]) -> None:
    result = {"head": setting.partition(".")[2], "path": str(out), "figures": figures}
    terminal.result(result, json.dumps(figures, indent=2))
    terminal.show(plain(f'To use it, set {setting} = "{out.resolve()}".'))


@app.command(cls=Command)
def emotion(
    ctx: Invocation,
    data: Annotated[Path, Argument(metavar="DIR", help="The corpora.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the plots.")] = Path("emotion-report"),
    text_only: Annotated[bool, Option("--text-only", help="Skip voice emotion and fusion.")] = False,
    cache: Cache = None,
) -> None:
    """Held-out figures of perception and the guard."""
    runtime, terminal = ctx.runtime, ctx.terminal
    if not data.is_dir():
        raise InputError(f"{data} is not a folder: give the one that holds the corpora.")
    _prepare(out)
    terminal.status("Loading the models")
    from heartsay_audio.files import resample
    from heartsay_audio.training import held_out_predictions
    from heartsay_lab.emotion import Missing, measure, write_plots

    def listen(manifest: Path, ordinary: Sequence[Path], noise: Path | None) -> list["Prediction"]:
        folder = cache or _default_cache(ctx, "voice")
        if not (folder / PIPER / "manifest.csv").exists():
            _piper_speech(ctx, SHIPPED_VOICES, folder)
        neutral = [*ordinary, folder / PIPER]
        return held_out_predictions(
            manifest, runtime.voice_encoder, neutral=neutral, noise=noise, cache=folder, progress=terminal.progress
        )

    person = functools.cache(runtime.sample_speaker)

    def hear(text: str) -> str:
        narrow = resample(person().speak(text), person().rate, TELEPHONE_RATE)
        return runtime.whisper.transcribe(resample(narrow, TELEPHONE_RATE)).text

    sections, skipped = [], []
    voice, line = (None, None) if text_only else (listen, hear)
    for found in measure(data, runtime.perceiver, voice, line, terminal.progress):
        if isinstance(found, Missing):
            skipped.append(str(found.path))
            terminal.note(f"Skipped {found.path}: {found.effect}.", "yellow")
        else:
            sections.append(found)
            _show(found, terminal)
    plots = [str(path) for path in write_plots([each for one in sections for each in one.readings], out)]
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
