import numpy as np
import pytest
from scipy import signal

from benchmarks import scenes
from benchmarks.scenes import RATE, echo, heard, room, white
from rtflms import Identifier, identify


@pytest.fixture
def pair(rng):
    x = white(rng, 6)
    return x, heard(rng, x, room(rng, 0.1), 800)


def found(*signals, **options):
    return {f.code: f.message for f in identify(*signals, RATE, **options).findings}


def test_a_clean_run_has_none(pair):
    assert found(*pair) == {}


def test_16_bit_audio_and_a_sweep_are_not_taken_for_clipping(rng):
    x = np.tile(scenes.sweep(4), 3)
    assert (
        found(*(np.round(v * 32768) / 32768 for v in (x, heard(rng, x, np.ones(1), 90, 90)))) == {}
    )


def test_a_limited_stimulus_on_a_loopback_is_not_clipping(rng):
    x = np.clip(white(rng, 3), -0.12, 0.12)
    assert found(x, np.r_[np.zeros(99), x[:-99]]) == {}


def test_silence(pair, rng):
    x, d = pair
    assert list(found(x, 0 * d)) == ["no-path", "silent-microphone"]
    assert list(found(x, 0.1 + 1e-4 * white(rng, 6))) == ["no-path", "silent-microphone"]
    assert list(found(0 * x, d)) == ["no-path", "silent-reference"]
    assert list(found(x, white(rng, 6))) == ["no-path"]


def test_identical_inputs(pair):
    assert list(found(pair[0], pair[0])) == ["identical-inputs"]


def test_swapped_inputs(rng):
    x = white(rng, 4)
    message = found(heard(rng, x, np.array([0.5, 0.1]), 800), x)["microphone-leads"]
    assert "50.00 ms" in message


@pytest.mark.parametrize("gain", [16, 0.5])
def test_clipping_at_any_level(pair, gain):
    x, d = pair
    assert "microphone" in found(x, gain * np.clip(d, -1 / 16, 1 / 16))["clipping"]


def test_weak_excitation_names_the_band(rng):
    x = signal.sosfilt(signal.ellip(10, 0.1, 100, 3000, fs=RATE, output="sos"), white(rng, 6))
    result = identify(x, heard(rng, x, room(rng, 0.1), 800), RATE)
    (finding,) = result.findings
    assert finding.code == "weak-excitation"
    assert " 3," in finding.message
    assert "-8,000 Hz" in finding.message
    hz, measured = result.bands.frequencies_hz, result.bands.measured
    assert measured[hz < 2900].all()
    assert not measured[hz > 3600].any()
    assert np.median(result.bands.coherence[hz < 2900]) > 0.999
    assert np.median(result.bands.coherence[hz > 3600]) < 0.1


def test_too_few_taps(pair):
    assert "a filter of 256 leaves out" in found(*pair, taps=256)["too-few-taps"]


def test_just_enough_taps(rng):
    x = white(rng, 2)
    assert found(x, heard(rng, x, np.full(40, 0.4), 80, snr_db=20), taps=40) == {}


@pytest.mark.parametrize("seconds", [0.1, 3])
def test_a_tone_gives_no_delay(seconds):
    x = 0.5 * np.sin(0.3 * np.arange(seconds * RATE))
    assert list(found(x, x)) == ["no-path", "identical-inputs"]


def test_drift(pair):
    x, d = pair
    assert "-60.0 ppm" in found(x, scenes.drifting(d, -60))["drift"]


def test_a_gap_that_the_caller_reports(pair):
    stream = Identifier(RATE)
    stream.process(*pair)
    stream.note_gap(256)
    assert [finding.code for finding in stream.result().findings] == ["dropout"]


def test_automatic_gain(pair):
    x, d = pair
    assert list(found(x, d * (1 + 0.3 * np.sin(np.arange(len(d)) * 3 / RATE)))) == ["unsteady-path"]


def test_a_reset_forgets_that_the_path_changed(pair):
    x, d = pair
    stream = Identifier(RATE)
    stream.process(x[: 4 * RATE], d[: 4 * RATE] * np.repeat([1, -0.5], 2 * RATE))
    assert [finding.code for finding in stream.result().findings] == ["unsteady-path"]
    stream.reset()
    stream.process(x[4 * RATE :], -0.5 * d[4 * RATE :])
    assert stream.result().findings == ()


def test_noise_and_distortion(rng):
    x, path = white(rng, 6), room(rng, 0.05)
    assert list(found(x, heard(rng, x, path, 800, snr_db=6))) == ["low-coherence"]
    assert list(found(x, echo(x + 10 * x**2, path, 800))) == ["distortion", "low-coherence"]
