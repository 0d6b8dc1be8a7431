"""Weighted least squares with a ridge, solved by preconditioned conjugate gradients.

The open audio enters exactly. All that came before it is a `Memory`. A block's weight is one over
its noise power, so weighted squares are on the scale of a chi-squared at any signal level.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...dsp.arrays import Samples
from ...dsp.signals import (
    TINY,
    energy,
    frames,
    quantile,
    regridded,
    smoothed,
    stretch,
)
from ...dsp.transform import fast_size, irfft, rfft
from .convolution_operator import ConvolutionOperator, Weights
from .tap_noise import TapNoise
from .tones import Tone, find_tones, weighted_spectrum

# The prior's variance, over the squared gain that the two signals' levels suggest.
_PRIOR_WIDTH = 4.0
# Single precision leaves an error this far under the signal, so no block can count for more.
_CLEANEST = 1e-13
# The ridge takes a sweep for no cleaner than 40 dB. That biases it by under -80 dB, and keeps the
# frequencies that it has only half heard from filling the taps with noise.
_CLEANEST_SWEEP = 1e-4
# Above its band, a sweep has only splashed where it has under this share of its power inside.
_SPLASH = np.float32(3e-3)
# Iterations end when what is left to gain is this share of the error that noise gives the taps.
_TOLERANCE = 0.03
# A solve that needs more than this many is ill-posed, as in mid-sweep, and the next one goes on.
_MOST_ITERATIONS, _MOST_ROUNDS = 40, 4
# A residual is not steady noise if its mean power is this many times that of its quiet blocks.
_UNEVEN = 3.0
# A sample of a click has this many times the power of the blocks around it: six sigma.
# A click fills no more than this share of a block, a millisecond.
_CLICK, _LONGEST_CLICK = 36.0, 1 / 16
# A reference is a burst if its peak has this many times its mean power. Speech has about 100.
_BURST = 400.0
# Blocks have one weight up to this many times the median power, so as not to modulate rumble.
_EVEN = 1.5
# The ridge follows the noise's spectrum down to this share of its mean.
_LEAST_COLOUR = np.float32(0.03)


@dataclass(frozen=True)
class Memory:
    """Audio that is no longer open, as a quadratic in the taps around `taps`."""

    taps: Samples
    gradient: Samples
    information: Samples
    """At each frequency, the weighted energy of the reference."""
    scatter: Samples
    """At each frequency, the variance that noise gave to the gradient."""
    energies: Samples
    """The reference's and the microphone's, which set the prior, and the residual's."""

    @classmethod
    def empty(cls, taps: int) -> "Memory":
        zeros, spectrum = np.zeros(taps, np.float32), np.zeros(_grid(taps) // 2 + 1, np.float32)
        return cls(zeros, zeros, spectrum, spectrum, np.zeros(3))

    def moved(self, first: int, stop: int) -> "Memory":
        """For other taps, counted from today's first. Those that it never had were under noise."""
        bins = _grid(stop - first) // 2 + 1
        # A gradient that ended within the window would be a step, which the taps would fit.
        taps = stretch(self.taps, first, stop)
        spectra = (regridded(v, bins) for v in (self.information, self.scatter))
        return Memory(taps, 0 * taps, *spectra, self.energies)  # type: ignore[call-arg]

    def gradient_at(self, w: Samples) -> Samples:
        return self.gradient - _filtered(w - self.taps, self.information)


@dataclass(frozen=True)
class Fit:
    """The outcome of one solve. Spectra are on one grid, whose mean is the value for one tap."""

    taps: Samples
    residual: Samples
    """With a row for each block, and no DC offset."""
    samples: int
    """How many it has. The last block is filled up with zeros."""
    weights: Samples
    information: Samples
    """Of the open audio alone."""
    colour: Samples
    """The weighted residual's spectrum, with a mean of 1."""
    ridge: Samples
    memory: Memory
    """What was known before the open audio."""
    noise: float
    """The median power of the residual."""
    microphone: float
    """The power of the open audio."""
    squared_gain: float
    """The microphone's power over the reference's."""
    converged: bool

    @cached_property
    def error(self) -> float:
        """The mean power of the residual."""
        return energy(self.residual.reshape(-1)) / self.samples

    @cached_property
    def precision(self) -> Samples:
        return self.information + self.memory.information + self.ridge

    def tap_noise(self, colour: Samples) -> TapNoise:
        """The noise in the taps, given the spectrum of the weighted residual."""
        scatter = self.information * regridded(colour, len(self.ridge)) + self.memory.scatter
        prior = _PRIOR_WIDTH * self.squared_gain / len(self.taps)
        return TapNoise(
            scatter / self.precision / self.precision, self.precision, self.ridge, prior
        )


def solve(
    operator: ConvolutionOperator,
    d: Samples,
    guess: Samples,
    memory: Memory,
    once: float = 0.0,
) -> Fit | None:
    """Fit the taps to `d`, from a guess that has no weight. None if nothing is heard.

    For one pass of a sweep, `once` is its top frequency over half the sample rate. A low weight for
    a noisy block could then gain nothing, so all have the same.
    """
    problem, bins = _Problem(operator, d, memory), len(memory.information)
    if not problem.heard.any():
        return None
    now = problem.residual(guess, listen=bool(guess.any()))
    noise_powers, colour = now.powers, np.ones(bins, np.float32)
    if not once:
        now, noise_powers = problem.unweighted_trial(now)
    for done in range(_MOST_ROUNDS):
        weights = problem.even_weights(noise_powers) if once else problem.weights(noise_powers)
        if done or not once:
            colour = _colour(now.spectrum(weights), bins)
        ridge = problem.ridge * (colour + _LEAST_COLOUR)
        information = operator.information(weights, 2 * bins - 2)
        if once:
            ridge = np.maximum(
                ridge, problem.ridge * _CLEANEST_SWEEP * problem.power * weights.max()
            )
            ridge = ridge + problem.against_harmonics(
                once, information + memory.information, Weights(weights, now.holes)
            )
        error = weights @ now.powers
        before, w = (
            problem.typical(now.powers, 0.25),
            problem.descend(now, weights, information, ridge),
        )
        now = problem.residual(w, listen=not done and (bool(once) or not guess.any()))
        if (
            weights @ now.powers > error / _UNEVEN
            and problem.typical(now.powers, 0.25) > before / _UNEVEN
        ):
            break
        noise_powers = now.powers
    colour = _colour(now.spectrum(weights), bins) if once else colour
    noise = problem.typical(now.powers, 0.5)
    return Fit(
        now.taps,
        now.e,
        len(d),
        weights,
        information,
        colour,
        ridge,
        memory,
        noise,
        problem.power,
        problem.squared_gain,
        problem.converged,
    )


def commit(
    operator: ConvolutionOperator, d: Samples, fit: Fit, colour: Samples, blocks: int
) -> Memory:
    """The memory that also holds the first `blocks` blocks of a fit's audio."""
    past, information = fit.memory, fit.information
    samples = blocks * operator.block
    gradient: Samples
    if blocks < operator.blocks:
        weights = fit.weights * (np.arange(operator.blocks) < blocks)
        information = operator.information(weights, _grid(len(fit.taps)))
        gradient = past.gradient_at(fit.taps) + operator.correlate(fit.residual, Weights(weights))
    else:  # At the solution, all the audio together just balances the ridge.
        gradient = _filtered(fit.taps, fit.ridge)
    return Memory(
        fit.taps,
        gradient,
        past.information + information,
        past.scatter + information * regridded(colour, len(information)),
        past.energies
        + np.r_[
            _energies(operator.x[:samples], d[:samples]), energy(fit.residual[:blocks].reshape(-1))
        ],
    )


@dataclass(frozen=True)
class _Residual:
    """What some taps leave, less its DC offset, its steady tones and its clicks."""

    taps: Samples
    e: Samples
    powers: Samples
    """In each block."""
    holes: NDArray[np.intp]
    """The samples that were cleared, and have no weight."""

    def spectrum(self, weights: Samples) -> Samples:
        return weighted_spectrum(self.e, weights)


class _Problem:
    """One microphone's part of a solve."""

    def __init__(self, operator: ConvolutionOperator, d: Samples, memory: Memory) -> None:
        self._missing = np.arange(len(d), operator.blocks * operator.block)
        d = np.pad(d, (0, len(self._missing)), "edge").reshape(operator.blocks, -1)
        self._operator, self._d, self._memory = operator, d, memory
        self._iterations, self.converged = _MOST_ITERATIONS, False
        self._tones: list[Tone] = []
        self.heard = heard_blocks(d)
        energies = _energies(operator.x, d[self.heard])
        reference, microphone = (energies + memory.energies[:2] + TINY).tolist()
        # The echo of a burst may itself look like a click.
        self._declick = (
            max(operator.x.max(), -operator.x.min()) ** 2
            < _BURST * energies[0] / len(operator.x) + TINY
        )
        self.squared_gain = min(microphone / reference, 1 / TINY)
        self.ridge = np.float32(operator.taps / (_PRIOR_WIDTH * self.squared_gain))
        self.power = float(energies[1]) / d.size
        self._floor = _CLEANEST * self.power + TINY

    def typical(self, powers: Samples, share: float) -> float:
        return max(quantile(powers[self.heard], share), self._floor)

    def weights(self, powers: Samples) -> Samples:
        """Even for steady noise, and less for a block that is louder or lies beside one that is."""
        loudest = np.maximum(powers, smoothed(powers, 1)) / np.float32(_EVEN)
        return self.heard / loudest.clip(self.typical(powers, 0.5))

    def even_weights(self, powers: Samples) -> Samples:
        return self.heard / np.float32(self.typical(powers, 0.25))

    def residual(self, w: Samples, listen: bool = False) -> _Residual:
        """With `listen`, steady tones are sought anew."""
        e = self._d - self._operator.predict(w)
        e -= np.float32(quantile(np.einsum("ij->i", e)[self.heard], 0.5) / e.shape[1])
        e[~self.heard] = e.reshape(-1)[self._missing] = 0
        if listen or self._tones:
            weights = self.weights(_powers(e))
            if listen:
                self._tones = find_tones(e, weights, self._operator)
            for tone in self._tones:
                tone.remove(e, weights)
            e.reshape(-1)[self._missing] = 0
        powers = _powers(e)
        holes = np.r_[_clear_clicks(e, powers), self._missing] if self._declick else self._missing
        return _Residual(w, e, powers, holes)

    def unweighted_trial(self, now: _Residual) -> tuple[_Residual, Samples]:
        """Tell a talker from echo that is not learned yet, as after a burst. Both make loud blocks.

        Only echo goes away in a fit that gives every block one weight. Returns what to go on from,
        and the powers that are noise.
        """
        for _ in range(_MOST_ROUNDS):
            cold, weights = not now.taps.any(), self.even_weights(now.powers)
            if not cold and weights @ now.powers < _UNEVEN * self.heard.sum():
                break
            information = self._operator.information(weights, _grid(len(now.taps)))
            trial = self.residual(self.descend(now, weights, information, self.ridge))
            if not cold and trial.powers.sum() > now.powers.sum() / _UNEVEN:
                return now, np.minimum(now.powers, trial.powers)
            now = trial
        return now, now.powers

    def against_harmonics(self, top: float, information: Samples, weights: Weights) -> Samples:
        """A ridge for above a sweep, if the microphone has more there than a linear path explains.

        The sweep has only splashed there, and its harmonics would pass for the path.
        """
        above = np.linspace(0, 1, len(information)) > top
        clean = weights.blocks.copy()
        clean[weights.holes // self._operator.block] = 0
        heard = regridded(weighted_spectrum(self._d, clean), len(information))
        heard *= len(self._d) * self.power * clean.max() * self._d.shape[1] / (heard.mean() + TINY)
        linear = _PRIOR_WIDTH * self.squared_gain * information
        excess = smoothed(heard, len(heard) // 64) > _UNEVEN * (linear + self._d.size)
        if excess[above].sum() <= len(heard) // 16:
            return np.zeros_like(information)
        ranked = np.sort(information[:: len(information) // 512 + 1]).astype(float)
        least = _SPLASH * np.float32(ranked[np.searchsorted(np.cumsum(ranked), 0.1 * ranked.sum())])
        return least * np.minimum(least / (information + np.float32(TINY)), 3) ** 3 * above

    def descend(
        self,
        now: _Residual,
        block_weights: Samples,
        information: Samples,
        ridge: Samples | np.float32,
    ) -> Samples:
        """Conjugate gradients from the taps that left this residual."""
        w, e, powers, weights = now.taps, now.e, now.powers, Weights(block_weights, now.holes)
        operator, held = self._operator, self._memory.information + ridge
        inverse = 1 / _with_leakage(held + information, len(w))
        gradient = operator.correlate(e, weights) + self._memory.gradient_at(w)
        gradient -= _filtered(w, ridge + 0 * held)
        error, samples = (
            float(weights.blocks @ powers) * operator.block,
            self.heard.sum() * operator.block,
        )
        direction, last, gained = np.zeros_like(w), np.inf, 0.0
        for iteration in range(max(self._iterations // 2, 2)):
            step = _filtered(gradient, inverse)
            promise = float(np.einsum("i,i", gradient, step))
            noise = max(error - gained, 1e-3 * error) / samples
            self.converged = promise <= (_TOLERANCE * len(w) * noise if iteration else 0)
            if self.converged:
                break
            direction = step + np.float32(promise / last) * direction
            curve = operator.normal(direction, weights) + _filtered(direction, held)
            length = np.float32(promise / (float(np.einsum("i,i", direction, curve)) + TINY))
            w, gradient = w + length * direction, gradient - length * curve
            gained, last = gained + float(length) * promise, promise
            self._iterations -= 1
        return w


def heard_blocks(d: Samples) -> NDArray[np.bool_]:
    """A block of one value is a muted or missing microphone, and says nothing about the path."""
    return (d != d[:, :1]).any(axis=1)


def _clear_clicks(e: Samples, powers: Samples) -> NDArray[np.intp]:
    """Clear the few samples of each click from a residual and its powers, and say which they are.

    A low weight for their block would cost a sweep the frequencies that it holds.
    """
    around = np.sort(frames(np.pad(powers, 2, "edge"), 5, 1))[:, 2]
    loud = np.flatnonzero(np.maximum(e.max(axis=1), -e.min(axis=1)) ** 2 > _CLICK * around)
    squares = e[loud] ** 2
    least = np.maximum(_CLICK * around[loud], 0.1 * squares.max(axis=1))
    clicks = squares > least[:, None]
    rows, at = np.nonzero(clicks & (clicks.mean(axis=1, keepdims=True) <= _LONGEST_CLICK))
    e[loud[rows], at] = 0
    powers[loud] = np.mean(e[loud] ** 2, axis=1)
    return loud[rows] * e.shape[1] + at


def _grid(taps: int) -> int:
    """The transform size on which Toeplitz matrices of this order are held."""
    return fast_size(2 * taps)


def _filtered(w: Samples, spectrum: Samples) -> Samples:
    """The Toeplitz matrix that has this spectrum, times `w`."""
    return irfft(rfft(w, 2 * len(spectrum) - 2) * spectrum)[: len(w)]


def _energies(x: Samples, d: Samples) -> Samples:
    d = d.reshape(-1)
    return np.array([energy(x), energy(d - d.mean()) if len(d) else 0])


def _powers(e: Samples) -> Samples:
    return np.einsum("ij,ij->i", e, e) / np.float32(e.shape[1])


def _colour(spectrum: Samples, bins: int) -> Samples:
    colour = regridded(smoothed(spectrum, 4), bins)
    return colour / (colour.mean() + np.float32(TINY))


def _with_leakage(spectrum: Samples, taps: int) -> Samples:
    """A preconditioner's spectrum, no lower anywhere than what the filter's two ends leak there.

    Without that floor, a tone or a sweep would have its leakage amplified, and take many steps.
    """
    lags = irfft(spectrum)
    distance = np.arange(len(lags), dtype=np.float32)
    lags *= np.maximum(1 - np.minimum(distance, len(lags) - distance) / np.float32(taps), 0)
    return np.maximum(spectrum, np.abs(rfft(lags).real))
