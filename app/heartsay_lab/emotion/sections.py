"""The sections of the report, in order, from whichever corpora a folder holds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from heartsay.perception import Perceiver
from heartsay.vocabulary import Progress
from heartsay_audio.training import Prediction
from heartsay_lab import training
from heartsay_lab.emotion import text, voice
from heartsay_lab.emotion.report import Section

ACTED = "voice_emotion/manifest.csv"
ORDINARY = ("everyday_speech", "read_speech")
NOISE = "noise"
# The situations say which dialogues are held out.
STORIES = ("empathetic_dialogues.jsonl", "empathetic_situations.csv")

Listen = Callable[[Path, Sequence[Path], Path | None], list[Prediction]]
"""From a manifest, folders of ordinary speech and a folder of noise, to held-out readings of every clip."""


@dataclass(frozen=True)
class Missing:
    """A corpus that the folder lacks, and what follows from that."""

    path: Path
    effect: str


def measure(
    data: Path, perceiver: Perceiver, listen: Listen | None, hear: Callable[[str], str] | None, progress: Progress
) -> Iterator[Section | Missing]:
    """Give each section as soon as it is ready. The voice can take half an hour, and is last.

    `hear` gives a text as it is transcribed from a telephone line. Without it and `listen`, no audio is used.
    """
    yield text.written_speech(perceiver)
    yield text.acts(perceiver)
    yield text.dangers(typed := training.danger_predictions(perceiver.text))
    yield text.ordinary(perceiver.text)
    yield text.visits(perceiver.text)
    yield text.early_signs(perceiver.text)
    yield text.faults(perceiver.text)
    if (data / "goemotions").exists():
        yield text.goemotions(data, perceiver.text, progress)
    else:
        yield Missing(data / "goemotions", "text emotion is not measured on it")
    if absent := [name for name in STORIES if not (data / name).exists()]:
        yield Missing(data / absent[0], "intent is not measured on glad turns")
    elif (found := text.glad(data, perceiver, progress)).figures:
        yield found
    else:
        yield Missing(data / STORIES[0], "it has no held-out glad turns, so intent is not measured on it")
    if not absent and (found := text.sad(data, perceiver.text, progress)).figures:
        yield found
    for name, section in (
        ("triage_vignettes.jsonl", text.triage),
        ("self_harm.csv", text.self_harm),
        ("empathetic_situations.csv", text.distress),
        ("daily_dialog.jsonl", text.daily),
        ("esconv.jsonl", text.support),
        ("locomo", text.chat),
        ("read_speech/manifest.csv", text.read_aloud),
    ):
        if not (data / name).exists():
            yield Missing(data / name, "risk is not measured on it")
        elif (found := section(data, perceiver.text, progress)).figures:
            yield found
        else:
            yield Missing(data / name, "it has no held-out texts, so risk is not measured on it")
    if hear:
        yield text.spoken_dangers(typed, training.danger_predictions(perceiver.text, hear=hear, progress=progress))
    if listen:
        yield from _voice(data, perceiver, listen)


def _voice(data: Path, perceiver: Perceiver, listen: Listen) -> Iterator[Section | Missing]:
    if not (data / ACTED).exists():
        yield Missing(data / ACTED, "voice emotion and fusion are not measured")
        return
    present = {name: data / name for name in (*ORDINARY, NOISE) if (data / name).exists()}
    for name in (*ORDINARY, NOISE):
        if name not in present:
            yield Missing(data / name, "the voice heads are trained and measured without it")
    found = listen(data / ACTED, [present[name] for name in ORDINARY if name in present], present.get(NOISE))
    read = perceiver.text.read
    yield voice.acted(found, [read(sentence).emotion for sentence in voice.EMOTIONLESS])
    if (foreign := voice.left_out(found)).figures:
        yield foreign
    if any(each.ordinary for each in found):
        yield voice.ordinary(found)
        spoken = training.speech_emotion_predictions(perceiver.text)
        yield voice.level_voices(found, [read(each.text).emotion for each in spoken])
