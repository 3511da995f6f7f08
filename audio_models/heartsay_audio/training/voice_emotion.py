"""Training and measuring voice emotion, from a manifest."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile

from heartsay_audio import AudioError
from heartsay_audio.emotion import Encoder
from heartsay_audio.training.figures import Figures, summarise
from heartsay_audio.training.fit import fit_head
from heartsay_audio.training.held_out import Prediction, predict_held_out
from heartsay_audio.training.manifest import Clip, Progress, no_progress, read_manifest, read_ordinary
from heartsay_audio.training.takes import TakeCache

# One to measure on, one to calibrate on, and one to fit.
_MIN_SPEAKERS = 3


def train_voice_emotion(
    manifest: Path,
    out: Path,
    whisper: Encoder,
    *,
    neutral: Sequence[Path] = (),
    noise: Path | None = None,
    cache: Path,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Figures:
    """Train a head on every clip and write it to `out`. The figures come from `held_out_predictions`.

    `whisper` is a `VoiceEncoder`. Bad input raises `AudioError`.
    Each of `neutral` is ordinary speech: a folder of recordings, or a table of `path` and `speaker`.
    `noise` is a folder of recordings without speech; synthetic noise is used with or without it.
    """
    clips = _clips(manifest, neutral)
    _check_writable(out)
    takes = TakeCache(cache, whisper, noise, seed).takes(clips, progress)
    progress("Fitting the head", 0, 1)
    fit_head(takes, whisper.name, seed).save(out)
    progress("Fitting the head", 1, 1)
    return summarise(
        held_out_predictions(manifest, whisper, neutral=neutral, noise=noise, cache=cache, seed=seed, progress=progress)
    )


def held_out_predictions(
    manifest: Path,
    whisper: Encoder,
    *,
    neutral: Sequence[Path] = (),
    noise: Path | None = None,
    cache: Path,
    seed: int = 0,
    progress: Progress = no_progress,
) -> list[Prediction]:
    """Train heads as `train_voice_emotion` does, each without some speakers, and read those speakers.

    Each corpus is also read by a head trained without any of it, and the largest at 8 kHz and in noise too.
    """
    clips = _clips(manifest, neutral)
    focus = Counter(clip.corpus for clip in clips if not clip.ordinary).most_common(1)[0][0]
    store = TakeCache(cache, whisper, noise, seed)
    takes = store.takes(clips, progress) + store.tests([c for c in clips if c.corpus == focus], progress)
    return predict_held_out(takes, whisper.name, seed, progress)


def _clips(manifest: Path, neutral: Sequence[Path]) -> list[Clip]:
    labelled = read_manifest(manifest)
    if (speakers := len({clip.speaker for clip in labelled})) < _MIN_SPEAKERS:
        raise AudioError(f"{manifest} has {speakers} speaker(s): give clips from at least {_MIN_SPEAKERS}.")
    # A clip's label wins over its being in a folder of ordinary speech.
    clips = {clip.path: clip for clip in labelled}
    for source in neutral:
        for clip in read_ordinary(source):
            clips.setdefault(clip.path, clip)
    if len({clip.family for clip in clips.values()}) < 2:
        raise AudioError(f"{manifest} has only {labelled[0].family} clips: give at least two families.")
    return list(clips.values())


def _check_writable(out: Path) -> None:
    """Fail now, and not after an hour of work."""
    if out.is_dir():
        raise AudioError(f"{out} is a folder: name a file to write the head to.")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=out.parent).close()
    except OSError as error:
        raise AudioError(f"{out} cannot be written ({error.strerror}): choose another path.") from None
