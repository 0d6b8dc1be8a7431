"""The transforms, against NumPy's in double precision."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtflms.dsp.transform import fast_size, irfft, rfft


@pytest.mark.parametrize(
    "shape",
    [
        (64,),
        (3, 512),
        (4096,),
        (4098,),
        (6, 12288),
        (2, 3, 128),
        (fast_size(70000),),
        (fast_size(200000),),
        (100002,),
    ],
)
def test_both_ways(rng, shape):
    x = rng.standard_normal(shape).astype(np.float32)
    expected = np.fft.rfft(x.astype(float))
    np.testing.assert_allclose(rfft(x), expected, atol=1e-5 * np.sqrt(shape[-1]))
    np.testing.assert_allclose(irfft(expected), x, atol=1e-5)


def test_a_size_pads_with_zeros(rng):
    x = rng.standard_normal((2, 100))
    np.testing.assert_allclose(rfft(x, 256), np.fft.rfft(x, 256), atol=1e-4)


@given(st.integers(1, 10**7))
def test_a_fast_size_is_even_and_wastes_little(least):
    size = fast_size(least)
    assert size % 2 == 0
    assert least <= size <= 1.2 * least + 128
