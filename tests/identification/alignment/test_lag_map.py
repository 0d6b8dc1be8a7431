import numpy as np
import pytest
from scipy import signal

from benchmarks.scenes import echo, heard, white

RATE = 8000


def test_each_band_shows_its_own_arrival(rng, map_of):
    x, lowpass = white(rng, 4, RATE), signal.firwin(65, 1000, fs=RATE)
    d = heard(rng, x, lowpass, 1280 - 32) + echo(x, np.eye(65)[32] - lowpass, 5120 - 32)
    lags = map_of(x, d)
    arrivals, hz = lags.lags[lags.over_floor.argmax(axis=0)], lags.bands.starts * RATE / 256
    assert abs(arrivals[hz < 600] - 1280).max() <= lags.block
    assert abs(arrivals[hz > 1300] - 5120).max() <= lags.block


def test_the_floor_is_the_spectrum_of_the_noise(rng, map_of):
    noise = signal.lfilter([1], [1, -0.8], white(rng, 6, RATE))
    lags = map_of(white(rng, 6, RATE), noise)
    expected = 0.05**2 * abs(signal.freqz([1], [1, -0.8], 129, include_nyquist=True)[1]) ** 2
    errors_db = 10 * np.log10(lags.floor / expected)[2:]
    assert abs(np.median(errors_db)) < 1
    assert abs(errors_db).max() < 3


def test_a_band_that_was_never_played_shows_nothing(rng, map_of):
    lowpass = signal.firwin(255, 1000, window=("kaiser", 12), fs=RATE)
    x = np.convolve(white(rng, 4, RATE), lowpass)
    lags = map_of(x, heard(rng, x, np.ones(1), 500))
    shown, hz = lags.valid.any(axis=0), lags.bands.starts * RATE / 256
    assert shown[hz < 900].all()
    assert not shown[hz > 1500].any()


def test_fitted_lags_are_left_out(rng, map_of):
    lags = map_of(white(rng, 3, RATE), white(rng, 3, RATE), fitted=range(1000, 2000))
    near = (lags.lags >= 0) & (lags.lags < 3000)
    outside = (lags.lags < 1000) | (lags.lags >= 2000)
    assert np.array_equal(lags.valid.any(axis=1)[near], outside[near])


def test_blocks_with_no_weight_do_not_raise_the_floor(rng, map_of):
    x, d = white(rng, 4, RATE), white(rng, 4, RATE)
    weights = np.ones(250)
    weights[100:150], d[100 * 128 : 150 * 128] = 0, 100 * d[: 50 * 128]
    assert np.median(map_of(x, d, weights).floor) == pytest.approx(0.05**2, rel=0.25)
