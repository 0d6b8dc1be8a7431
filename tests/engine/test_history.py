import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rtflms.engine.history import MAX_POINTS, History, LevelMeter


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(0, 60_000), min_size=1, max_size=12).filter(any))
def test_a_curve_is_the_mean_power_of_its_bins_however_the_signal_is_cut(sizes):
    signal = np.random.default_rng(0).standard_normal(sum(sizes), np.float32)
    history, start = History(1000), 0
    for size in sizes:
        history.add_signal(start, signal[start : start + size])
        start += size
    curve = history.curve()
    ends = np.round(curve.seconds * 1000).astype(int)
    expected = [10 * np.log10(np.mean(part**2)) for part in np.split(signal, ends[:-1])]
    assert len(ends) <= MAX_POINTS
    assert ends[-1] == len(signal)
    assert np.allclose(curve.db, expected, atol=1e-3)


def test_silence_and_overflow_stay_finite():
    history = History(1000)
    history.add_signal(0, np.repeat(np.float32([0, 1e30, np.nan]), 16))
    assert history.curve().db.tolist() == [-200, 200, 200]


def test_the_meter_reads_a_sine_and_its_clip_light_goes_out():
    meter, sine = LevelMeter(1000), np.sin(np.arange(3000) * np.pi / 10)
    meter.add(sine)
    reading = meter.read()
    assert (reading.rms_dbfs, reading.peak_dbfs) == pytest.approx((-3.01, 0), abs=0.01)
    meter.add(sine[:500] / 100)
    assert meter.read().clipped
    assert meter.read().peak_dbfs == pytest.approx(-10)
    meter.add(sine / 100)
    assert not meter.read().clipped
