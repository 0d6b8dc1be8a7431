"""Delay, drift and slips."""

import numpy as np
import pytest

from benchmarks import scenes
from benchmarks.scenes import RATE, between, db, echo, heard, misalignment_db, room, white
from rtflms import identify


def codes(result):
    return [finding.code for finding in result.findings]


@pytest.mark.parametrize("lag", [-8000, -1, 0, 37, 16000])
@pytest.mark.parametrize("sign", [1, -1])
def test_delay_and_polarity(rng, lag, sign):
    x, path = white(rng, 4), sign * room(rng, 0.05)
    result = identify(x, heard(rng, x, path, lag), RATE)
    assert result.delay == pytest.approx(lag + scenes.peak_at(path), abs=0.1)
    assert result.polarity == sign
    assert result.confidence > 0.99
    assert misalignment_db(result, path, lag) < -50
    assert len(result.residual) == len(x)


@pytest.mark.parametrize("fraction", [0.1, 0.5, 0.75])
def test_delay_has_its_fraction(rng, fraction):
    x, k = white(rng, 2), np.arange(-64, 65) - fraction
    result = identify(x, heard(rng, x, np.sinc(k) * np.cos(np.pi * k / 130) ** 2, 300), RATE)
    assert result.delay == pytest.approx(364 + fraction, abs=0.02)


@pytest.mark.parametrize(
    ("source", "rate", "ppm"),
    [
        (white, 16000, 3),
        (white, 48000, 300),
        (white, 96000, -300),
        (scenes.speech, 16000, -250),
        (scenes.speech, 16000, 20),
        (scenes.music, 16000, 100),
    ],
)
def test_drift_is_measured_and_corrected(rng, source, rate, ppm):
    x = source(rng, 8, rate)
    d = scenes.drifting(heard(rng, x, room(rng, 0.08, rate), 1000), ppm)
    result = identify(x, d, rate)
    assert result.drift_ppm == pytest.approx(ppm, abs=0.3)
    assert result.delay == pytest.approx(1000 + ppm * 1e-6 * len(x), abs=0.5)
    assert db(d[between(5, 7.5, rate)], result.residual[between(5, 7.5, rate)]) > 30
    assert "drift" in codes(result)
    assert "dropout" not in codes(result)


@pytest.mark.parametrize(("rate", "ppm"), [(22050, 150), (44100, -76)])
def test_drift_in_the_first_moments_is_no_change_of_path(rng, rate, ppm):
    x = white(rng, 2, rate)
    y = scenes.drifting(echo(x, np.array([0.5]), 300), ppm)
    assert identify(x, y + scenes.noise_under(rng, y, 27), rate).events == ()


def test_a_repeating_sweep_shows_its_drift(rng):
    x = np.tile(scenes.sweep(4), 4)
    result = identify(x, scenes.drifting(heard(rng, x, room(rng, 0.1), 500), 80), RATE)
    assert result.drift_ppm == pytest.approx(80, abs=1)


@pytest.mark.parametrize("source", [white, scenes.speech, scenes.music])
def test_one_clock_is_never_resampled(rng, source):
    x = source(rng, 6)
    assert identify(x, heard(rng, x, room(rng, 0.1), 400, snr_db=20), RATE).drift_ppm == 0


def test_drift_that_begins_during_the_run_is_followed(rng):
    x = white(rng, 16)
    d = heard(rng, x, room(rng, 0.05), 400)
    d[4 * RATE :] = scenes.drifting(d[4 * RATE :], 150)
    result = identify(x, d, RATE)
    assert result.drift_ppm == pytest.approx(150, abs=1)
    assert result.erle_db > 30


@pytest.mark.parametrize("jump", [1, -256, 6000, -3000])
@pytest.mark.parametrize("source", [white, scenes.speech])
def test_a_slip_costs_a_moment_and_keeps_the_taps(rng, source, jump):
    x, path = source(rng, 8), room(rng, 0.1)
    before, after = (heard(rng, x, path, 900 + lag) for lag in (0, jump))
    d = np.r_[before[: 5 * RATE], after[5 * RATE :]]
    result = identify(x, d, RATE)
    assert result.delay == pytest.approx(900 + jump, abs=0.5)
    assert db(d[between(6.2, 7.5)], result.residual[between(6.2, 7.5)]) > 30
    assert "dropout" in codes(result)
    assert "unsteady-path" not in codes(result)


def test_a_slip_every_second(rng):
    x, path = white(rng, 8), room(rng, 0.1)
    d = np.concatenate([heard(rng, x, path, 2000 - 80 * s)[between(s, s + 1)] for s in range(8)])
    assert misalignment_db(identify(x, d, RATE), path, 2000 - 80 * 7) < -48


def hum(rng, seconds):
    t = np.arange(seconds * RATE) / RATE
    return 0.02 * np.sin(2 * np.pi * 50 * t + rng.uniform(0, 6)) + 0.003 * white(rng, seconds)


@pytest.mark.parametrize("microphone", [white, scenes.speech, scenes.music, hum])
@pytest.mark.parametrize("reference", [white, scenes.speech, hum])
def test_unrelated_signals_have_no_path(rng, reference, microphone):
    x, d = reference(rng, 6), microphone(rng, 6).astype(np.float32)
    result = identify(x, d, RATE)
    assert (result.delay, result.confidence) == (None, 0)
    assert not result.impulse_response.any()
    assert np.array_equal(result.residual, d)


def test_an_echo_far_under_the_noise_is_still_found(rng):
    x, path = white(rng, 10), room(rng, 0.05, direct=1)
    result = identify(x, heard(rng, x, path, 900, snr_db=-15), RATE)
    assert result.delay == pytest.approx(900 + scenes.peak_at(path), abs=0.5)


def test_a_path_that_is_plugged_in_late_or_pulled_out(rng):
    x, path = white(rng, 16), room(rng, 0.05)
    y, late = echo(x, path, 600), np.arange(len(x)) >= 11 * RATE
    noise = scenes.noise_under(rng, y, 40)
    assert misalignment_db(identify(x, y * late + noise, RATE), path, 600) < -48
    pulled = identify(x, y * ~late + noise, RATE)
    assert misalignment_db(pulled, path, 600) < -48
    assert "echo-stopped" in codes(pulled)


def test_hum_that_both_signals_share_is_no_path(rng):
    angles = 2 * np.pi * 50 / RATE * np.arange(4 * RATE)
    shared = sum(np.sin(k * angles) / k for k in range(1, 12))
    x, d = (shared + 0.1 * white(rng, 4) for _ in range(2))
    assert identify(x, d, RATE).delay is None
