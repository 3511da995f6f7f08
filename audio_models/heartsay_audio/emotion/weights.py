"""The encoder's weights, read from the `model.bin` that CTranslate2 transcribes with."""

import struct
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

Weights = dict[str, NDArray[Any]]

_VERSION = 6
_TYPES = ("<f4", "i1", "<i2", "<i4", "<f2")


def read_encoder_weights(path: Path) -> Weights:
    """Give the encoder's arrays by name, without the `encoder/` prefix.

    Raises `OSError` if the file cannot be read, and `ValueError` if it is cut short or in another format.
    """
    weights: Weights = {}
    with path.open("rb") as file:
        try:
            if (version := _number(file)) != _VERSION:
                raise ValueError(f"format {version} is not known")
            _text(file), _number(file)  # the architecture's name and revision
            for _ in range(_number(file)):
                name = _text(file)
                shape = [_number(file) for _ in range(_number(file, "B"))]
                kind, size = _number(file, "B"), _number(file)
                if name.startswith("encoder/"):
                    weights[name.removeprefix("encoder/")] = np.frombuffer(file.read(size), _TYPES[kind]).reshape(shape)
                else:
                    file.seek(size, 1)
        except (struct.error, IndexError):
            raise ValueError("it is cut short or damaged") from None
    return weights


def _number(file: BinaryIO, kind: str = "I") -> int:
    return int(struct.unpack(f"<{kind}", file.read(struct.calcsize(kind)))[0])


def _text(file: BinaryIO) -> str:
    return file.read(_number(file, "H"))[:-1].decode()
