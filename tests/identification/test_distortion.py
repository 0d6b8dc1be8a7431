"""The findings that take a second look at the audio: distortion, and a period that is too short."""

import numpy as np
import pytest
from scipy import signal

import rtflms

RATE = 16_000
TIME = np.arange(5 * RATE) / RATE


def room(rng, taps=1500):
    return np.r_[
        np.zeros(200), 0.5, 0.05 * rng.standard_normal(taps) * np.exp(-np.linspace(0, 6, taps))
    ]


def heard(rng, x, path, noise=3e-5):
    return signal.fftconvolve(x, path)[: len(x)] + noise * rng.standard_normal(len(x))


def messages(x, d):
    result = rtflms.identify(x, d, RATE)
    assert result.delay is not None
    return {finding.code: finding.message for finding in result.findings}


def chirp(seconds):
    return 0.1 * signal.chirp(TIME[: round(seconds * RATE)], 20, seconds, RATE / 2, "log", phi=-90)


def sweep(_):
    return np.pad(chirp(4), (0, RATE))


def noise(rng):
    return 0.04 * rng.standard_normal(len(TIME))


def voice(rng):
    pitch = rng.uniform(90, 220) * (1 + 0.2 * np.sin(2 * np.pi * rng.uniform(0.5, 2) * TIME))
    pulses = np.diff(np.cumsum(pitch) // RATE, prepend=0) + 0.02 * rng.standard_normal(len(TIME))
    x = signal.lfilter([1, -1], [1, -1.7, 0.8], pulses) * np.repeat(rng.random(25) ** 2, RATE // 5)
    return 0.03 * x / x.std()


def music(rng):
    notes = np.repeat(110 * 2 ** (rng.integers(0, 24, (2, 10)) / 12), RATE // 2, axis=1)
    phases = 2 * np.pi * np.cumsum(notes, axis=1) / RATE
    return 0.02 * sum(np.sin(k * phases).sum(axis=0) / k for k in range(1, 16)) + 0.1 * noise(rng)


STIMULI = [sweep, noise, voice, music]
INTRUDERS = {
    "hiss": lambda rng: 0.2 * noise(rng),
    "rumble": lambda rng: signal.lfilter([0.05], [1, -0.99], noise(rng)),
    "hum": lambda _: 0.01 * sum(np.sin(2 * np.pi * 50 * k * TIME + k) / k for k in range(1, 8)),
    "clicks": lambda rng: 0.5 * (rng.random(len(TIME)) < 2 / RATE),
    "talker": lambda rng: 0.5 * voice(rng) * (TIME > 2),
}


@pytest.mark.parametrize("stimulus", STIMULI)
@pytest.mark.parametrize("where", ["loudspeaker", "microphone"])
def test_distortion_is_named_on_any_stimulus(rng, stimulus, where):
    def bent(v):
        return v + 0.05 * v**2 / v.std()

    x, path = stimulus(rng), room(rng)
    d = heard(rng, bent(x), path) if where == "loudspeaker" else bent(heard(rng, x, path))
    assert "distortion" in messages(x, d)


@pytest.mark.parametrize("idle_s", [0, 70])
def test_the_size_of_a_sweeps_third_harmonic_is_given(rng, idle_s):
    x = np.pad(sweep(rng), (0, idle_s * RATE))
    said = messages(x, heard(rng, x + 40 * (x**3 - 0.0075 * x), room(rng)))["distortion"]
    assert 6 < float(said.split()[2].rstrip("%")) < 12


@pytest.mark.parametrize("stimulus", STIMULI)
@pytest.mark.parametrize("intruder", [*INTRUDERS, "drift", "wavering gain"])
def test_other_trouble_is_not_called_distortion_or_a_period(rng, stimulus, intruder):
    x = stimulus(rng)
    d = heard(rng, x, room(rng))
    if intruder == "drift":
        d = signal.resample(d, len(d) + 8)[: len(d)]
    elif intruder == "wavering gain":
        d *= 1 + 0.1 * np.sin(2 * TIME)
    else:
        d += INTRUDERS[intruder](rng)
    assert not {"distortion", "short-period"} & messages(x, d).keys()


@pytest.mark.parametrize(("seconds", "passes"), [(0.5, 1), (1, 1), (1, 4)])
def test_short_and_repeated_sweeps_show_their_distortion(rng, seconds, passes):
    x = np.pad(np.tile(chirp(seconds), passes), (0, RATE))
    said = messages(x, heard(rng, x + 2 * x**2 + 40 * x**3, room(rng)))
    assert "distortion" in said
    assert "short-period" not in said


def mls(order):
    return 0.05 * (2.0 * signal.max_len_seq(order)[0] - 1)


@pytest.mark.parametrize(
    ("period", "short"),
    [(mls(9), True), (mls(11), False), (mls(13), False), (chirp(0.25), False)],
    ids=["mls 511", "mls 2047", "mls 8191", "sweep 4000"],
)
def test_a_period_is_short_only_beside_a_longer_path(rng, period, short):
    x = np.resize(period, len(TIME))
    said = messages(x, heard(rng, x, room(rng)))
    assert (f"({len(period):,} samples)" in said.get("short-period", "")) == short
    assert ("short-period" in said) == short
    assert "distortion" not in said


def test_a_band_that_other_sound_covered_in_a_sweep_is_named(rng):
    x = sweep(rng)
    band = signal.butter(4, (700, 1800), "bandpass", fs=RATE, output="sos")
    shout = signal.sosfilt(band, 50 * noise(rng)) * (abs(TIME - 2.7) < 0.4)
    result = rtflms.identify(x, heard(rng, x, room(rng)) + shout, RATE)
    bands = result.bands
    assert np.interp([100, 1100, 5000], bands.frequencies_hz, bands.measured).tolist() == [1, 0, 1]
    assert any("other sound covered it" in finding.message for finding in result.findings)
