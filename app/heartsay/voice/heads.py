"""The speech heads: two small networks that read whether a turn is unfinished, and how it asks to be spoken to."""

import zipfile
from dataclasses import asdict, dataclass, fields
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from heartsay.errors import ModelError
from heartsay.text import TextEncoder, sentences
from heartsay.voice.ending import Array, EndingModel

SHIPPED = Path(__file__).with_name("speech.npz")
# A request about manner is read in runs of this many words.
LAST_WORDS = 16
# A change of manner lasts, so it takes more than even odds.
ASKED_FROM = 0.6
# A request about manner opens or closes a turn: this many sentences are read at each end.
OUTER_SENTENCES = 2
_FIX = "retrain it with `heartsay train speech`, or use the shipped one"


class Change(StrEnum):
    """What a person may ask of Heartsay's way of speaking."""

    SLOWER = "slower"
    FASTER = "faster"
    LOUDER = "louder"
    QUIETER = "quieter"
    USUAL = "usual"


@dataclass(frozen=True)
class Network:
    """One hidden layer, and a probability for each output."""

    hidden: Array
    hidden_bias: Array
    output: Array
    output_bias: Array

    def __call__(self, features: Array) -> Array:
        hidden = np.maximum(features @ self.hidden + self.hidden_bias, 0)
        return np.asarray(expit(hidden @ self.output + self.output_bias))


def last_words(text: str) -> str:
    """What the encoder reads of a text: its end, without the closing punctuation."""
    return " ".join(text.lower().split()[-LAST_WORDS:]).rstrip(".…?!,;:-—\"' ")


def meaning_features(states: Array) -> Array:
    """The input of the manner head, from the states of `last_words`."""
    return np.concatenate([states.mean(axis=0), states.max(axis=0)])


def _stored(part: str, value: Array) -> NDArray[np.generic]:
    return value.astype(np.int32 if part == "pieces" else np.float16)


def save_heads(path: Path, encoder: str, ending: EndingModel, manner: Network) -> None:
    """Write both networks. An older file stays whole until the new one is."""
    arrays: dict[str, Any] = {"encoder": encoder}
    for name, network in (("ending", ending), ("manner", manner)):
        arrays |= {f"{name}:{part}": _stored(part, value) for part, value in asdict(network).items()}
    partial = path.with_name(path.name + ".part")
    with partial.open("wb") as file:
        np.savez_compressed(file, **arrays)
    partial.replace(path)


class SpeechHeads:
    """Reads a call's words. Safe to share between threads. Raises `ModelError` if `path` holds no such heads."""

    def __init__(self, encoder: TextEncoder, path: Path | None = None) -> None:
        self._encoder, path = encoder, path or SHIPPED
        try:
            with np.load(path, allow_pickle=False) as file:

                def parts(name: str, kind: type) -> list[Array]:
                    return [file[f"{name}:{part.name}"].astype(np.float32) for part in fields(kind)]

                trained_on, self._manner = str(file["encoder"]), Network(*parts("manner", Network))
                self._ending = EndingModel(*parts("ending", EndingModel))
        except OSError as error:
            raise ModelError(f"{path} cannot be read ({error.strerror}): {_FIX}.") from error
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise ModelError(f"{path} does not hold the speech heads: {_FIX}.") from error
        if trained_on != encoder.name:
            raise ModelError(f"{path} was trained over {trained_on}, not {encoder.name}: {_FIX}.")

    def is_unfinished(self, text: str) -> bool:
        """Whether a person who pauses after these words is likely to go on."""
        return self._ending.is_unfinished(self._encoder, text)

    def changes_asked(self, text: str) -> frozenset[Change]:
        """The changes to Heartsay's pace or loudness that a turn asks for. Mostly there are none."""
        parts = sentences(text, max_words=LAST_WORDS)
        outer = {*parts[:OUTER_SENTENCES], *parts[-OUTER_SENTENCES:]}
        read = (zip(Change, self._manner(meaning_features(self._states(each))), strict=True) for each in outer)
        return frozenset(change for chances in read for change, chance in chances if chance >= ASKED_FROM)

    def _states(self, text: str) -> Array:
        return self._encoder.token_states(last_words(text))
