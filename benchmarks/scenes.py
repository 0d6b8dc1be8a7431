"""Made-up signals and paths with known answers, for the benchmarks and the tests."""

import numpy as np
import soxr
from numpy.typing import NDArray
from scipy import signal
from scipy.sparse.linalg import LinearOperator, lsqr

from rtflms import Result
from rtflms.analysis import Response, misalignment
from rtflms.simulation.talker import make_talker

Signal = NDArray[np.float64]
RATE = 16000


def white(rng: np.random.Generator, seconds: float, rate: int = RATE) -> Signal:
    return 0.05 * rng.standard_normal(round(seconds * rate))


def speech(rng: np.random.Generator, seconds: float, rate: int = RATE) -> Signal:
    """The simulator's talker with its long pauses cut short, over a recording's noise floor."""
    talker = make_talker(rate, rng).astype(float)
    while len(talker) < 4 * seconds * rate:
        talker = np.r_[talker, make_talker(rate, rng)]
    spoken = talker[(talker != 0) | (np.arange(len(talker)) % 8 == 0)]
    return 0.05 * spoken[: round(seconds * rate)] + 0.003 * white(rng, seconds, rate)


def music(rng: np.random.Generator, seconds: float, rate: int = RATE) -> Signal:
    """Three voices of decaying notes, each with twelve harmonics."""
    t, bars = np.arange(rate // 2) / rate, []
    for _ in range(round(2 * seconds)):
        hz = np.outer(110 * 2 ** (rng.integers(0, 28, 3) / 12), np.arange(1, 13)).ravel()
        levels = np.tile(1 / np.arange(1, 13), 3) * (hz < 0.45 * rate)
        bars.append(levels @ np.sin(2 * np.pi * np.outer(hz, t)) * np.exp(-4 * t))
    return 0.05 * np.concatenate(bars) + 0.003 * white(rng, seconds, rate)


def sweep(seconds: float, rate: int = RATE) -> Signal:
    """One logarithmic pass from 20 Hz to half the rate."""
    t = np.arange(round(seconds * rate)) / rate
    return 0.07 * signal.chirp(t, 20, seconds, rate / 2, "logarithmic", phi=-90)


def room(rng: np.random.Generator, seconds: float, rate: int = RATE, direct: float = 0.6) -> Signal:
    """Noise that falls by 60 dB in its length, sooner in the highs, after a direct sound."""
    decay = 10 ** (-3 * np.linspace(0, 1, round(seconds * rate)))
    noise = rng.standard_normal(len(decay))
    lows = signal.lfilter([0.3], [1, -0.7], noise)
    taps = lows * decay + 0.5 * (noise - lows) * decay**1.6
    taps /= np.linalg.norm(taps)
    taps[0] += direct
    return 0.5 * taps / np.linalg.norm(taps)


def hybrid(rng: np.random.Generator) -> Signal:
    """96 taps of a quickly dying resonance, as a telephone hybrid gives."""
    k = np.arange(96)
    taps = (np.sin(rng.uniform(0.6, 1.4) * k) + 0.4 * rng.standard_normal(96)) * np.exp(-k / 18)
    return 0.5 * taps / np.linalg.norm(taps)


def steps(rng: np.random.Generator, spacing: int = 1, sign: int = 1) -> Signal:
    """400 taps that the feature of this spacing makes sparse: lowpass, or with sign -1 highpass."""
    count = 400 // spacing
    levels = rng.uniform(0.4, 1, 5) * rng.choice([-1, 1], 5)
    taps = np.zeros(400)
    taps[::spacing] = levels[np.arange(count) * 5 // count] * sign ** np.arange(count)
    return 0.5 * taps / np.linalg.norm(taps)


def peak_at(taps: Signal) -> float:
    """Where the band-limited curve through the taps is largest, to a hundredth of a sample."""
    return (
        float(np.argmax(abs(signal.resample(np.pad(taps, 64), 100 * (len(taps) + 128))))) / 100 - 64
    )


def echo(x: Signal, taps: Signal, lag: int = 0) -> Signal:
    """`x` through the path, `lag` samples later, at the same length."""
    whole = np.pad(signal.fftconvolve(x, taps), (max(lag, 0), max(-lag, 0)))
    return whole[max(-lag, 0) :][: len(x)]


def noise_under(rng: np.random.Generator, y: Signal, snr_db: float) -> Signal:
    return rng.standard_normal(len(y)) * y.std() / 10 ** (snr_db / 20)


def heard(
    rng: np.random.Generator, x: Signal, taps: Signal, lag: int, snr_db: float = 40
) -> Signal:
    """The echo and the noise."""
    y = echo(x, taps, lag)
    return y + noise_under(rng, y, snr_db)


def drifting(y: Signal, ppm: float) -> Signal:
    """The same sound on a clock that makes its delay grow by `ppm`."""
    return np.resize(np.r_[soxr.resample(y, 1e6, 1e6 + ppm, "VHQ"), 0 * y], len(y))


def between(start_s: float, stop_s: float, rate: int = RATE) -> slice:
    return slice(round(start_s * rate), round(stop_s * rate))


def db(more: Signal, less: Signal) -> float:
    """How much more energy the first has."""
    return float(10 * np.log10((np.sum(more**2) + 1e-40) / (np.sum(less**2) + 1e-40)))


def misalignment_db(result: Result, taps: Signal, lag: int) -> float:
    """The energy of the error in the taps, at every lag, over that of the path."""
    truth = Response(taps, result.samplerate, lag)
    return float(10 * np.log10(misalignment(result.response, truth) + 1e-40))


def least_squares(x: Signal, d: Signal, taps: int, lag: int) -> Signal:
    """The batch solution, by LSQR on the convolution itself."""
    x = echo(x, np.ones(1), lag)
    operator = LinearOperator(
        (len(x), taps),
        matvec=lambda w: echo(x, w),
        rmatvec=lambda e: signal.fftconvolve(e, x[::-1])[len(x) - 1 :][:taps],
    )
    return lsqr(operator, d, atol=1e-9, btol=1e-9, iter_lim=40)[0]
