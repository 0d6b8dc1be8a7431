"""Weighted least squares on a stream, solved by conjugate gradients.

The newest stretch of audio enters exactly. All that came before it is a `Memory`: the taps that
it gave, and how much it told about each frequency. Weights are one over the noise power, so sums
of weighted squares are on the scale of a chi-squared, whatever the signals' level.
"""

from dataclasses import dataclass, replace

import numpy as np

from .result import Samples
from .signals import TINY, energy, frames, mean, power, power_of_two, smoothed, stretch
from .transform import Spectra, fast_size, irfft, rfft

BLOCK_S = 0.016
"""Each block of this length has one weight, so a talker costs only the blocks that hold speech."""

# Single precision leaves an error this far under the signal, so no block can count for more.
_CLEANEST = 1e-12
# The prior on each tap is this many times wider than the two signals' levels suggest.
_PRIOR_WIDTH = 4.0
# Iterations end when what is left to gain is this share of the estimate's own error.
_TOLERANCE = 0.03
_MOST_ITERATIONS = 25
# The weights are set afresh when a solve has brought the error below this share of what it was.
_REWEIGH_BELOW = 0.4
_MOST_ROUNDS = 3
# The noise's spectrum is smoothed this far each way, which still shows rumble and hum.
_COLOUR_HZ = 8.0
_LEAKAGE = 1.0
# A residual whose mean power is this many times that of its quiet blocks is not steady noise.
_LOUD = 4.0


@dataclass(frozen=True)
class Memory:
    """What past audio says about the taps."""

    taps: Samples
    information: Samples
    """At each frequency, the weighted energy of the reference."""
    scatter: Samples
    """At each frequency, the variance that noise gave to the gradient."""
    energies: tuple[float, float]
    """The reference's and the microphone's, which set the prior."""
    gradient: Samples
    """What the last iteration left."""

    @property
    def ridge(self) -> float:
        """The information in the prior, which keeps unexcited frequencies at zero."""
        reference, microphone = self.energies
        return len(self.taps) / _PRIOR_WIDTH * (reference / (microphone + TINY) + 1e-24)

    def faded(self, share: float) -> "Memory":
        """The same taps, held less firmly."""
        return replace(
            self,
            information=self.information * np.float32(share),
            scatter=self.scatter * np.float32(share),
            gradient=self.gradient * np.float32(share),
        )

    def variance(self) -> Samples:
        """The spectrum of the taps' error. Its mean is the variance of one tap."""
        firmness = self.information + np.float32(self.ridge)
        return self.scatter / firmness / firmness


@dataclass(frozen=True)
class Fit:
    """The outcome of one solve."""

    memory: Memory
    """The old memory and the new audio together."""
    residual: Samples
    stop: int
    """Where the residual ends."""
    surprise: float
    """How hard the new audio pulled on the old taps, over what noise alone would do."""
    noise: float
    """The typical residual power."""
    level: float
    """The microphone's power."""

    def error_since(self, start: int) -> float:
        """The residual's power from `start` on."""
        residual = self.residual[-max(self.stop - start, 1) :]
        return energy(residual - mean(residual)) / len(residual)


