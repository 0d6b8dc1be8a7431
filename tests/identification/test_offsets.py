"""Recordings that do not begin together, and echoes that come late."""

import numpy as np
import pytest
import soundfile
from scipy import signal
from sessions import final, replay, same_taps, started

import rtflms
from rtflms.analysis import misalignment
from rtflms.identification import recordings
from rtflms.settings import Settings

RATE = 8000


def room(rng, taps=800):
    return np.r_[0.5, 0.05 * rng.standard_normal(taps) * np.exp(-6 * np.arange(taps) / taps)]


def heard(rng, x, path, lag, seconds, noise=1e-4):
    y = np.pad(signal.fftconvolve(x, path), (max(lag, 0), seconds * RATE))[max(-lag, 0) :]
    return y[: seconds * RATE] + noise * rng.standard_normal(seconds * RATE)


def noise(rng, seconds):
    return 0.05 * rng.standard_normal(seconds * RATE)


def sweep(_, seconds):
    return 0.1 * signal.chirp(np.arange(seconds * RATE) / RATE, 20, seconds, RATE / 2, "log")


def syllables(rng, seconds):
    return noise(rng, seconds) * np.repeat(rng.random(5 * seconds) ** 3, RATE // 5)


@pytest.mark.parametrize(
    ("stimulus", "played_s", "lag_s", "recorded_s"),
    [
        (noise, 6, 3.2, 8),
        (noise, 6, -2, 4),
        (noise, 200, -150, 4),
        (noise, 4, 70, 75),
        (noise, 20, 12, 14),
        (syllables, 30, -11, 6),
        (sweep, 4, 2.5, 8),
    ],
)
def test_the_path_is_found_at_any_offset(rng, stimulus, played_s, lag_s, recorded_s):
    x, path, lag = stimulus(rng, played_s), room(rng), round(lag_s * RATE)
    d = heard(rng, x, path, lag, recorded_s)
    result = rtflms.identify(x, d, RATE)
    assert result.delay == pytest.approx(lag, abs=0.2)
    assert len(result.residual) == len(d)
    error = misalignment(result.response, rtflms.Response(path, RATE, lag))
    assert error < (0.03 if stimulus is sweep else 1e-3)


def test_a_subwoofer_is_found_by_its_few_bands(rng):
    band = signal.butter(2, (35, 90), "bandpass", fs=RATE, output="sos")
    x, path = noise(rng, 30), signal.sosfilt(band, np.eye(1, 2000)[0])
    result = rtflms.identify(x, heard(rng, x, path, -9 * RATE, 10), RATE)
    assert result.delay == pytest.approx(-9 * RATE + np.argmax(abs(path)), abs=100)


def test_two_clocks_do_not_hide_the_offset(rng):
    x = signal.resample_poly(noise(rng, 15), 2, 1)
    late = heard(rng, signal.resample(x, len(x) + 48), room(rng), -7 * RATE, 10)
    result = rtflms.identify(x, late, RATE)
    assert result.drift_ppm == pytest.approx(200, abs=2)
    assert result.delay == pytest.approx(-7 * RATE + 200e-6 * 17 * RATE, abs=1)


@pytest.mark.parametrize("stimulus", [noise, syllables])
def test_unrelated_recordings_have_no_path(rng, stimulus):
    result = rtflms.identify(stimulus(rng, 60), stimulus(rng, 5), RATE)
    assert result.delay is None
    assert "at any delay." in result.findings[0].message


def test_sounds_that_only_begin_together_have_no_path(rng):
    x, d = noise(rng, 8), noise(rng, 8)
    x[: 13 * RATE // 2] *= 0.003
    d[: 3 * RATE // 4] *= 0.003
    assert rtflms.identify(x, d, RATE).delay is None


def test_a_hall_with_no_direct_sound_is_found_at_an_offset(rng):
    x, path = syllables(rng, 12), room(rng, RATE)[1:] / 4
    result = rtflms.identify(x, heard(rng, x, path, -4 * RATE, 8), RATE)
    assert misalignment(result.response, rtflms.Response(path, RATE, -4 * RATE)) < 0.01


@pytest.mark.parametrize("level", [1e-4, 0.05])
def test_a_path_in_the_usual_range_gives_the_bits_of_a_stream(rng, level):
    x = np.tile(noise(rng, 2), 3)  # It matches 2 s earlier and later too.
    d, stream = heard(rng, x, room(rng), 300, 6, level), rtflms.Identifier(RATE)
    result = rtflms.identify(x, d, RATE)
    assert np.array_equal(result.residual, np.r_[stream.process(x, d), stream.flush()])
    assert np.array_equal(result.impulse_response, stream.result().impulse_response)


def test_a_clear_path_in_the_usual_range_spares_the_wide_search(rng, monkeypatch):
    monkeypatch.setattr(recordings, "widest_search", lambda *_: pytest.fail("it was searched"))
    x = noise(rng, 4)
    assert rtflms.identify(x, heard(rng, x, room(rng), 300, 4), RATE).delay


def test_a_stream_looks_as_late_as_it_is_told_to(rng):
    x = noise(rng, 13)
    d, stream = heard(rng, x, room(rng), 78_000, 13), rtflms.Identifier(RATE, max_delay=10)
    stream.process(x, d)
    assert stream.result().delay == pytest.approx(78_000, abs=0.2)


@pytest.mark.parametrize("lag", [20_000, -30_000])
def test_a_replay_agrees_with_identify_and_can_be_recorded(rng, lag, tmp_path):
    x = noise(rng, 9)
    d, take = heard(rng, x, room(rng), lag, 5), tmp_path / "take.wav"
    files = [tmp_path / "ref.wav", tmp_path / "mic.wav"]
    for file, samples in zip(files, (x, d), strict=True):
        soundfile.write(file, samples, RATE, "FLOAT")
    snapshot = final(started("replay", Settings(compare=("nlms",)), files=files, record=take))
    result, nlms = (trace.result for trace in snapshot.traces)
    assert np.array_equal(result.impulse_response, rtflms.identify(x, d, RATE).impulse_response)
    assert result.delay == pytest.approx(lag, abs=0.2)
    assert nlms.offset + np.argmax(nlms.impulse_response) == lag
    assert same_taps(snapshot, replay(take))


def test_a_recording_replays_with_its_longest_delay(tmp_path):
    x, pair, take = noise(np.random.default_rng(0), 6), tmp_path / "pair.wav", tmp_path / "take.wav"
    soundfile.write(pair, np.c_[x, np.roll(x, 3 * RATE) * (np.arange(len(x)) >= 3 * RATE)], RATE)
    snapshot = final(started("replay", Settings(max_delay=4), files=[pair], record=take))
    assert snapshot.traces[0].result.delay == 3 * RATE
    assert same_taps(snapshot, replay(take))


def test_a_real_sweep_that_was_played_late(public_data):
    """Spectral division peaks at this lag, once the microphone's DC offset is taken off."""
    (x, rate), (d, _) = (
        soundfile.read(public_data / f"sweeps/late_{s}.wav") for s in ("ref", "mic")
    )
    assert rtflms.identify(x, d, rate).delay == pytest.approx(110_531, abs=2)
