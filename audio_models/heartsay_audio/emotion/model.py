"""A trained head: its file, and the reading of one turn."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from heartsay_audio import AudioError, ModelLoadError
from heartsay_audio.emotion.baseline import Baseline
from heartsay_audio.emotion.features import LAYOUT, Floats, VoiceFeatures
from heartsay_audio.emotion.head import (
    CIRCUMSTANCES,
    DOUBTS,
    FAMILIES,
    HISTORY_TURNS,
    MIN_VOICED_SECONDS,
    OPINIONS,
    VIEWS,
    Judge,
    Projection,
    gather_doubts,
    gather_evidence,
)

_SHIPPED = Path(__file__).with_name("head.npz")
_FORMAT = 1


@dataclass(frozen=True)
class VoiceEmotion:
    scores: dict[str, float]
    """A probability for each of `FAMILIES`, summing to 1."""
    confidence: float
    """The calibrated chance that `family` is right. A blind guess is 1/7."""

    @property
    def family(self) -> str:
        return max(self.scores, key=self.scores.__getitem__)


class VoiceEmotionModel:
    """Holds no state, so threads and speakers can share one."""

    def __init__(self, encoder: str, projection: Projection, judge: Judge) -> None:
        self.encoder = encoder
        self._projection, self._judge = projection, judge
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
                judge = Judge(**_arrays(file, Judge))
                _check(projection, judge)
                return cls(str(file["encoder"]), projection, judge)
        except OSError as error:
            raise ModelLoadError(f"{path} cannot be read ({error.strerror}): {fix}.") from None
        except (ValueError, KeyError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
            raise ModelLoadError(f"{path} is damaged, or is not a voice emotion head: {fix}.") from None

    def save(self, path: Path) -> None:
        """Write the head whole or not at all."""
        partial = path.with_name(path.name + ".part")
        arrays = vars(self._projection) | vars(self._judge)
        try:
            with partial.open("wb") as file:
                np.savez_compressed(file, format=_FORMAT, layout=LAYOUT, encoder=self.encoder, **arrays)
            partial.replace(path)
        except OSError as error:
            raise AudioError(f"{path} cannot be written ({error.strerror}): choose another path.") from None

    def read(self, features: VoiceFeatures, baseline: Baseline | None) -> VoiceEmotion:
        """Say how a turn sounds for this speaker. `baseline` holds the turns before it, and not this one."""
        standard = self._standardise(features)
        novelty = self._projection.novelty(standard)
        history = self._history(baseline)[None]
        heard = np.ones(history.shape[:2], dtype=bool)
        evidence = gather_evidence(self._projection.views(standard), novelty, history, heard)
        seconds, clarity = np.array([[features.seconds], [features.clarity_db]], dtype=np.float32)
        judged = self._judge.scores(evidence, gather_doubts(seconds, clarity, novelty))[0].astype(np.float64)
        trust = min(1.0, features.voiced_seconds / MIN_VOICED_SECONDS)
        scores = trust * judged / judged.sum() + (1 - trust) / len(FAMILIES)
        return VoiceEmotion(dict(zip(FAMILIES, scores.tolist(), strict=True)), float(scores.max()))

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


def _arrays(file: Mapping[str, Floats], part: type[Projection | Judge]) -> dict[str, Floats]:
    return {field.name: file[field.name].astype(np.float32) for field in fields(part)}


def _check(projection: Projection, judge: Judge) -> None:
    """Find at load time what would otherwise fail in the middle of a turn."""
    width, units, families = len(projection.centre), len(judge.hidden_bias), len(FAMILIES)
    shapes = {
        "centre": (width,),
        "scale": (width,),
        "emphasis": (width,),
        "weights": (width, VIEWS),
        "bias": (VIEWS,),
        "familiar": (width, projection.familiar.size // max(width, 1)),
        "usual_residual": (),
        "hidden": (CIRCUMSTANCES, units),
        "hidden_bias": (units,),
        "belief": (units, OPINIONS + 1),
        "belief_bias": (OPINIONS + 1,),
        "blend": (OPINIONS * families, families),
        "prior": (families,),
        "caution": (DOUBTS,),
    }
    for name, array in (vars(projection) | vars(judge)).items():
        if array.shape != shapes[name] or not np.isfinite(array).all():
            raise ValueError(name)
    if (projection.scale <= 0).any() or projection.usual_residual <= 0:
        raise ValueError("scale")
