"""Cutting, measuring and filtering, each against NumPy in double precision."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtflms.dsp import signals


@given(count=st.integers(1, 80), reach=st.integers(0, 50))
def test_smoothing_keeps_quiet_values_beside_loud_ones(count, reach):
    values = np.logspace(10, -10, count).astype(np.float32)
    expected = [values[max(i - reach, 0) : i + reach + 1].mean(dtype=float) for i in range(count)]
    np.testing.assert_allclose(signals.smoothed(values, reach), expected, rtol=1e-5)


@given(taps=st.integers(1, 3000), extra=st.integers(0, 20000))
def test_filtering(taps, extra):
    rng = np.random.default_rng(taps)
    x, w = (rng.standard_normal(n).astype(np.float32) for n in (taps + extra, taps))
    np.testing.assert_allclose(signals.filtered(x, w), np.convolve(x, w, "valid"), atol=1e-3)


@given(start=st.integers(-30, 30), length=st.integers(0, 60))
def test_a_stretch_has_zeros_past_each_end(start, length):
    x = np.arange(1.0, 11)
    expected = np.pad(x, 100)[100 + start :][:length]
    assert np.array_equal(signals.stretch(x, start, start + length), expected)


@given(length=st.integers(1, 40), size=st.integers(1, 12), hop=st.integers(1, 12))
def test_only_whole_frames_are_given(length, size, hop):
    x = np.arange(length, dtype=np.float32)
    expected = [x[at : at + size].tolist() for at in range(0, length - size + 1, hop)]
    assert signals.frames(x, size, hop).tolist() == expected


@pytest.mark.parametrize("bins", [33, 129, 257, 1000])
def test_a_spectrum_keeps_its_shape_on_another_grid(bins):
    ramp = np.linspace(1, 2, 257, dtype=np.float32)
    np.testing.assert_allclose(signals.regridded(ramp, bins), np.linspace(1, 2, bins), atol=0.01)


def test_a_line_keeps_its_power_on_a_coarser_grid():
    line = np.zeros(1025, np.float32)
    line[301] = 16
    assert signals.regridded(line, 65).sum() == pytest.approx(1)


def test_power(rng):
    x = rng.standard_normal(1001).astype(np.float32) + 1
    np.testing.assert_allclose(signals.power(x + 2j * x), 5 * x**2, rtol=1e-5)
