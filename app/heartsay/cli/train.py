"""`heartsay train ...`. These commands load torch."""

import json
from argparse import Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from heartsay.cli.talk import check_output
from heartsay.cli.terminal import Terminal, plain
from heartsay.models import Kind, asset_for
from heartsay.runtime import Runtime


def feature_cache(options: Namespace, runtime: Runtime, name: str) -> Path:
    cache: Path = options.cache or runtime.settings.models_dir / "features" / name
    return cache


def piper_folder(cache: Path) -> Path:
    return cache / "piper"


def piper_speech(names: Sequence[str], cache: Path, runtime: Runtime, terminal: Terminal) -> Path:
    """A folder of ordinary sentences in these voices."""
    from heartsay_audio.training import synthesize_ordinary_speech

    voices = [runtime.models.ready(asset_for(Kind.VOICE, name)) for name in names]
    return synthesize_ordinary_speech(voices, piper_folder(cache), progress=terminal.progress)


def voice(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    from heartsay_audio.training import train_voice_emotion

    out, cache = _output(options, "voice_emotion"), feature_cache(options, runtime, "voice")
    synthetic = [piper_speech(options.voices, cache, runtime, terminal)] if options.voices else []
    figures = train_voice_emotion(
        options.data / "manifest.csv" if options.data.is_dir() else options.data,
        out,
        runtime.voice_encoder,
        neutral=[*options.neutral, *synthetic],
        noise=options.noise,
        cache=cache,
        progress=terminal.progress,
    )
    _report(terminal, "heads.voice_emotion", out, figures)


def text(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    from heartsay_lab.training import train_text

    out, cache = _output(options, "text"), feature_cache(options, runtime, "text")
    figures = train_text(options.data, out, runtime.encoder, cache=cache, progress=terminal.progress)
    _report(terminal, "heads.text", out, figures)


def _output(options: Namespace, head: str) -> Path:
    out: Path = options.out or Path(f"{head}.npz")
    check_output(out)
    return out


def _report(terminal: Terminal, setting: str, out: Path, figures: Mapping[str, Any]) -> None:
    result = {"head": setting.partition(".")[2], "path": str(out), "figures": figures}
    terminal.result(result, json.dumps(figures, indent=2))
    terminal.show(plain(f'To use it, set {setting} = "{out.resolve()}".'))
