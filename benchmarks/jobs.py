"""Ordinary measuring jobs with known answers, each drawn from one seed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import signal

from . import scenes
from .scenes import Signal


@dataclass(frozen=True)
class Job:
    description: str
    rate: int
    reference: Signal
    microphone: Signal
    on_one_clock: Signal
    """The microphone as it would be with no drift."""
    path: Signal
    lag: int
    """Of the path's first tap, at the start."""
    drift_ppm: float


def _filtered(x: Signal, order: int, hz: float | list[float], kind: str, rate: int) -> Signal:
    return signal.sosfilt(signal.butter(order, hz, kind, fs=rate, output="sos"), x)


def _impulse(seconds: float, rate: int) -> Signal:
    return signal.unit_impulse(round(seconds * rate))


def _ringing(hz: float, decay_s: float, seconds: float, rate: int) -> Signal:
    """A resonance whose peak gain is 1, and which falls by 60 dB in `decay_s`."""
    t = np.arange(round(seconds * rate)) / rate
    envelope = 10 ** (-3 * t / decay_s)
    return np.sin(2 * np.pi * hz * t) * envelope * 2 / envelope.sum()


def _cable(rng: Generator, rate: int) -> Signal:
    return _filtered(_impulse(0.2, rate), 1, rng.uniform(8, 20), "highpass", rate)


def _room(rng: Generator, rate: int) -> Signal:
    return scenes.room(rng, rng.uniform(0.15, 0.6), rate, direct=rng.uniform(0.3, 1.5))


def _room_with_modes(rng: Generator, rate: int) -> Signal:
    taps = scenes.room(rng, rng.uniform(0.2, 0.4), rate)
    modes = sum(
        rng.uniform(0.7, 2) * _ringing(hz, rng.uniform(0.6, 1.2), 1.2, rate)
        for hz in rng.uniform(35, 140, 4)
    )
    return modes + np.pad(taps, (0, round(1.2 * rate) - len(taps)))


def _hall(rng: Generator, rate: int) -> Signal:
    return scenes.room(rng, rng.uniform(1.2, 2.5), rate, direct=rng.choice([0, 0.3]))


def _cathedral(rng: Generator, rate: int) -> Signal:
    return scenes.room(rng, rng.uniform(4, 10), rate, direct=0.2)


def _subwoofer(rng: Generator, rate: int) -> Signal:
    band = [rng.uniform(22, 35), rng.uniform(80, 140)]
    return _filtered(_impulse(0.4, rate), int(rng.integers(2, 5)), band, "bandpass", rate)


def _small_loudspeaker(rng: Generator, rate: int) -> Signal:
    taps = scenes.room(rng, 0.12, rate, direct=3)
    taps += _ringing(rng.uniform(800, 1500), 0.02, 0.12, rate)
    return _filtered(taps, 4, rng.uniform(200, 600), "highpass", rate)


def _recirculating_echo(rng: Generator, rate: int) -> Signal:
    """Each return is weaker and duller than the last, with silence between them."""
    gap, gain = round(rng.uniform(0.06, 0.25) * rate), rng.uniform(0.3, 0.55)
    returns = [signal.unit_impulse(gap)]
    for _ in range(7):
        returns.append(gain * signal.lfilter([0.7], [1, -0.3], returns[-1]))
    return np.concatenate(returns)


PATHS: dict[str, Callable[[Generator, int], Signal]] = {
    "cable": _cable,
    "room": _room,
    "room with bass modes": _room_with_modes,
    "hall": _hall,
    "cathedral": _cathedral,
    "subwoofer": _subwoofer,
    "small loudspeaker": _small_loudspeaker,
    "recirculating echo": _recirculating_echo,
}


def _pink(rng: Generator, seconds: float, rate: int) -> Signal:
    x = scenes.white(rng, seconds, rate)
    hz = np.fft.rfftfreq(len(x), 1 / rate)
    return np.fft.irfft(np.fft.rfft(x) / np.sqrt(np.maximum(hz, 20)), len(x))


def _mls(rng: Generator, seconds: float, rate: int) -> Signal:
    """Three periods, each of which outlasts the path."""
    bits = round(np.log2(seconds * rate / 2.5))
    state = np.r_[1, rng.integers(0, 2, bits - 1)]
    return np.tile(2.0 * signal.max_len_seq(bits, state)[0] - 1, 3)


def _burst(rng: Generator, _: float, rate: int) -> Signal:
    return scenes.white(rng, rng.uniform(0.2, 1), rate)


def _sweep(rng: Generator, seconds: float, rate: int, law: str, down: bool = False) -> Signal:
    """One in three covers only the middle of the band."""
    low, high = (20, 0.45 * rate) if rng.random() < 2 / 3 else (rng.uniform(40, 70), 0.15 * rate)
    t = np.arange(round(seconds * rate)) / rate
    x = signal.chirp(t, low, seconds, high, law, phi=-90)
    x *= signal.windows.tukey(len(t), 0.04 / seconds)
    return x[::-1] if down else x


