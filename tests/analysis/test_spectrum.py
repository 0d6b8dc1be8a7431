import numpy as np
import pytest

from rtflms.analysis import Response, frequency_response


def exact(taps, hz, rate, delay):
    return np.exp(-2j * np.pi * np.outer(hz, np.arange(len(taps)) - delay) / rate) @ taps


@pytest.mark.parametrize(("length", "delay"), [(40, 3.25), (8192, 0.0), (8192, 5000.5)])
def test_it_matches_the_definition_with_the_delay_taken_out(length, delay):
    taps = np.random.default_rng(0).normal(size=length)
    hz, db, degrees = frequency_response(Response(taps, 48000, -70), delay=delay - 70)
    wanted = exact(taps, hz, 48000, delay)
    error = 10 ** (db / 20) * np.exp(1j * np.radians(degrees)) - wanted
    assert np.linalg.norm(error) < 3e-3 * np.linalg.norm(wanted)


def test_smoothing_averages_power_across_a_comb():
    taps = np.zeros(2401)
    taps[[0, -1]] = 1, 0.5
    hz, db, degrees = frequency_response(Response(taps, 48000), octave_fraction=3)
    np.testing.assert_allclose(db[hz > 2000], 10 * np.log10(1.25), atol=0.1)
    np.testing.assert_allclose(degrees[hz > 2000], 0, atol=1)


def test_silence_gives_finite_numbers():
    assert np.isfinite(frequency_response(Response(np.zeros(5), 8000), octave_fraction=6)).all()
