"""The weights in a CTranslate2 `model.bin`, so that one converted model serves both decoders."""

import struct
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

Weights = dict[str, NDArray[Any]]

_VERSION = 6
_TYPES = ("<f4", "i1", "<i2", "<i4", "<f2")
_INT8_RANGE = 127


def _number(file: BinaryIO, kind: str = "I") -> int:
    return int(struct.unpack(f"<{kind}", file.read(struct.calcsize(kind)))[0])


def _text(file: BinaryIO) -> str:
    return file.read(_number(file, "H"))[:-1].decode()


def read_weights(path: Path) -> Weights | None:
    """The decoder's arrays by name. None for a version or a number type not known here."""
    weights: Weights = {}
    with path.open("rb") as file:
        if _number(file) != _VERSION:
            return None
        _text(file), _number(file)  # the architecture's name and revision
        for _ in range(_number(file)):
            name = _text(file)
            shape = [_number(file) for _ in range(_number(file, "B"))]
            kind, size = _number(file, "B"), _number(file)
            if kind >= len(_TYPES):
                return None
            weights[name] = np.frombuffer(file.read(size), _TYPES[kind]).reshape(shape)
        for _ in range(_number(file)):
            alias, name = _text(file), _text(file)
            weights |= {alias + end: weights[name + end] for end in ("", "_scale") if name + end in weights}
    if weights["decoder/embeddings/weight"].dtype == np.int16:
        return None
    return {name.removeprefix("decoder/"): array for name, array in weights.items() if name.startswith("decoder/")}


def quantised(weights: Weights, layer: str) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """A matrix as 8-bit rows, and what to multiply each row by."""
    matrix = weights[f"{layer}/weight"]
    if matrix.dtype == np.int8:
        return matrix, np.divide(1, weights[f"{layer}/weight_scale"], dtype=np.float32)
    steps = np.maximum(np.abs(matrix).max(axis=1).astype(np.float32), 1e-8) / np.float32(_INT8_RANGE)
    return np.rint(matrix / steps[:, None]).astype(np.int8), steps
