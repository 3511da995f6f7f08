"""Weights as ONNX Runtime's `MatMulNBits` stores them: blocks of small integers, each block with one scale."""

import numpy as np
from numpy.typing import NDArray

BLOCK = 32
# Rows rounded at a time. The work then stays in the processor's cache, and takes no memory to speak of.
ROWS = 64


def quantize(weights: NDArray[np.floating], bits: int) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Round `[outputs, inputs]` to 4 or 8 bits. Gives `[outputs, blocks, bytes]` and the `[outputs, blocks]` scales."""
    outputs, blocks, middle = len(weights), weights.shape[1] // BLOCK, 1 << (bits - 1)
    packed = np.empty((outputs, blocks, BLOCK * bits // 8), np.uint8)
    scales = np.empty((outputs, blocks), np.float32)
    for at in range(0, outputs, ROWS):
        rows = weights[at : at + ROWS].astype(np.float32).reshape(-1, blocks, BLOCK)
        # The range is one step longer below zero, so the largest weight of a block is put there.
        step = np.take_along_axis(rows, np.abs(rows).argmax(axis=2)[..., None], axis=2) / -middle
        levels = np.rint(rows / np.where(step, step, 1)).clip(-middle, middle - 1)
        # With the levels fixed, least squares gives a closer scale than that step.
        fit, size = np.einsum("obi,obi->ob", rows, levels), np.einsum("obi,obi->ob", levels, levels)
        scales[at : at + ROWS] = fit / np.maximum(size, 1)
        stored = (levels + middle).astype(np.uint8)
        packed[at : at + ROWS] = stored if bits == 8 else stored[..., ::2] | (stored[..., 1::2] << 4)
    return packed, scales
