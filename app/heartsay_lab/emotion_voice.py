"""The figures of the voice head and of fusion, from speakers that were kept out of training."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import cycle
from statistics import fmean

from heartsay.perception import EmotionState, Reading, TextEmotion, fuse
from heartsay.vocabulary import FAMILIES
from heartsay_audio.emotion import VoiceEmotion
from heartsay_audio.training import Condition, Prediction, Trial
from heartsay_lab import training
from heartsay_lab.emotion_report import MAX_CALIBRATION_ERROR, Figure, Readings, Section

EMOTIONLESS = ("Kids are talking by the door.", "Dogs are sitting by the door.")
"""All that RAVDESS's actors say."""
VIEWS = {"first_turn": "first turn", "with_baseline": "with baseline"}
TARGETS = {"first_turn": 0.67, "with_baseline": 0.75}
UNSEEN_CORPUS_TARGET = 0.5
NEUTRAL_TARGET = 0.9
# How much accuracy fusion, a telephone, noise or a steady mood may cost.
ALLOWED_LOSS = 0.1


def acted(found: Sequence[Prediction], plain_words: Sequence[TextEmotion]) -> Section:
    """The largest labelled corpus in every condition. Each clip is fused with each of `plain_words`."""
    corpus = Counter(each.corpus for each in _select(found) if not each.ordinary).most_common(1)[0][0]
    others = sorted({each.corpus for each in found if not each.ordinary} - {corpus})
    own = [each for each in found if each.corpus == corpus]
    section = Section(f"Voice: {corpus}, unweighted accuracy on unseen speakers")
    for view, name in VIEWS.items():
        clean = _heard(_select(own), view)
        error = training.calibration_error(clean)
        section.figures += [
            Figure(name, _recall(clean), len(clean), at_least=TARGETS[view]),
            *_strained(own, view, plain_words, floor=_recall(clean) - ALLOWED_LOSS),
            Figure(f"{name}, calibration error", error, len(clean), at_most=MAX_CALIBRATION_ERROR),
        ]
        section.readings.append(Readings(f"voice, {name}", FAMILIES, clean))
        if foreign := _heard(_select(own, Trial.UNSEEN_CORPUS), view):
            target = UNSEEN_CORPUS_TARGET if view == "with_baseline" else None
            section.figures.append(Figure(f"{name}, corpus left out", _recall(foreign), len(foreign), target))
            if target:
                section.readings.append(Readings("voice, corpus left out", FAMILIES, foreign))
    section.readings.append(
        Readings("fused, with baseline", FAMILIES, _fused(_select(own), "with_baseline", plain_words))
    )
    section.figures += _low_mood(own)
    for other in others:
        for view, name in VIEWS.items():
            heard = _heard([each for each in _select(found) if each.corpus == other], view)
            section.figures.append(Figure(f"{other}, {name}", _recall(heard), len(heard)))
    return section


def ordinary(found: Sequence[Prediction]) -> Section:
    """How much of each source of unacted speech the voice head alone hears as neutral."""
    section = Section("Voice: ordinary speech heard as neutral")
    for corpus in sorted({each.corpus for each in found if each.ordinary}):
        own = [each for each in found if each.corpus == corpus]
        for trial, note, target in (
            (Trial.UNSEEN_SPEAKER, "", NEUTRAL_TARGET),
            (Trial.UNSEEN_CORPUS, ", source left out", None),
        ):
            for view, name in VIEWS.items():
                if heard := _heard(_select(own, trial), view):
                    section.figures.append(Figure(f"{corpus}, {name}{note}", _recall(heard), len(heard), target))
    return section


def level_voices(found: Sequence[Prediction], words: Sequence[TextEmotion]) -> Section:
    """What ordinary voices do to `words`, which are dealt to the clips in turn."""
    voices = [each.with_baseline for each in _select(found) if each.ordinary]
    section = Section("Fusion: ordinary voices with model-labelled words")
    for measure, said in (
        ("plain words stay neutral", [each for each in words if each.family == "neutral"]),
        ("emotional words keep their family", [each for each in words if each.family != "neutral"]),
    ):
        if kept := [_fuse(text, voice).family == text.family for voice, text in zip(voices, cycle(said))]:
            section.figures.append(Figure(measure, fmean(kept), len(kept)))
    if flags := [_fuse(text, voice).mismatch for voice, text in zip(voices, cycle(words))]:
        section.figures.append(Figure("mismatch raised", fmean(flags), len(flags)))
    return section


def _strained(own: Sequence[Prediction], view: str, words: Sequence[TextEmotion], floor: float) -> Iterator[Figure]:
    """Accuracy after fusion, at 8 kHz and in noise, and what noise does to β."""
    name, clean, noisy = VIEWS[view], _select(own), _select(own, condition=Condition.TEST_NOISE)
    yield Figure(f"{name}, fused with emotionless words", _recall(_fused(clean, view, words)), len(clean), floor)
    for condition in (Condition.TEST_8KHZ, Condition.TEST_NOISE):
        heard = _heard(_select(own, condition=condition), view)
        yield Figure(f"{name}, {condition}", _recall(heard), len(heard), floor)
    in_quiet, in_noise = (
        fmean(_fuse(text, getattr(each, view)).beta for each in clips for text in words) for clips in (clean, noisy)
    )
    yield Figure(f"{name}, mean β in noise against clean", in_noise, len(noisy), below=in_quiet)


def _low_mood(own: Sequence[Prediction]) -> list[Figure]:
    """Someone who sounds low turn after turn must not be averaged back to neutral."""
    sad = [each for each in _select(own, Trial.STEADY_MOOD) if each.family == "sadness"]
    if not (later := _heard([each for each in sad if 2 * each.turn >= each.turns], "with_baseline")):
        return []
    floor = _recall(_heard(sad, "first_turn")) - ALLOWED_LOSS
    return [Figure("sad clips in a row, later half", _recall(later), len(later), floor)]


def _select(
    found: Sequence[Prediction], trial: Trial = Trial.UNSEEN_SPEAKER, condition: Condition = Condition.CLEAN
) -> list[Prediction]:
    return [each for each in found if each.trial is trial and each.condition is condition]


def _heard(clips: Sequence[Prediction], view: str) -> list[training.Prediction]:
    voices = ((each, getattr(each, view)) for each in clips)
    return [training.Prediction("", (each.family,), voice.family, voice.confidence) for each, voice in voices]


def _fused(clips: Sequence[Prediction], view: str, words: Sequence[TextEmotion]) -> list[training.Prediction]:
    states = ((each, _fuse(text, getattr(each, view))) for each in clips for text in words)
    return [training.Prediction("", (each.family,), state.family) for each, state in states]


def _fuse(text: TextEmotion, voice: VoiceEmotion) -> EmotionState:
    return fuse(text, Reading(voice.scores, voice.confidence))


def _recall(found: Sequence[training.Prediction]) -> float:
    """Unweighted accuracy: the mean of each family's recall."""
    return fmean(fmean(each.right for each in found if each.truth == truth) for truth in {each.truth for each in found})
