import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from heartsay.models.quantize import BLOCK, LARGEST_LEVEL, MIDDLE, ROWS, quantize, quantize_rows, spreading

SHAPES = st.tuples(st.integers(1, 3), st.sampled_from([BLOCK, 3 * BLOCK]))
WEIGHTS = arrays(np.float16, SHAPES, elements=st.floats(-100, 100, width=16))


def from_blocks(packed, scales):
    return ((packed.astype(np.float32) - MIDDLE) * scales[..., None]).reshape(len(packed), -1)


def from_rows(levels, scales):
    rotation = spreading(len(levels))
    return ((levels * scales).T.reshape(-1, len(rotation)) @ rotation.T).reshape(len(scales), -1)


@given(WEIGHTS)
def test_each_block_comes_back_at_least_as_close_as_by_plain_rounding(weights):
    blocks = weights.astype(np.float64).reshape(-1, BLOCK)
    for block, back in zip(blocks, from_blocks(*quantize(weights)).reshape(-1, BLOCK), strict=True):
        step = block[np.abs(block).argmax()] / -MIDDLE or 1
        rounded = np.rint(block / step).clip(-MIDDLE, MIDDLE - 1) * step
        assert np.linalg.norm(back - block) <= np.linalg.norm(rounded - block) + 1e-5 * np.linalg.norm(block)


@given(st.data(), st.sampled_from([0, -0.25, 2]))
def test_weights_that_lie_on_the_grid_come_back_exactly(data, step):
    levels = data.draw(arrays(np.int16, (2, BLOCK), elements=st.integers(-MIDDLE, MIDDLE - 1)))
    levels[:, data.draw(st.integers(0, BLOCK - 1))] = -MIDDLE
    weights = levels.astype(np.float32) * step
    assert np.array_equal(from_blocks(*quantize(weights)), weights)


def test_ordinary_weights_lose_little_in_any_batch_of_rows():
    weights = np.random.default_rng(0).normal(size=(2 * ROWS + 5, 4 * BLOCK)).astype(np.float32)
    back = from_blocks(*quantize(weights))
    assert np.linalg.norm(back - weights) < 0.006 * np.linalg.norm(weights)
    assert np.array_equal(back[-1:], from_blocks(*quantize(weights[-1:])))


@given(WEIGHTS)
def test_whole_rows_come_back_close_and_cannot_overflow_a_pair_of_products(weights):
    levels, scales = quantize_rows(weights)
    assert np.abs(levels).max() <= LARGEST_LEVEL < 2**15 / (2 * 255)
    weights = weights.astype(np.float32)
    assert np.linalg.norm(from_rows(levels, scales) - weights) <= 0.05 * np.linalg.norm(weights)


def test_an_outlier_does_not_swamp_its_row():
    weights = np.random.default_rng(0).normal(size=(ROWS + 1, 256)).astype(np.float32)
    weights[:, 0] = 100
    # Rounded as it stands, each of the others would be out by 0.46.
    assert (from_rows(*quantize_rows(weights)) - weights).std() < 0.1
