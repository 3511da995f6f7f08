import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from heartsay.models.quantize import BLOCK, ROWS, quantize
from llm_fakes import dequantize

SHAPES = st.tuples(st.integers(1, 3), st.sampled_from([BLOCK, 3 * BLOCK]))
BITS = st.sampled_from([4, 8])


@given(arrays(np.float16, SHAPES, elements=st.floats(-100, 100, width=16)), BITS)
def test_each_block_comes_back_at_least_as_close_as_by_plain_rounding(weights, bits):
    packed, scales = quantize(weights, bits)
    assert packed.shape == (*scales.shape, BLOCK * bits // 8)
    blocks, middle = weights.astype(np.float64).reshape(-1, BLOCK), 2 ** (bits - 1)
    for block, back in zip(blocks, dequantize(packed, scales).reshape(-1, BLOCK), strict=True):
        step = block[np.abs(block).argmax()] / -middle or 1
        rounded = np.rint(block / step).clip(-middle, middle - 1) * step
        assert np.linalg.norm(back - block) <= np.linalg.norm(rounded - block) + 1e-5 * np.linalg.norm(block)


@given(st.data(), BITS, st.sampled_from([0, -0.25, 2]))
def test_weights_that_lie_on_the_grid_come_back_exactly(data, bits, step):
    middle = 2 ** (bits - 1)
    levels = data.draw(arrays(np.int16, (2, BLOCK), elements=st.integers(-middle, middle - 1)))
    levels[:, data.draw(st.integers(0, BLOCK - 1))] = -middle
    weights = levels.astype(np.float32) * step
    assert np.array_equal(dequantize(*quantize(weights, bits)), weights)


@pytest.mark.parametrize(("bits", "error"), [(4, 0.09), (8, 0.006)])
def test_ordinary_weights_lose_little_in_any_batch_of_rows(bits, error):
    weights = np.random.default_rng(0).normal(size=(2 * ROWS + 5, 4 * BLOCK)).astype(np.float32)
    back = dequantize(*quantize(weights, bits))
    assert np.linalg.norm(back - weights) < error * np.linalg.norm(weights)
    assert np.array_equal(back[-1:], dequantize(*quantize(weights[-1:], bits)))
