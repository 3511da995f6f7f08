"""How one person usually sounds."""

import json
from dataclasses import dataclass, field

import numpy as np

from heartsay_audio.emotion.features import Floats
from heartsay_audio.emotion.projection import VIEWS

_VERSION = 1


@dataclass(frozen=True, eq=False)
class Baseline:
    """A few numbers for each recent turn, oldest first. They hold neither the words nor the audio."""

    encoder: str = ""
    head: str = ""
    """The fingerprint of the weights and feature layout that made the numbers."""
    views: Floats = field(default_factory=lambda: np.zeros((0, VIEWS), dtype=np.float32))

    @property
    def turns(self) -> int:
        return len(self.views)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Baseline) and self.to_bytes() == other.to_bytes()

    def to_bytes(self) -> bytes:
        header = {"version": _VERSION, "encoder": self.encoder, "head": self.head, "turns": self.turns}
        return json.dumps(header).encode() + b"\n" + self.views.astype("<f4").tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Baseline":
        """Damaged bytes, or another version's, give an empty baseline: it is learned again in a few turns."""
        line, _, body = bytes(data).partition(b"\n")
        try:
            header = json.loads(line)
            views = np.frombuffer(body, dtype="<f4").reshape(header["turns"], VIEWS).astype(np.float32)
            if header["version"] == _VERSION and np.isfinite(views).all():
                return cls(str(header["encoder"]), str(header["head"]), views)
        except (ValueError, KeyError, TypeError):
            pass
        return cls()
