import numpy as np
import pytest

from benchmarks import scenes
from benchmarks.scenes import white
from rtflms.identification.alignment.clock_map import ClockMap
from rtflms.identification.alignment.drift import Correction, correct_drift, lateness

RATE, ONE_CLOCK = 8000, ClockMap()


def corrected(rng, y, d, snr_db=30, clock=ONE_CLOCK):
    e = d + scenes.noise_under(rng, y, snr_db) - y
    return correct_drift(np.float32(y), np.float32(e), 512, None, clock, 0, False)


@pytest.mark.parametrize("ppm", [2, -40, 300, -1000])
@pytest.mark.parametrize("source", [white, scenes.speech, scenes.music])
def test_the_line_is_found(rng, source, ppm):
    y = source(rng, 6, RATE)
    clock = corrected(rng, y, scenes.drifting(y, ppm)).clock
    assert clock.drift_ppm == pytest.approx(ppm, abs=0.3 + 0.002 * abs(ppm))
    assert clock.lag(3 * RATE) == pytest.approx(3e-6 * RATE * ppm, abs=0.1)


@pytest.mark.parametrize("snr_db", [0, 30, 140])
@pytest.mark.parametrize("source", [white, scenes.speech, scenes.music])
def test_one_clock_is_left_alone(rng, source, snr_db):
    y = source(rng, 6, RATE)
    correction = corrected(rng, y, y, snr_db)
    assert correction.clock.exact
    assert correction.gain == 0


def test_a_poor_prediction_of_a_few_syllables_is_seldom_drift(rng):
    """Each frequency is then in only a few cells, which some slope always fits."""
    pairs = ([scenes.speech(rng, 1.2, RATE) for _ in range(2)] for _ in range(40))
    assert sum(not corrected(rng, y, y + other).clock.exact for y, other in pairs) <= 4


def test_corrections_that_shrink_evenly_are_taken_to_their_end():
    first = Correction(ClockMap(0.0, 40e-6), step=40e-6)
    second = Correction(ClockMap(0.0, 64e-6), step=24e-6, pivot=1000.0)
    clock = second.extrapolated(first).clock
    assert (clock.slope, clock.lag(1000)) == pytest.approx((100e-6, 0.064))
    assert first.extrapolated(second) is first


def test_a_wrong_gain_or_phase_is_no_drift(rng):
    y = white(rng, 6, RATE)
    assert corrected(rng, y, scenes.echo(y, np.array([0.7, 0.4]))).clock.exact


def test_drift_that_was_never_there_is_taken_back(rng):
    d = white(rng, 6, RATE)
    assert corrected(rng, scenes.drifting(d, 20), d, clock=ClockMap(0.0, 20e-6)).clock.exact


def test_the_standard_error_is_that_of_many_trials(rng):
    y = white(rng, 2, RATE)
    d = scenes.drifting(y, 30)
    clocks = [corrected(rng, y, d, snr_db=5).clock for _ in range(40)]
    stated = np.mean([clock.slope_error for clock in clocks])
    assert 0.5 < np.std([clock.slope for clock in clocks]) / stated < 2


def test_a_scrap_of_audio_changes_nothing(rng):
    y = white(rng, 0.2, RATE)
    assert corrected(rng, y, scenes.drifting(y, 500)).clock == ONE_CLOCK


@pytest.mark.parametrize("late", [-0.45, 0, 0.2])
def test_lateness_is_a_fraction_of_a_sample(late):
    cross = np.exp(-1j * late * np.linspace(0, np.pi, 257))
    assert lateness(cross) == pytest.approx(late, abs=1e-3)
