"""Talkers, pauses, movement, scale and offsets."""

import numpy as np
import pytest
from scipy import signal

from benchmarks import scenes
from benchmarks.scenes import RATE, between, db, echo, heard, misalignment_db, room, white
from rtflms import identify


def test_a_talker_is_left_in_and_the_echo_stays_out(rng):
    x = scenes.speech(rng, 12)
    y = echo(x, room(rng, 0.15), 700)
    near, talk = scenes.noise_under(rng, y, 40), between(8, 12)
    near[talk] += scenes.speech(rng, 4) * y.std() / 0.05
    left = identify(x, y + near, RATE).residual - near
    assert db(y[talk], left[talk]) > 30


def test_a_loud_talker_does_not_damage_the_taps(rng):
    x, path = white(rng, 10), room(rng, 0.1)
    d = heard(rng, x, path, 700)
    d[between(5, 10)] += 3 * scenes.speech(rng, 5)
    result = identify(x, d, RATE)
    assert misalignment_db(result, path, 700) < -55
    assert "unsteady-path" not in [finding.code for finding in result.findings]


def test_near_silent_pauses_do_not_damage_the_taps(rng):
    x, path = white(rng, 8), room(rng, 0.1)
    noise = scenes.noise_under(rng, echo(x, path), 30)
    x[between(2, 4)] *= 1e-4
    x[between(6, 8)] = 0
    result = identify(x, echo(x, path, 700) + noise, RATE)
    assert misalignment_db(result, path, 700) < -44
    assert result.erle_db > 25


@pytest.mark.parametrize("value", [0.0, 0.25])
def test_a_muted_microphone_is_not_a_new_path(rng, value):
    x, path = white(rng, 8), room(rng, 0.1)
    d = heard(rng, x, path, 700) + value
    d[between(4, 8)] = value
    result = identify(x, d, RATE)
    assert misalignment_db(result, path, 700) < -50
    assert np.all(result.residual[between(4.1, 7.9)] == value)


@pytest.mark.parametrize(("share", "lag"), [(1, 700), (1, 9000), (0.05, 700)])
def test_a_path_that_moves_is_followed(rng, share, lag):
    x, old = white(rng, 12), room(rng, 0.1)
    new = (1 - share) * old + share * room(rng, 0.1, direct=0)
    d = np.r_[heard(rng, x, old, 700)[: 6 * RATE], heard(rng, x, new, lag)[6 * RATE :]]
    result = identify(x, d, RATE)
    assert db(d[between(9, 12)], result.residual[between(9, 12)]) > 37
    assert misalignment_db(result, new, lag) < -50


def test_the_residual_does_not_stay_louder_than_the_microphone(rng):
    x, path = scenes.speech(rng, 8), room(rng, 0.1)
    d = heard(rng, x, path, 700)
    d[between(5, 8)] *= -0.01
    residual = identify(x, d, RATE).residual
    for start in np.arange(5.1, 7.8, 0.2):
        assert db(residual[between(start, start + 0.2)], d[between(start, start + 0.2)]) < 1


def test_nor_does_it_when_a_sweep_leaves_the_path_s_band(rng):
    band = signal.butter(2, [25, 110], "bandpass", fs=RATE, output="sos")
    x = scenes.sweep(4)
    d = heard(rng, x, signal.sosfilt(band, signal.unit_impulse(4000)), 300)
    assert db(identify(x, d, RATE).residual[between(2.5, 4)], d[between(2.5, 4)]) < 1


@pytest.mark.parametrize(("a", "b"), [(2**15, 2**15), (2**31, 2**31), (1e-7, 1e-7), (1e-4, 1e3)])
def test_scale_changes_nothing(rng, a, b):
    x = white(rng, 3)
    d = heard(rng, x, room(rng, 0.05), 500)
    plain, scaled = identify(x, d, RATE), identify(a * x, b * d, RATE)
    assert misalignment_db(scaled, plain.impulse_response * (b / a), plain.offset) < -65
    assert scaled.erle_db == pytest.approx(plain.erle_db, abs=0.1)
    assert scaled.findings == ()


@pytest.mark.parametrize("algorithm", ["auto", "nlms"])
@pytest.mark.parametrize(("a", "b"), [(0, 0.3), (0.3, 0), (-0.1, 0.005)])
def test_dc_offsets_change_nothing(rng, a, b, algorithm):
    x, path = white(rng, 4), room(rng, 0.05)
    d = heard(rng, x, path, 500)
    plain, offset = (identify(x + k * a, d + k * b, RATE, 1024, algorithm) for k in (0, 1))
    assert misalignment_db(offset, path, 500) < misalignment_db(plain, path, 500) + 1
    assert offset.erle_db == pytest.approx(plain.erle_db, abs=0.3)
    assert offset.findings == ()


def test_signals_that_decay_into_denormals(rng):
    x, path = white(rng, 8), room(rng, 0.05)
    x[between(3, 8)] *= np.logspace(0, -45, 5 * RATE)
    result = identify(x, echo(x, path, 300) * (np.arange(len(x)) < 4 * RATE), RATE)
    assert np.isfinite(result.residual).all()
    assert misalignment_db(result, path, 300) < -80
