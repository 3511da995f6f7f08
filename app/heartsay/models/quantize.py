"""Weights as small integers: in blocks with a scale each, or in whole rows once their outliers are spread."""

import math

import numpy as np
from numpy.typing import NDArray

BLOCK = 32
MIDDLE = 128
"""The byte that stands for zero in a block."""
# Rows rounded at a time. The work then stays in the processor's cache, and takes no memory to speak of.
ROWS = 64
SPREAD = 64
# Without VNNI, a processor adds pairs of products in 16 bits, which larger weights would overflow.
LARGEST_LEVEL = 63


def quantize(weights: NDArray[np.floating]) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Round `[outputs, inputs]` to bytes. Gives `[outputs, blocks, BLOCK]` and the `[outputs, blocks]` scales."""
    outputs, blocks = len(weights), weights.shape[1] // BLOCK
    packed, scales = np.empty((outputs, blocks, BLOCK), np.uint8), np.empty((outputs, blocks), np.float32)
    for at in range(0, outputs, ROWS):
        rows = weights[at : at + ROWS].astype(np.float32).reshape(-1, blocks, BLOCK)
        # The range is one step longer below zero, so the largest weight of a block is put there.
        step = np.take_along_axis(rows, np.abs(rows).argmax(axis=2)[..., None], axis=2) / -MIDDLE
        levels = np.rint(rows / np.where(step, step, 1)).clip(-MIDDLE, MIDDLE - 1)
        # With the levels fixed, least squares gives a closer scale than that step.
        fit, size = np.einsum("obi,obi->ob", rows, levels), np.einsum("obi,obi->ob", levels, levels)
        scales[at : at + ROWS] = fit / np.maximum(size, 1)
        packed[at : at + ROWS] = levels + MIDDLE
    return packed, scales


def spreading(width: int) -> NDArray[np.float32]:
    """A Hadamard rotation for runs of an input `width` wide. It shares each outlier among its neighbours."""
    rotation = np.ones((1, 1), np.float32)
    while len(rotation) < math.gcd(width, SPREAD):
        rotation = np.block([[rotation, rotation], [rotation, -rotation]]) * np.float32(0.5**0.5)
    return rotation


def quantize_rows(weights: NDArray[np.floating]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Round `[outputs, inputs]` for inputs that `spreading` has turned. Gives `[inputs, outputs]` and their scales."""
    rotation = spreading(weights.shape[1])
    levels, scales = np.empty(weights.shape[::-1], np.int8), np.empty(len(weights), np.float32)
    for at in range(0, len(weights), ROWS):
        rows = weights[at : at + ROWS].astype(np.float32)
        rows = (rows.reshape(-1, len(rotation)) @ rotation).reshape(rows.shape)
        scales[at : at + ROWS] = step = np.abs(rows).max(axis=1) / LARGEST_LEVEL
        levels[:, at : at + ROWS] = np.rint(rows / np.where(step, step, 1)[:, None]).T
    return levels, scales
