"""What heads make of speakers that were kept out of their training, through the same calls as a live turn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np

from heartsay_audio.emotion import Baseline, VoiceEmotion, VoiceEmotionModel
from heartsay_audio.training.conditions import AUGMENTED, Condition
from heartsay_audio.training.fit import fit_head
from heartsay_audio.training.groups import assign_folds, group_rows, group_sittings
from heartsay_audio.training.manifest import Progress
from heartsay_audio.training.takes import Take

_FOLDS = 5


class Trial(StrEnum):
    """What is kept from the head, and in what order it then hears the clips."""

    UNSEEN_SPEAKER = "unseen speaker"
    """A speaker's clips in a random order, to a head trained on the other speakers."""
    UNSEEN_CORPUS = "unseen corpus"
    """The same, to a head trained on nothing from that corpus."""
    STEADY_MOOD = "steady mood"
    """An unseen speaker's clips of one family, in a row."""


@dataclass(frozen=True)
class Prediction:
    """The head's reading of one held-out clip, beside its label."""

    trial: Trial
    condition: Condition
    corpus: str
    speaker: str
    """Empty when unknown. Such clips are held out one by one, and played as though one person said them."""
    path: Path
    family: str
    """The label."""
    ordinary: bool
    turn: int
    """How many clips came before this one in its run."""
    turns: int
    """The length of the run."""
    first_turn: VoiceEmotion
    with_baseline: VoiceEmotion
    """Read against the earlier clips of the run, and no later ones."""


def predict_held_out(takes: Sequence[Take], encoder: str, seed: int, progress: Progress) -> list[Prediction]:
    """Cross-validate by speaker, then leave out whole each corpus and each source of ordinary speech."""
    training = [take for take in takes if take.condition in (Condition.CLEAN, *AUGMENTED)]
    testing = [take for take in takes if take.condition not in AUGMENTED]
    folds = assign_folds((take.clip for take in takes), _FOLDS)
    splits = [(Trial.UNSEEN_SPEAKER, {c for c in folds if folds[c] == n}) for n in sorted(set(folds.values()))]
    for corpus in sorted({clip.corpus for clip in folds}):
        inside = {clip for clip in folds if clip.corpus == corpus}
        speakers = {clip.speaker for clip in inside} - {""}
        rest = [clip for clip in folds if clip not in inside and clip.speaker not in speakers]
        if len({clip.family for clip in rest}) > 1 and len({clip.speaker for clip in rest}) > 1:
            splits.append((Trial.UNSEEN_CORPUS, set(folds) - set(rest)))

    predictions: list[Prediction] = []
    for done, (trial, out) in enumerate(splits, start=1):
        model = fit_head([take for take in training if take.clip not in out], encoder, seed)
        predictions += run_trial(model, [take for take in testing if take.clip in out], trial, seed)
        progress("Measuring on unseen speakers", done, len(splits))
    return predictions


def run_trial(model: VoiceEmotionModel, takes: Sequence[Take], trial: Trial, seed: int) -> Iterator[Prediction]:
    """Play each speaker's takes to the model, in an order that `seed` fixes."""
    for rows in group_sittings(takes):
        run = [takes[row] for row in rows]
        # Seeded by the speaker, so that every condition plays the clips in the same order.
        order = np.random.default_rng([seed, *run[0].clip.speaker.encode()]).permutation(len(run))
        run = [run[n] for n in order]
        yield from _play(model, run, trial)
        if trial is Trial.UNSEEN_SPEAKER and run[0].condition is Condition.CLEAN and not run[0].clip.ordinary:
            for steady in group_rows(take.clip.family for take in run):
                yield from _play(model, [run[n] for n in steady], Trial.STEADY_MOOD)


def _play(model: VoiceEmotionModel, run: Sequence[Take], trial: Trial) -> Iterator[Prediction]:
    baseline: Baseline | None = None
    for turn, take in enumerate(run):
        clip = take.clip
        yield Prediction(
            trial=trial,
            condition=take.condition,
            corpus=clip.corpus,
            speaker=clip.speaker,
            path=clip.path,
            family=clip.family,
            ordinary=clip.ordinary,
            turn=turn,
            turns=len(run),
            first_turn=model.read(take.features, None),
            with_baseline=model.read(take.features, baseline),
        )
        baseline = model.learn(baseline, take.features)
