import numpy as np
import pytest
from scipy import signal

from benchmarks import scenes
from rtflms.identification.alignment.sweep import find_sweep, linear_cells

RATE = 8000


def recognise(x):
    return find_sweep(np.ascontiguousarray(x, np.float32), 256, RATE)


def chirp(seconds, law="logarithmic"):
    """Six octaves."""
    return signal.chirp(np.arange(round(seconds * RATE)) / RATE, 50, seconds, 3200, law)


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("law", ["logarithmic", "linear"])
@pytest.mark.parametrize("seconds", [0.5, 4, 70])
def test_one_pass_of_any_law_direction_and_length(seconds, law, direction):
    sweep = recognise(np.pad(chirp(seconds, law)[::direction], 3000))
    assert not sweep.repeats
    assert set(np.sign(sweep.octave_s)) == {direction}


@pytest.mark.parametrize("direction", [1, -1])
def test_the_second_harmonic_lies_an_octave_s_time_away(direction):
    lags_s = recognise(chirp(6)[::direction]).harmonic_lag_s(np.array([300, 1000, 3000]))
    np.testing.assert_allclose(lags_s, -direction, rtol=0.1)


@pytest.mark.parametrize("direction", [1, -1])
def test_a_second_pass_repeats_only_what_it_has_reached(direction):
    sweep = recognise(np.tile(chirp(6)[::direction], 2)[: 9 * RATE])
    low, high = (sweep.repeated[round(hz * 256 / RATE)] for hz in (200, 1000))
    assert (low, high) == (direction > 0, direction < 0)


def binary(rng, seconds, rate):
    return np.sign(scenes.white(rng, seconds, rate))


def clipped(rng, seconds, rate):
    """It has the kurtosis of a sinusoid."""
    return scenes.white(rng, seconds, rate).clip(-0.04, 0.04)


@pytest.mark.parametrize("source", [scenes.white, scenes.speech, scenes.music, binary, clipped])
def test_nothing_else_is_a_sweep(rng, source):
    assert recognise(source(rng, 4, RATE)) is None


@pytest.mark.parametrize("length", [0, 100, 8000])
def test_nor_is_silence(length):
    assert recognise(np.zeros(length)) is None


def test_harmonics_are_kept_out_of_a_map_and_the_decay_is_not(rng, map_of):
    x = np.pad(chirp(3), (0, RATE))
    lags = map_of(x, scenes.heard(rng, x, np.ones(1), 1000))
    clear = linear_cells(lags, recognise(x), 1000, RATE)
    assert not clear[lags.lags <= 1000 - RATE / 2].any()
    assert clear[lags.lags >= 0].all()
