"""`heartsay analyze`: perception alone."""

from argparse import Namespace
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from heartsay.cli.stdin import lines
from heartsay.cli.terminal import Terminal, plain
from heartsay.cli.views import perception_rows, rows
from heartsay.errors import InputError
from heartsay.perception import NOTHING_HEARD, Perception, Reading
from heartsay.runtime import Runtime

# More than trends and intent look back over.
EARLIER_TURNS = 6

Turn = tuple[Path | None, str, Reading | None]


def analyze(options: Namespace, runtime: Runtime, terminal: Terminal) -> None:
    if bool(options.files) == (options.text is not None):
        raise InputError("Give either recordings or --text, as in `heartsay analyze FILE...`.")
    typed = lines() if options.text == "-" else [options.text]
    turns = _heard(options.files, runtime, options.same_speaker) if options.files else ((None, t, None) for t in typed)
    earlier: deque[Perception] = deque(maxlen=EARLIER_TURNS if options.same_speaker else 0)
    for path, text, voice in turns:
        source = [("file", plain(str(path)))] if path else []
        if not text.strip():
            terminal.result(NOTHING_HEARD, rows([*source, ("words", plain("none", "dim")), ("", plain(""))]))
            continue
        turn = runtime.perceiver.read(text, voice, list(earlier))
        earlier.append(turn)
        words = ("words", plain(turn.transcript, "bold"))
        terminal.result(turn.to_json(), rows([*source, words, *perception_rows(turn), ("", plain(""))]))


def _heard(files: list[Path], runtime: Runtime, same_speaker: bool) -> Iterator[Turn]:
    from heartsay.voice import words_of
    from heartsay_audio.files import read_audio

    baseline, hears_emotion = None, runtime.settings.consent.voice_emotion
    for path in files:
        audio = read_audio(path)
        parts = runtime.analyzer.analyze_recording(audio)
        yield (
            path,
            words_of(parts),
            runtime.analyzer.voice_emotion(parts, baseline) if parts and hears_emotion else None,
        )
        if parts and same_speaker:
            baseline = runtime.analyzer.updated_baseline(parts, baseline)