class _Stretch:
    """A stretch of audio, cut into overlapping segments for fast convolution."""

    def __init__(self, x: Samples, d: Samples, taps: int, samplerate: int) -> None:
        self.taps, self.count = taps, len(d)
        self.block = power_of_two(BLOCK_S * samplerate)
        self._overlap = -(-taps // self.block) * self.block
        # Long transforms leave the cache, so a long filter takes shorter segments for its length.
        blocks = max((4 if taps <= 8192 else 2) * self._overlap // self.block, 16)
        self.size = self.block * fast_size(128 * blocks) // 128
        self._reach = max(round(_COLOUR_HZ * self.size / samplerate), 4)
        hop = self.size - self._overlap
        segments = -(-len(d) // hop)
        x = stretch(x - mean(x), taps - 1 - self._overlap, taps - 1 + segments * hop)
        self._x = frames(x, self.size, hop)
        self._spectra = rfft(self._x)
        self._conjugates = self._spectra.conj()
        self._d = stretch(d, 0, segments * hop).reshape(segments, -1, self.block)
        # Digital silence is a muted or missing microphone, and says nothing about the path.
        self._heard = self._d.any(axis=2)
        self._heard.reshape(-1)[len(d) // self.block :] = False
        heard = self._d[self._heard].reshape(-1)
        self.level = level = energy(heard - mean(heard)) / len(heard) if len(heard) else 0.0
        self._floor = _CLEANEST * level + TINY

        self.samples = int(self._heard.sum()) * self.block
        self.energies = energy(x) * self.samples / (len(d) + taps), level * self.samples
        self._signals = np.empty(self._x.shape, np.float32)
        self._work = np.empty_like(self._spectra)
        self._weights = np.zeros((segments, self.size // self.block, 1), np.float32)
        self._blocks = self._signals.reshape(segments, -1, self.block)
        self._valid = slice(self._overlap // self.block, None)

    def _predict(self, spectrum: Spectra) -> None:
        irfft(np.multiply(self._spectra, spectrum, out=self._work), self._signals)

    def _weigh_and_transform(self) -> Spectra:
        self._blocks *= self._weights
        return rfft(self._signals, out=self._work)

    def _correlate(self) -> Spectra:
        self._work *= self._conjugates
        return self._work.sum(axis=0)

    def residual(self, w: Samples) -> Samples:
        """The microphone less the prediction, in blocks."""
        self._predict(rfft(w, self.size))
        return self._d - self._blocks[:, self._valid]

    def powers(self, e: Samples) -> Samples:
        """Centre a residual, and return its power in each block."""
        e -= np.float32(_middle(np.einsum("ijk->ij", e)[self._heard]) / self.block)
        return np.einsum("ijk,ijk->ij", e, e) * self._heard / np.float32(self.block)

    def typical(self, powers: Samples, rank: float = 0.5) -> float:
        """The power that this share of the blocks stays under."""
        return max(_middle(powers[self._heard], rank), self._floor)

    def weigh(self, powers: Samples, least: float) -> None:
        """Weigh each block by its noise power, or that of its neighbours if it is more."""
        local = np.maximum(powers, smoothed(powers.reshape(-1), 2).reshape(powers.shape))
        self._weights[:, self._valid, 0] = self._heard / np.maximum(local, least)

    def error(self, powers: Samples) -> float:
        """The weighted sum of squares."""
        return float((self._weights[:, self._valid, 0] * powers).sum()) * self.block

    def gradient(self, e: Samples) -> tuple[Spectra, Samples]:
        """The residual's weighted correlation with the reference, and the residual's colour."""
        self._blocks[:, self._valid] = e
        colour = smoothed(power(self._weigh_and_transform()).sum(axis=0), self._reach)
        return self._correlate(), colour / (colour.mean() + TINY) + np.float32(1e-6)

    def normal(self, spectrum: Spectra) -> Spectra:
        """The reference's weighted covariance matrix, times some taps."""
        self._predict(spectrum)
        self._weigh_and_transform()
        return self._correlate()

    def information(self) -> Samples:
        """The spectrum of the Toeplitz matrix that is nearest to that covariance."""
        # A reference sample counts by the mean weight of the outputs that it reaches.
        reach = self._overlap // self.block
        totals = np.cumsum(self._weights[:, :, 0], axis=1, dtype=np.float64)
        totals = np.concatenate([0 * totals[:, :1], totals, totals[:, -1:].repeat(reach, 1)], 1)
        edges = np.sqrt((totals[:, reach:] - totals[:, :-reach]) / reach).astype(np.float32)
        ramp = np.arange(self.block, dtype=np.float32) / self.block
        np.multiply(np.diff(edges)[:, :, None], ramp, out=self._blocks)
        self._blocks += edges[:, :-1, None]
        self._signals *= self._x
        spectrum = power(rfft(self._signals, out=self._work)).sum(axis=0)
        return smoothed(spectrum, max(self.size // (2 * self.taps), 1))


def _middle(values: Samples, rank: float = 0.5) -> float:
    at = int(rank * len(values))
    return float(np.partition(values, at)[at])


def solve(
    x: Samples,
    d: Samples,
    stop: int,
    past: Memory | Samples,
    samplerate: int,
    quiet: float = np.inf,
) -> Fit | None:
    """Fit the taps to `d`. `past` is a memory, or else a first guess that carries no weight.

    Both signals end at `stop`, and `x` starts a filter length less one sample before `d`. `quiet`
    is the residual power that has been usual. Returns None if nothing was heard.
    """
    w = past.taps if isinstance(past, Memory) else past
    audio = _Stretch(x, d, len(w), samplerate)
    if not audio.samples:
        return None
    if isinstance(past, Memory):
        (a, b), (c, d_energy) = past.energies, audio.energies
        past = replace(past, energies=(a + c, b + d_energy))
    else:
        nothing = np.zeros(audio.size // 2 + 1, np.float32)
        past = Memory(w, nothing, nothing, audio.energies, w)
        past = replace(past, gradient=np.float32(-past.ridge) * w)
    w, e, powers, noise_powers = _hope(audio, past, quiet)
    for _ in range(_MOST_ROUNDS):
        noise = audio.typical(noise_powers)
        audio.weigh(noise_powers, noise)
        before = audio.error(powers)
        pull, colour = audio.gradient(e)
        fresh = audio.information()
        w, gradient, gained = _descend(audio, past, w, pull, fresh, before)
        e = audio.residual(w)
        powers = noise_powers = audio.powers(e)
        after = audio.error(powers) + TINY
        if after > _REWEIGH_BELOW * before:
            break
    information = past.information + fresh
    freedom = len(w) * float(np.mean(fresh / (information + past.ridge)))
    level = after / max(audio.samples - freedom, 0.2 * audio.samples)
    scatter = fresh * colour * np.float32(level)
    expected = len(w) * float(np.mean(scatter / (past.information + past.ridge)))
    memory = Memory(w, information, past.scatter + scatter, past.energies, gradient)
    return Fit(
        memory, e.reshape(-1)[: len(d)], stop, gained / (expected + TINY), noise, audio.level
    )


def _hope(audio: _Stretch, past: Memory, quiet: float) -> tuple[Samples, Samples, Samples, Samples]:
    """Tell a talker from echo that is not learned yet, as in a sweep. Both make loud blocks.

    Only the echo goes away in a trial that gives every block full weight. Returns the taps to go
    on from, their residual, its powers, and the powers that are noise.
    """
    w, e = past.taps, audio.residual(past.taps)
    noise_powers = powers = audio.powers(e)
    for _ in range(_MOST_ROUNDS):
        least = min(audio.typical(powers, 0.25), 2 * quiet)
        audio.weigh(0 * powers, least)
        error = audio.error(powers)
        if error < _LOUD * audio.samples:
            break
        trial = _descend(audio, past, w, audio.gradient(e)[0], audio.information(), error)[0]
        trial_e = audio.residual(trial)
        trial_powers = audio.powers(trial_e)
        if audio.error(trial_powers) > error / _LOUD:
            return w, e, powers, np.minimum(powers, trial_powers)
        w, e, powers = trial, trial_e, trial_powers
        noise_powers = np.maximum(powers, powers.mean())
    return w, e, powers, noise_powers


def _with_leakage(spectrum: Samples, taps: int) -> Samples:
    """A preconditioner's spectrum, no lower anywhere than what the filter's two ends leak there.

    Without that floor, a tone or a sweep would have its leakage amplified, and take many steps.
    """
    lags = irfft(spectrum)
    distance = np.arange(len(lags), dtype=np.float32)
    lags *= np.maximum(1 - np.minimum(distance, len(lags) - distance) / np.float32(taps), 0)
    return np.maximum(spectrum, np.float32(_LEAKAGE) * np.abs(rfft(lags).real))


def _descend(
    audio: _Stretch, past: Memory, w: Samples, pull: Spectra, fresh: Samples, error: float
) -> tuple[Samples, Samples, float]:
    """Conjugate gradients from `w`. Returns the taps, their gradient and the error removed."""
    taps, size = audio.taps, audio.size
    held = past.information + np.float32(past.ridge)
    inverse = 1 / _with_leakage(held + fresh, taps)
    if w is not past.taps:
        pull = pull - held * rfft(w - past.taps, size)
    gradient = irfft(pull)[:taps] + past.gradient
    direction, last, gained = np.zeros(taps, np.float32), np.inf, 0.0
    for iteration in range(_MOST_ITERATIONS):
        step = irfft(rfft(gradient, size) * inverse)[:taps]
        promise = float(np.einsum("i,i", gradient, step))
        left = max(error - gained, 1e-3 * error) / audio.samples
        if promise <= (_TOLERANCE * taps * left if iteration else 0):
            break
        direction = step + np.float32(promise / last) * direction
        spectrum = rfft(direction, size)
        curve = irfft(audio.normal(spectrum) + held * spectrum)[:taps]
        length = np.float32(promise / (float(np.einsum("i,i", direction, curve)) + TINY))
        w, gradient = w + length * direction, gradient - length * curve
        gained, last = gained + float(length) * promise, promise
    return w, gradient, gained
