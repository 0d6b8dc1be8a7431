import numpy as np
import pytest
from scipy import signal

from benchmarks import scenes
from benchmarks.scenes import heard, room, white
from rtflms.identification.alignment.delay_estimator import strongest_arrival

RATE, ANY = 8000, range(-4000, 8000)


def sweep(_, seconds, rate):
    return np.r_[scenes.sweep(seconds - 1, rate), np.zeros(rate)]


@pytest.mark.parametrize("lag", [-3000, 0, 7000])
@pytest.mark.parametrize("source", [white, scenes.speech, scenes.music, sweep])
def test_an_echo_is_placed_within_a_frame(rng, map_of, source, lag):
    x = source(rng, 4, RATE)
    arrival = strongest_arrival(map_of(x, heard(rng, x, room(rng, 0.2, RATE), lag, 20)), ANY)
    assert arrival.clarity > 1
    assert arrival.lag == pytest.approx(lag, abs=256)


def test_a_subwoofer_needs_no_sharp_peak(rng, map_of):
    band = signal.butter(2, [25, 110], "bandpass", fs=RATE, output="sos")
    x, path = white(rng, 4, RATE), signal.sosfilt(band, signal.unit_impulse(2000))
    arrival = strongest_arrival(map_of(x, heard(rng, x, path, 900)), ANY)
    assert arrival.clarity > 1
    assert arrival.lag == pytest.approx(900, abs=256)


@pytest.mark.parametrize("seconds", [2, 6])
def test_nor_does_a_long_decay(rng, map_of, seconds):
    x = white(rng, 16, RATE)
    arrival = strongest_arrival(map_of(x, heard(rng, x, room(rng, seconds, RATE, 0.2), 900)), ANY)
    assert arrival.clarity > 1
    assert 900 - 256 <= arrival.lag <= 900 + 0.05 * seconds * RATE


@pytest.mark.parametrize("source", [white, scenes.speech, scenes.music, sweep])
def test_unrelated_signals_stay_under_the_threshold(rng, map_of, source):
    x, d = source(rng, 4, RATE), scenes.speech(rng, 4, RATE)
    assert strongest_arrival(map_of(x, d), ANY).clarity < 1


def test_only_allowed_lags_count(rng, map_of):
    x = white(rng, 4, RATE)
    lags = map_of(x, heard(rng, x, np.r_[1, np.zeros(4999), 0.3], 500))
    assert strongest_arrival(lags, range(3000, 8000)).lag == pytest.approx(5500, abs=256)
