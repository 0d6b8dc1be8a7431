"""How close the taps come to the true path."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from benchmarks import scenes
from benchmarks.scenes import RATE, between, db, echo, heard, misalignment_db, room, white
from rtflms import identify


def gain_over_least_squares(rng, path, taps):
    x = white(rng, 4)
    d = heard(rng, x, path, 900, snr_db=30)
    result = identify(x, d, RATE, taps=taps)
    batch = replace(result, impulse_response=scenes.least_squares(x, d, taps, 900), offset=900)
    assert len(result.impulse_response) == taps
    return misalignment_db(batch, path, 900) - misalignment_db(result, path, 900), result


@pytest.mark.parametrize(
    ("spacing", "sign", "feature"),
    [
        (1, 1, "lowpass"),
        (1, -1, "highpass"),
        (2, 1, "lowpass:spacing=2"),
        (4, -1, "highpass:spacing=4"),
    ],
)
def test_hidden_sparsity_is_found_and_named(rng, spacing, sign, feature):
    gain, result = gain_over_least_squares(rng, scenes.steps(rng, spacing, sign), 512)
    assert result.feature == feature
    assert gain > 10
    assert result.penalty_gain_db > 8


def test_a_piecewise_straight_path_gets_a_nested_feature(rng):
    path = np.interp(np.arange(400), [0, 90, 250, 399], [0, 0.05, -0.03, 0])
    gain, result = gain_over_least_squares(rng, path, 512)
    assert result.feature.startswith("lowpass:nested")
    assert gain > 10


def test_plain_sparsity_beats_least_squares_and_the_gain_is_reported(rng):
    gain, result = gain_over_least_squares(rng, scenes.hybrid(rng), 512)
    assert result.feature in (None, "auto")
    assert gain > 5
    assert result.penalty_gain_db == pytest.approx(gain, abs=2.5)


def test_a_path_with_no_structure_loses_nothing(rng):
    gain, result = gain_over_least_squares(rng, 0.02 * rng.standard_normal(1000), 1024)
    assert result.feature is None
    assert gain > -0.5


def test_the_unpenalised_taps_keep_their_noise(rng):
    _, result = gain_over_least_squares(rng, scenes.hybrid(rng), 512)
    assert db(result.unpenalised[-200:], result.impulse_response[-200:]) > 10


@pytest.mark.parametrize("rate", [8000, 44100, 192000])
def test_any_rate(rng, rate):
    x, path = white(rng, 3, rate), room(rng, 0.1, rate)
    result = identify(x, heard(rng, x, path, rate // 7), rate)
    assert misalignment_db(result, path, rate // 7) < -48
    assert result.findings == ()


def test_the_length_follows_a_two_second_hall_with_no_direct_sound(rng):
    x, path = white(rng, 16), room(rng, 2, direct=0)
    result = identify(x, heard(rng, x, path, 5000), RATE)
    assert misalignment_db(result, path, 5000) < -43


@pytest.mark.parametrize("source", [white, scenes.speech])
def test_the_length_does_not_chase_rounding_error(rng, source):
    x = source(rng, 5)
    result = identify(x, np.r_[np.zeros(512), x[:-512]], RATE)
    assert result.delay == 512
    assert len(result.impulse_response) < 0.25 * RATE
    assert result.erle_db > 100


def test_an_arrival_long_before_the_strongest_is_covered(rng):
    x, path = white(rng, 6), np.r_[0.004, np.zeros(9000), room(rng, 0.1)]
    result = identify(x, heard(rng, x, path, 5), RATE)
    assert result.impulse_response[5 - result.offset] == pytest.approx(0.004, rel=0.1)
    assert result.delay == pytest.approx(9006, abs=0.3)


@pytest.mark.parametrize("taps", [1, 40, 96])
def test_a_fixed_length_holds_the_most_energy(rng, taps):
    x, path = white(rng, 3), np.r_[0.05, np.zeros(300), 0.6, 0.3 * scenes.hybrid(rng)[1:]]
    result = identify(x, heard(rng, x, path, 200), RATE, taps=taps)
    assert len(result.impulse_response) == taps
    held = np.convolve(path**2, np.ones(taps)).max() / np.sum(path**2)
    assert misalignment_db(result, path, 200) < 10 * np.log10(1 - held) + 0.3


def test_a_subwoofer_is_found_without_a_sharp_peak(rng):
    band = signal.butter(2, [25, 110], "bandpass", fs=48000, output="sos")
    x, path = white(rng, 5, 48000), signal.sosfilt(band, signal.unit_impulse(12000))
    result = identify(x, heard(rng, x, path, 480), 48000)
    assert misalignment_db(result, path, 480) < -50
    assert result.drift_ppm == 0


@pytest.mark.parametrize("source", [scenes.speech, scenes.music])
def test_speech_and_music_are_cancelled_to_below_the_noise(rng, source):
    x = source(rng, 10)
    y = echo(x, room(rng, 0.2), 700)
    noise = scenes.noise_under(rng, y, 35)
    left = identify(x, y + noise, RATE).residual - noise
    # A pitch that has not come before is not cancelled so well, so one second may fall short.
    assert np.median([db(y[between(s, s + 1)], left[between(s, s + 1)]) for s in (7, 8, 9)]) > 35


@pytest.mark.parametrize(("seconds", "passes"), [(4, 1), (4, 3), (15, 1)])
def test_a_sweep_gives_its_room_and_no_drift(rng, seconds, passes):
    x, path = np.r_[np.tile(scenes.sweep(seconds), passes), np.zeros(RATE)], room(rng, 0.3)
    result = identify(x, heard(rng, x, path, 3000, snr_db=50), RATE)
    assert misalignment_db(result, path, 3000) < -40
    assert result.drift_ppm == 0


@pytest.mark.parametrize("algorithm", ["nlms", "plms", "flms", "l0-flms"])
def test_the_sample_exact_filters_get_the_delay_and_the_drift(rng, algorithm):
    x = signal.resample_poly(white(rng, 6, 12000), 4, 3)
    d = scenes.drifting(heard(rng, x, scenes.hybrid(rng), 6000), 120)
    result = identify(x, d, RATE, algorithm=algorithm)
    assert result.algorithm == algorithm
    assert result.drift_ppm == pytest.approx(120, abs=0.5)
    assert result.erle_db > 33
