"""The figures of the voice head and of fusion, from speakers that were kept out of training."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import cycle
from statistics import fmean

from heartsay.perception import EmotionState, Reading, TextEmotion, fuse
from heartsay.vocabulary import FAMILIES
from heartsay_audio.emotion import HIGH_AROUSAL, VoiceEmotion
from heartsay_audio.training import Condition, Prediction, Trial, arousal_accuracy
from heartsay_lab import training
from heartsay_lab.emotion.report import MAX_CALIBRATION_ERROR, Figure, Readings, Section

EMOTIONLESS = ("Kids are talking by the door.", "Dogs are sitting by the door.")
"""All that RAVDESS's actors say."""
VIEWS = {"first_turn": "first turn", "with_baseline": "with baseline"}
TARGETS = {"first_turn": 0.67, "with_baseline": 0.8}
# With a corpus left out of training whole: the mean over the corpora, and the largest alone with a baseline.
LEFT_OUT_TARGETS = {"first_turn": 0.45, "with_baseline": 0.58}
LARGEST_LEFT_OUT_TARGET = 0.55
AROUSAL_TARGET = 0.8
MAX_LEFT_OUT_CALIBRATION_ERROR = 0.12
# Ordinary speech heard as neutral: from unseen speakers, and from a source left out whole.
NEUTRAL_TARGET, LEFT_OUT_NEUTRAL_TARGET = 0.9, 0.85
# How much accuracy fusion, a telephone, noise or a steady mood may cost.
ALLOWED_LOSS = 0.1


def acted(found: Sequence[Prediction], plain_words: Sequence[TextEmotion]) -> Section:
    """The largest labelled corpus in every condition. Each clip is fused with each of `plain_words`."""
    corpus = _largest(found)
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
    section.readings.append(
        Readings("fused, with baseline", FAMILIES, _fused(_select(own), "with_baseline", plain_words))
    )
    section.figures += _steady_moods(own)
    for other in others:
        for view, name in VIEWS.items():
            heard = _heard([each for each in _select(found) if each.corpus == other], view)
            section.figures.append(Figure(f"{other}, {name}", _recall(heard), len(heard)))
    return section


def left_out(found: Sequence[Prediction]) -> Section:
    """Each labelled corpus, read by a head that was trained without any of it. Empty if there is only one."""
    section = Section("Voice: each corpus left out whole, unweighted accuracy")
    foreign = [each for each in _select(found, Trial.UNSEEN_CORPUS) if not each.ordinary]
    corpora = {name: [each for each in foreign if each.corpus == name] for name in sorted({e.corpus for e in foreign})}
    for view, name in VIEWS.items() if corpora else ():
        recalls, arousals = [], []
        for corpus, clips in corpora.items():
            heard = _heard(clips, view)
            target = LARGEST_LEFT_OUT_TARGET if (corpus, view) == (_largest(found), "with_baseline") else None
            error, most = training.calibration_error(heard), MAX_LEFT_OUT_CALIBRATION_ERROR
            recalls.append(_recall(heard))
            section.figures += [
                Figure(f"{corpus}, {name}", recalls[-1], len(clips), target),
                Figure(f"{corpus}, {name}, calibration error", error, len(clips), at_most=most),
            ]
            arousal = arousal_accuracy([each.family for each in clips], [getattr(each, view) for each in clips])
            if arousal is not None:
                arousals.append(arousal)
                section.figures.append(Figure(f"{corpus}, {name}, high or low arousal", arousal, _rated(clips)))
        section.figures.append(Figure(f"mean, {name}", fmean(recalls), len(foreign), LEFT_OUT_TARGETS[view]))
        if arousals:
            measure = f"mean, {name}, high or low arousal"
            section.figures.append(Figure(measure, fmean(arousals), _rated(foreign), AROUSAL_TARGET))
        for condition in (Condition.TEST_8KHZ, Condition.TEST_NOISE):
            if heard := _heard(_select(found, Trial.UNSEEN_CORPUS, condition), view):
                section.figures.append(Figure(f"{_largest(found)}, {name}, {condition}", _recall(heard), len(heard)))
    if foreign:
        section.readings.append(Readings("voice, corpus left out", FAMILIES, _heard(foreign, "with_baseline")))
    return section


def ordinary(found: Sequence[Prediction]) -> Section:
    """How much of each source of unacted speech the voice head alone hears as neutral."""
    section = Section("Voice: ordinary speech heard as neutral")
    for corpus in sorted({each.corpus for each in found if each.ordinary}):
        own = [each for each in found if each.corpus == corpus]
        for trial, note, target in (
            (Trial.UNSEEN_SPEAKER, "", NEUTRAL_TARGET),
            (Trial.UNSEEN_CORPUS, ", source left out", LEFT_OUT_NEUTRAL_TARGET),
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


def _steady_moods(own: Sequence[Prediction]) -> Iterator[Figure]:
    """Someone who sounds low, or angry, turn after turn must not be averaged back to neutral."""
    steady = _select(own, Trial.STEADY_MOOD)
    for name, clips in (
        ("sad clips", [each for each in steady if each.family == "sadness"]),
        ("clips of another feeling", [each for each in steady if each.family not in ("sadness", "neutral")]),
    ):
        if later := _heard([each for each in clips if 2 * each.turn >= each.turns], "with_baseline"):
            floor = _recall(_heard(clips, "first_turn")) - ALLOWED_LOSS
            yield Figure(f"{name} in a row, later half", _recall(later), len(later), floor)


def _largest(found: Sequence[Prediction]) -> str:
    return Counter(each.corpus for each in _select(found) if not each.ordinary).most_common(1)[0][0]


def _rated(clips: Sequence[Prediction]) -> int:
    return sum(each.family in HIGH_AROUSAL for each in clips)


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
    return fuse(text, Reading(voice.scores, voice.confidence, voice.arousal))


def _recall(found: Sequence[training.Prediction]) -> float:
    """Unweighted accuracy: the mean of each family's recall."""
    return fmean(fmean(each.right for each in found if each.truth == truth) for truth in {each.truth for each in found})
