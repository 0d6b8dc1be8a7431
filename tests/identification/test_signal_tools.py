"""The numerical parts, each against NumPy in double precision."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtflms.dsp.history_buffer import HistoryBuffer
from rtflms.dsp.resampler import resampled
from rtflms.dsp.signals import filtered, smoothed
from rtflms.dsp.transform import fast_size, irfft, rfft
from rtflms.identification.estimators.least_squares import solve


@pytest.mark.parametrize("shape", [(64,), (3, 512), (4096,), (6, 12288), (fast_size(70000),)])
def test_transforms(rng, shape):
    x = rng.standard_normal(shape).astype(np.float32)
    expected = np.fft.rfft(x.astype(float))
    np.testing.assert_allclose(rfft(x), expected, atol=1e-5 * np.sqrt(shape[-1]))
    np.testing.assert_allclose(irfft(expected), x, atol=1e-5)


@given(count=st.integers(1, 80), reach=st.integers(0, 50))
def test_smoothing_keeps_quiet_values_beside_loud_ones(count, reach):
    values = np.logspace(10, -10, count).astype(np.float32)
    expected = [values[max(i - reach, 0) : i + reach + 1].mean(dtype=float) for i in range(count)]
    np.testing.assert_allclose(smoothed(values, reach), expected, rtol=1e-5)


@given(taps=st.integers(1, 3000), extra=st.integers(0, 20000))
def test_filtering(taps, extra):
    rng = np.random.default_rng(taps)
    x, w = (rng.standard_normal(n).astype(np.float32) for n in (taps + extra, taps))
    np.testing.assert_allclose(filtered(x, w), np.convolve(x, w, "valid"), atol=1e-3)


@pytest.mark.parametrize("share_of_nyquist", [0.01, 0.5, 0.91])
def test_the_resampler_s_error(share_of_nyquist):
    omega, t = np.pi * share_of_nyquist, np.arange(5000)
    x = np.sin(omega * np.arange(-100, 5100)).astype(np.float32)
    error = resampled(x, -100, 7.3, 3e-4, 0, 5000) - np.sin(omega * (t - 7.3 - 3e-4 * t))
    assert 10 * np.log10(2 * np.mean(error**2)) < -80


@given(st.lists(st.integers(0, 80), max_size=40))
def test_a_tape_keeps_its_recent_past(sizes):
    tape = HistoryBuffer(50)
    for size in sizes:
        tape.reserve(size)
        tape.append(np.arange(tape.end, tape.end + size, dtype=np.float32) + 1)
        wanted = np.arange(tape.end - 50, tape.end + 3)
        expected = (wanted + 1) * ((wanted >= 0) & (wanted < tape.end))
        assert np.array_equal(tape.read(tape.end - 50, tape.end + 3), expected)


def test_streamed_least_squares_meets_the_batch_solution_and_knows_its_error(rng):
    taps, chunk = 300, 8192
    x = np.convolve(rng.standard_normal(4 * chunk + taps), [1, 0.6], "valid").astype(np.float32)
    path, rows = (
        rng.standard_normal(taps),
        np.lib.stride_tricks.sliding_window_view(x, taps)[:, ::-1],
    )
    d = (rows @ path + rng.standard_normal(len(rows))).astype(np.float32)
    past = np.zeros(taps, np.float32)
    for stop in range(chunk, len(d) + 1, chunk):
        past = solve(
            x[stop - chunk : stop + taps - 1], d[stop - chunk : stop], stop, past, 8000
        ).memory
    batch = np.linalg.lstsq(rows.astype(float), d)[0]
    error = np.mean((batch - path) ** 2)
    assert np.mean((past.taps - batch) ** 2) < 0.1 * error
    assert past.variance().mean() == pytest.approx(error, rel=0.3)