# Each is given the time that noise would need for the path. The names' count has no factor in
# common with that of the paths, so that consecutive seeds go through every pair.
STIMULI: dict[str, Callable[[Generator, float, int], Signal]] = {
    "white noise": scenes.white,
    "rising logarithmic sweep": lambda rng, s, rate: _sweep(rng, s / 2, rate, "logarithmic"),
    "pink noise": _pink,
    "falling logarithmic sweep": lambda rng, s, rate: _sweep(rng, s / 2, rate, "logarithmic", True),
    "speech": scenes.speech,
    "rising linear sweep": lambda rng, s, rate: _sweep(rng, s / 2, rate, "linear"),
    "music": lambda rng, s, rate: scenes.music(rng, round(s), rate),
    "falling linear sweep": lambda rng, s, rate: _sweep(rng, s / 2, rate, "linear", True),
    "MLS": _mls,
    "short sweep": lambda rng, _, rate: _sweep(rng, rng.uniform(0.5, 1.5), rate, "logarithmic"),
    "burst": _burst,
    "long sweep": lambda rng, _, rate: _sweep(
        rng, rng.uniform(61, 80) if rate <= 8000 else rng.uniform(20, 30), rate, "logarithmic"
    ),
    "repeated sweep": lambda rng, s, rate: np.tile(_sweep(rng, s / 2, rate, "logarithmic"), 3),
}
# In one sweep or one burst, drift is just another steady path.
_SHOW_DRIFT = ("white noise", "pink noise", "speech", "music", "MLS", "repeated sweep")


def _hum(rng: Generator, count: int, rate: int) -> Signal:
    angles = 2 * np.pi * rng.choice([50, 60]) * rng.uniform(0.999, 1.001) * np.arange(count) / rate
    return sum(np.sin(k * angles + rng.uniform(0, 7)) / k for k in (1, 2, 3, 5))


def _clicks(rng: Generator, count: int, rate: int) -> Signal:
    clicks = np.zeros(count)
    at = rng.integers(0, count, 1 + count // rate)
    clicks[at] = rng.uniform(0.5, 1, len(at)) * rng.choice([-1, 1], len(at))
    return clicks


NOISES: dict[str, Callable[[Generator, int, int], Signal]] = {
    "hiss": lambda rng, count, _: rng.standard_normal(count),
    "rumble": lambda rng, count, rate: _filtered(rng.standard_normal(count), 2, 80, "low", rate),
    "hum": _hum,
    "a whine": lambda rng, count, _: np.sin(rng.uniform(0.4, 2.4) * np.arange(count)),
    "clicks": _clicks,
}


def make_job(seed: int, quick: bool = False) -> Job:
    """`quick` keeps to low rates."""
    rng = np.random.default_rng(seed)
    place, stimulus, disturbance = (list(c)[seed % len(c)] for c in (PATHS, STIMULI, NOISES))
    rates = (4000, 8000) if quick else (8000, 16000, 44100, 48000)
    rate = int(rng.choice(rates[: len(rates) // 2] if place == "cathedral" else rates))

    # Converters pass nothing at half the rate.
    path = _filtered(PATHS[place](rng, rate), 6, 0.42 * rate, "lowpass", rate)
    path *= rng.choice([-1, 1]) * 10 ** rng.uniform(-1, 0)
    lag = round(rate * 10 ** rng.uniform(-2.7, -0.4))

    played = STIMULI[stimulus](rng, max(rng.uniform(5, 9), 3.5 * len(path) / rate), rate)
    played = 0.05 * played / played.std()
    before = round(rng.choice([0, 0.3]) * rate)
    x = np.pad(played, (before, lag + len(path) + rate // 4))
    y = scenes.echo(x, path, lag)

    snr_db, noise = rng.uniform(20, 60), NOISES[disturbance](rng, len(y), rate)
    noise = noise / noise.std() + 0.1 * rng.standard_normal(len(y))
    noise *= np.sqrt(np.sum(y**2) / len(played)) / 10 ** (snr_db / 20)

    drifts = stimulus in _SHOW_DRIFT and rng.random() < 0.4
    ppm = float(rng.choice([-1, 1]) * rng.uniform(5, 150)) if drifts else 0.0
    description = (
        f"{place} of {len(path) / rate:.2g} s, {stimulus} for {len(played) / rate:.3g} s, "
        f"{disturbance} at -{snr_db:.0f} dB, {rate} Hz{f', {ppm:+.1f} ppm' * drifts}"
    )
    microphone = (scenes.drifting(y, ppm) if drifts else y) + noise
    return Job(description, rate, x, microphone, y + noise, path, lag, ppm)
