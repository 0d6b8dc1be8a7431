import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rtflms.engine.history import MAX_POINTS, History, LevelMeters


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(0, 60_000), min_size=1, max_size=12).filter(any))
def test_a_curve_is_the_mean_power_of_its_bins_however_the_signal_is_cut(sizes):
    signal = np.random.default_rng(0).standard_normal(sum(sizes), np.float32)
    history, start = History(1000, 2), 0
    for size in sizes:
        history.add_signals(start, signal[start : start + size] * [[0], [1]])
        start += size
    silent, curve = history.curves()
    assert (silent.db == -200).all()
    ends = np.round(curve.seconds * 1000).astype(int)
    expected = [10 * np.log10(np.mean(part**2)) for part in np.split(signal, ends[:-1])]
    assert len(ends) <= MAX_POINTS
    assert ends[-1] == len(signal)
    assert np.allclose(curve.db, expected, atol=1e-3)


def test_silence_and_overflow_stay_finite():
    history = History(1000, 1)
    history.add_signals(0, np.repeat(np.float32([[0, 1e30, np.nan]]), 16, axis=1))
    assert history.curves()[0].db.tolist() == [-200, 200, 200]


def test_the_meter_reads_a_sine_and_its_clip_light_goes_out():
    meters, sine = LevelMeters(1000, 2), np.sin(np.arange(3000) * np.pi / 10) * [[1], [0.1]]
    meters.add(sine)
    loud, quiet = meters.read()
    assert (loud.rms_dbfs, loud.peak_dbfs) == pytest.approx((-3.01, 0), abs=0.01)
    assert (quiet.peak_dbfs, quiet.clipped) == (pytest.approx(-20), False)
    meters.add(sine[:, :500] / 100)
    assert meters.read()[0].clipped
    assert meters.read()[0].peak_dbfs == pytest.approx(-10)
    meters.add(sine / 100)
    assert not meters.read()[0].clipped
