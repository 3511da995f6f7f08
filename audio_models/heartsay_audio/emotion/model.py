"""A trained head: its file, and the reading of one turn."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from heartsay_audio import AudioError, ModelLoadError
from heartsay_audio.emotion.baseline import Baseline
from heartsay_audio.emotion.calibration import DOUBTS, Calibration, gather_doubts
from heartsay_audio.emotion.classifier import HISTORY_TURNS, Classifier
from heartsay_audio.emotion.features import LAYOUT, Floats, VoiceFeatures
from heartsay_audio.emotion.projection import FAMILIES, VIEWS, Projection

MIN_VOICED_SECONDS = 0.2
"""With less voice than one syllable there is nothing to read, or to learn from."""

_SHIPPED = Path(__file__).with_name("head.npz")
_FORMAT = 2


@dataclass(frozen=True)
class VoiceEmotion:
    """How one turn sounds."""

    scores: dict[str, float]
    """A probability for each of `FAMILIES`, summing to 1."""
    confidence: float
    """The calibrated chance that `family` is right. A blind guess is 1/7."""
    arousal: float = 0.5
    """The calibrated chance that the voice is excited, and not calm or low."""

    @property
    def family(self) -> str:
        return max(self.scores, key=self.scores.__getitem__)


class VoiceEmotionModel:
    """Holds no state, so threads and speakers can share one."""

    def __init__(self, encoder: str, projection: Projection, classifier: Classifier, calibration: Calibration) -> None:
        self.encoder = encoder
        self._projection, self._classifier, self._calibration = projection, classifier, calibration
        digest = hashlib.sha256(str(LAYOUT).encode())
        for array in vars(projection).values():
            digest.update(array.tobytes())
        self._fingerprint = digest.hexdigest()[:16]

    @classmethod
    def load(cls, path: Path | None = None) -> "VoiceEmotionModel":
        """Load a trained head; without a path, the one that ships in the package."""
        fix = "reinstall heartsay" if path is None else "train it again, or use the shipped head"
        path = path or _SHIPPED
        try:
            with np.load(io.BytesIO(Path(path).read_bytes()), allow_pickle=False) as file:
                if (int(file["format"]), int(file["layout"])) != (_FORMAT, LAYOUT):
                    raise ModelLoadError(f"{path} was trained by another version of Heartsay: {fix}.")
                projection = Projection(**_arrays(file, Projection))
                classifier = Classifier(**_arrays(file, Classifier))
                calibration = Calibration(**_arrays(file, Calibration))
                _check(projection, classifier, calibration)
                return cls(str(file["encoder"]), projection, classifier, calibration)
        except OSError as error:
            raise ModelLoadError(f"{path} cannot be read ({error.strerror}): {fix}.") from None
        except (ValueError, KeyError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
            raise ModelLoadError(f"{path} is damaged, or is not a voice emotion head: {fix}.") from None

    def save(self, path: Path) -> None:
        """Write the head whole or not at all."""
        partial = path.with_name(path.name + ".part")
        arrays = _contents(self._projection, self._classifier, self._calibration)
        try:
            with partial.open("wb") as file:
                np.savez_compressed(file, format=_FORMAT, layout=LAYOUT, encoder=self.encoder, **arrays)
            partial.replace(path)
        except OSError as error:
            raise AudioError(f"{path} cannot be written ({error.strerror}): choose another path.") from None

    def read(self, features: VoiceFeatures, baseline: Baseline | None) -> VoiceEmotion:
        """Say how a turn sounds for this speaker. `baseline` holds the turns before it, and not this one."""
        standard = self._standardise(features)
        history = self._history(baseline)
        log_chances = self._classifier.log_chances(self._projection.views(standard)[0], history)[None]
        unfamiliar = self._projection.novelty(standard) - self._calibration.usual_novelty
        doubts = gather_doubts(len(history), features.seconds, features.clarity_db, unfamiliar)
        trust = min(1.0, features.voiced_seconds / MIN_VOICED_SECONDS)
        scores = trust * self._calibration.scores(log_chances, doubts)[0] + (1 - trust) / len(FAMILIES)
        arousal = trust * self._calibration.arousal(log_chances, doubts)[0] + (1 - trust) / 2
        return VoiceEmotion(dict(zip(FAMILIES, scores.tolist(), strict=True)), float(scores.max()), float(arousal))

    def learn(self, baseline: Baseline | None, features: VoiceFeatures) -> Baseline:
        """Give the baseline with this turn added. Call it after `read`."""
        history = self._history(baseline)
        if features.voiced_seconds >= MIN_VOICED_SECONDS:
            history = np.concatenate([history, self._projection.views(self._standardise(features))])
        return Baseline(self.encoder, self._fingerprint, history[-HISTORY_TURNS:])

    def _history(self, baseline: Baseline | None) -> Floats:
        ours = baseline is not None and (baseline.encoder, baseline.head) == (self.encoder, self._fingerprint)
        return (baseline if baseline is not None and ours else Baseline()).views

    def _standardise(self, features: VoiceFeatures) -> Floats:
        if features.vector.shape != self._projection.centre.shape:
            raise AudioError(f"This voice emotion head reads {self.encoder}: use that, or train another head.")
        return self._projection.standardise(features.vector[None])


def _arrays(file: Mapping[str, Floats], stage: type[Projection | Classifier | Calibration]) -> dict[str, Floats]:
    return {field.name: file[field.name].astype(np.float32) for field in fields(stage)}


def _contents(*stages: Projection | Classifier | Calibration) -> dict[str, Any]:
    return {field.name: getattr(stage, field.name) for stage in stages for field in fields(stage)}


def _check(projection: Projection, classifier: Classifier, calibration: Calibration) -> None:
    """Find at load time what would otherwise fail in the middle of a turn."""
    width, rank, families = len(projection.centre), len(classifier.offsets), len(FAMILIES)
    shapes = {
        "centre": (width,),
        "scale": (width,),
        "emphasis": (width,),
        "weights": (width, VIEWS),
        "bias": (VIEWS,),
        "familiar": (width, projection.familiar.size // max(width, 1)),
        "whitening": (VIEWS, rank),
        "means": (families, rank),
        "voices": (rank, rank),
        "offsets": (rank, rank),
        "known": (families,),
        "family_caution": (len(DOUBTS),),
        "arousal_caution": (len(DOUBTS),),
        "usual_novelty": (),
    }
    for name, array in _contents(projection, classifier, calibration).items():
        if array.shape != shapes[name] or not np.isfinite(array).all():
            raise ValueError(name)
    if (projection.scale <= 0).any() or classifier.known.min() < 0 or not classifier.known.any():
        raise ValueError("scale or known")
    # This raises a kind of ValueError for what is no covariance.
    np.linalg.cholesky(np.stack([classifier.offsets, classifier.voices + np.eye(rank)]))
