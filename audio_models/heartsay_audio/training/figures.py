"""Held-out predictions, summed up."""

from collections.abc import Sequence
from statistics import fmean

from heartsay_audio.emotion import HIGH_AROUSAL, VoiceEmotion
from heartsay_audio.training.groups import group_rows
from heartsay_audio.training.held_out import Prediction, Trial

Figures = dict[str, dict[str, float]]
"""For each measure, such as "ravdess, unseen speaker, clean", its numbers by name."""

_BINS = 10


def unweighted_accuracy(labels: Sequence[str], readings: Sequence[VoiceEmotion]) -> float:
    """The mean of each family's recall, so that a common family counts no more than a rare one."""
    return fmean(fmean(readings[n].family == labels[n] for n in rows) for rows in group_rows(labels))


def arousal_accuracy(labels: Sequence[str], readings: Sequence[VoiceEmotion]) -> float | None:
    """The mean of the recalls of high and of low arousal. None unless the labels have both; disgust is neither."""
    pairs = [(HIGH_AROUSAL.get(label), reading.arousal > 0.5) for label, reading in zip(labels, readings, strict=True)]
    hits = [[heard == high for truth, heard in pairs if truth is high] for high in (False, True)]
    return fmean(map(fmean, hits)) if all(hits) else None


def calibration_error(labels: Sequence[str], readings: Sequence[VoiceEmotion]) -> float:
    """The expected gap between confidence and accuracy, over ten equal bins."""
    bins = group_rows(min(int(reading.confidence * _BINS), _BINS - 1) for reading in readings)
    gaps = (sum(readings[n].confidence - (readings[n].family == labels[n]) for n in rows) for rows in bins)
    return sum(map(abs, gaps)) / len(labels)


def summarise(predictions: Sequence[Prediction]) -> Figures:
    """Accuracy on ordinary speech is the share heard as neutral. A steady mood counts its later half."""
    kept = [p for p in predictions if p.trial is not Trial.STEADY_MOOD or 2 * p.turn >= p.turns]
    names = [f"{p.corpus}, {p.trial}, {p.family if p.trial is Trial.STEADY_MOOD else p.condition}" for p in kept]
    figures: Figures = {}
    for rows in sorted(group_rows(names), key=lambda rows: names[rows[0]]):
        labels = [kept[n].family for n in rows]
        numbers = figures[names[rows[0]]] = {"clips": len(rows)}
        for view in ("first_turn", "with_baseline"):
            readings = [getattr(kept[n], view) for n in rows]
            numbers[f"{view}_accuracy"] = round(unweighted_accuracy(labels, readings), 3)
            numbers[f"{view}_confidence"] = round(fmean(reading.confidence for reading in readings), 3)
            numbers[f"{view}_calibration_error"] = round(calibration_error(labels, readings), 3)
            if (arousal := arousal_accuracy(labels, readings)) is not None:
                numbers[f"{view}_arousal_accuracy"] = round(arousal, 3)
    return figures
