"""Every clip's features in every condition, kept on disk so that a stopped run carries on."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from heartsay_audio import RATE, AudioError, Samples
from heartsay_audio.emotion import Encoder, VoiceFeatures, voice_features
from heartsay_audio.emotion.features import LAYOUT
from heartsay_audio.files import read_audio
from heartsay_audio.training.augment import degrade
from heartsay_audio.training.conditions import AUGMENTED, TESTS, Condition
from heartsay_audio.training.manifest import Clip, Progress, audio_files
from heartsay_audio.vad import SileroVad

# Goes up whenever a condition changes what it does to a clip.
_RECIPE = 1
# No stretch of a live turn is longer.
_MAX_SECONDS = 30
# Fragments teach the head how little a word or two says, and that ordinary speech is not always long.
_FRAGMENT_SECONDS = (0.6, 2.5)
_FRAGMENT_SHARE = 0.15


@dataclass(frozen=True)
class Take:
    """One clip, heard in one condition."""

    clip: Clip
    condition: Condition
    features: VoiceFeatures


class TakeCache:
    """Keeps the features of clips in `folder`, so that a stopped run resumes."""

    def __init__(self, folder: Path, encoder: Encoder, noise: Path | None, seed: int) -> None:
        self._folder, self._encoder, self._seed = folder, encoder, seed
        self._noise_files = audio_files(noise) if noise else []
        self._noise_key = _digest(*(_digest(_contents(path)) for path in self._noise_files))

    def takes(self, clips: Sequence[Clip], progress: Progress) -> list[Take]:
        """Give each clip clean and augmented. Clean comes first, so that a bad file is found early."""
        clean = self._all([(clip, Condition.CLEAN, False) for clip in clips], "Listening to clips", progress)
        plan = [(clip, *variant) for clip in clips for variant in self._variants(clip)]
        return clean + self._all(plan, "Adding rooms, noise and telephones", progress)

    def tests(self, clips: Sequence[Clip], progress: Progress) -> list[Take]:
        plan = [(clip, condition, False) for clip in clips for condition in TESTS]
        return self._all(plan, "Making test recordings", progress)

    def _variants(self, clip: Clip) -> list[tuple[Condition, bool]]:
        """Choose a clip's degraded copies. Ordinary speech is scarce and long, so it gets a fragment as well."""
        rng = np.random.default_rng(int(_digest(_contents(clip.path), self._seed), 16))
        first, second = (AUGMENTED[n] for n in rng.permutation(len(AUGMENTED))[:2])
        return [(first, False), (second, True)] if clip.ordinary else [(first, rng.random() < _FRAGMENT_SHARE)]

    def _all(self, plan: Sequence[tuple[Clip, Condition, bool]], task: str, progress: Progress) -> list[Take]:
        takes = []
        for clip, condition, fragment in plan:
            takes.append(Take(clip, condition, self._features(clip, condition, fragment)))
            progress(task, len(takes), len(plan))
        return takes

    def _features(self, clip: Clip, condition: Condition, fragment: bool) -> VoiceFeatures:
        recipe = () if condition is Condition.CLEAN else (_RECIPE, self._seed, self._noise_key, fragment)
        variant = _digest(_contents(clip.path), condition, *recipe)
        key = _digest(variant, self._encoder.name, LAYOUT)
        path = self._folder / key[:2] / f"{key}.npy"
        try:
            row = np.load(path, allow_pickle=False)
        except (OSError, ValueError, EOFError):
            made = self._extract(clip, condition, fragment, int(variant[:15], 16))
            row = np.array([made.seconds, made.voiced_seconds, made.clarity_db, *made.vector], np.float32)
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                # A write that is cut short fails to load, and is made again.
                np.save(path, row)
            except OSError as error:
                raise AudioError(
                    f"{self._folder} cannot be written ({error.strerror}): choose another cache folder."
                ) from None
        return VoiceFeatures(row[3:], *row[:3].tolist())

    def _extract(self, clip: Clip, condition: Condition, fragment: bool, seed: int) -> VoiceFeatures:
        try:
            audio = read_audio(clip.path)[: _MAX_SECONDS * RATE]
        except AudioError as error:
            raise AudioError(f"{clip.origin}: {error}" if clip.origin else str(error)) from None
        training_noises, test_noises = self._noises
        audio = degrade(audio, condition, test_noises if condition in TESTS else training_noises, seed)
        if spans := self._vad.segments(audio):
            audio = audio[spans[0][0] : spans[-1][1]]
        if fragment:
            rng = np.random.default_rng(seed)
            length = min(len(audio), int(RATE * math.exp(rng.uniform(*np.log(_FRAGMENT_SECONDS)))))
            audio = audio[rng.integers(len(audio) - length + 1) :][:length]
        return voice_features(audio, self._encoder)

    @cached_property
    def _vad(self) -> SileroVad:
        return SileroVad()

    @cached_property
    def _noises(self) -> tuple[list[Samples], list[Samples]]:
        """Every third kind of noise (its name up to the first hyphen) is kept for the test."""
        kinds = [path.stem.partition("-")[0] for path in self._noise_files]
        unheard = sorted(set(kinds))[1::3]
        split: tuple[list[Samples], list[Samples]] = ([], [])
        for path, kind in zip(self._noise_files, kinds, strict=True):
            split[kind in unheard].append(read_audio(path))
        return split


def _contents(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise AudioError(f"{path} cannot be read ({error.strerror}): give a readable audio file.") from None


def _digest(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update((part if isinstance(part, bytes) else str(part).encode()) + b"\0")
    return digest.hexdigest()[:32]
