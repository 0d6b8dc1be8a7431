"""Weighted least squares with a ridge, solved by preconditioned conjugate gradients.

The open audio enters exactly. All that came before it is a `Memory`. A block's weight is one over
its noise power, so weighted squares are on the scale of a chi-squared at any signal level.
"""

from enum import Enum

import numpy as np
from numpy.typing import NDArray

from ...dsp.arrays import Samples
from ...dsp.signals import TINY, regridded, smoothed
from ...dsp.spectral_matrix import diagonal, plus_diagonal
from ...dsp.statistics import loud_part, quantile
from ..alignment.sweep import Sweep
from .clicks import AROUND_BLOCKS, clear_clicks
from .conjugate_gradients import descend
from .convolution_operator import ConvolutionOperator, Weights
from .fit import PRIOR_WIDTH, Fit, Memory, energies_of, loading, toeplitz_product, toeplitz_rows
from .residual import Residual, level, subtract
from .tones import Tone, find_tones, weighted_spectrum

# Single precision leaves an error this far under the signal, so no block can count for more.
_CLEANEST = 1e-13
# The ridge takes a sweep for no cleaner than 40 dB. That biases it by under -80 dB, and keeps the
# frequencies that it has only half heard from filling the taps with noise.
_CLEANEST_SWEEP = 1e-4
# Above its band, a sweep has only splashed where it has under this share of its power inside.
_SPLASH = np.float32(3e-3)
# The most steps, and the share of the error that noise gives the taps that may be left to gain.
# A solve that needs more steps is ill-posed.
_FULL, _BRIEF = (24, 0.03), (8, 0.15)
_MOST_ROUNDS = 4
# Powers that differ by this factor are not the same steady noise.
_UNEVEN = 3.0
# A reference is loud within 40 dB of its peak.
_LOUD = 0.01
# A reference is a burst if its peak has this many times its mean power. Speech has about 100.
_BURST = 400.0
# Blocks have one weight up to this many times the median power, so as not to modulate rumble.
_EVEN = 1.5
# A sweep's harmonics make most blocks loud and do them no harm, so this share have one weight.
_EVEN_SWEEP = 0.85
# The ridge follows the noise's spectrum down to this share of its mean.
_LEAST_COLOUR = np.float32(0.03)


class Effort(Enum):
    FULL = "until the taps have converged"
    BRIEF = "a few steps, from taps that are nearly right"
    INTERIM = "a few steps, as another solve will follow with more audio"


def solve(
    operator: ConvolutionOperator,
    d: Samples,
    guess: Samples,
    memory: Memory,
    sweep: Sweep | None = None,
    effort: Effort = Effort.FULL,
) -> Fit | None:
    """Fit the taps to `d`, from a guess that has no weight. None if nothing is heard.

    In one pass of a `sweep`, or after a burst, a low weight for a noisy block could gain nothing,
    so all have the same.
    """
    problem = _Problem(operator, d, memory, effort, sweep is not None)
    bins, once = memory.information.shape[2], sweep is not None and not sweep.repeats
    if not problem.heard.any():
        return None
    now = problem.residual(guess, listen=bool(guess.any()))
    noise_powers = now.powers
    even = once or len(_loud(operator.x)) < operator.taps
    if not even:
        now, noise_powers = problem.unweighted_trial(now)
    for done in range(_MOST_ROUNDS):
        weights, before = problem.weights(noise_powers, even=even), now.powers
        # Echo that is not learned yet is no noise, so it must not set the colour.
        unlearned = even and not done
        colour = np.ones(bins, np.float32) if unlearned else _colour(now.spectrum(weights), bins)
        information = operator.information(weights, 2 * bins - 2)
        ridge = problem.ridge * (colour + _LEAST_COLOUR) + loading(information, memory)
        if sweep:
            ridge = ridge.clip(problem.ridge * _CLEANEST_SWEEP * problem.power * weights.max())
        if sweep and once:
            played = diagonal(information).sum(axis=0)
            ridge += problem.against_harmonics(sweep.top, played, now.cleaned, weights)
            if effort is Effort.FULL and not memory.energies.any():
                now = problem.divided(now, ridge / weights.max())
        w = problem.descend(now, weights, information, ridge, quantile(colour, 0.5))
        now = problem.residual(w, listen=not done and (unlearned or not guess.any()))
        noise_powers = now.powers
        quieter = problem.typical(before, 0.25) / problem.typical(now.powers, 0.25)
        learned = float(weights @ before / (weights @ now.powers + TINY))
        # What was learned changes the weights, unless they are even, and the ridge's colour.
        if quieter < _UNEVEN and (learned < _UNEVEN or (even and effort is Effort.INTERIM)):
            break
    colour = _colour(now.spectrum(weights), bins) if unlearned else colour
    noise = problem.typical(now.powers, 0.5)
    return Fit(
        now.taps,
        now.y,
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
        problem.gradient,
    )


class _Problem:
    """One microphone's part of a solve."""

    def __init__(
        self,
        operator: ConvolutionOperator,
        d: Samples,
        memory: Memory,
        effort: Effort,
        sweep: bool,
    ) -> None:
        self._samples = len(d)
        self._missing = np.arange(len(d), operator.blocks * operator.block)
        d = np.append(d, np.full(len(self._missing), d[-1])).reshape(operator.blocks, -1)
        self._operator, self._d, self._memory = operator, d, memory
        self._effort, self._sweep = effort, sweep
        self._tones: list[Tone] = []
        self.gradient = memory.gradient
        """As the last descent has left it."""
        self.heard = heard_blocks(d)
        energies = energies_of(operator.x, d if self.heard.all() else d[self.heard])
        reference, microphone = (energies + memory.energies[:2] + TINY).tolist()
        # The echo of a burst may itself look like a click.
        self._declick = (
            max(operator.x.max(), -operator.x.min()) ** 2
            < _BURST * energies[0] / operator.x.size + TINY
        )
        self.squared_gain = min(microphone / reference, 1 / TINY)
        self.ridge = np.float32(operator.taps / (PRIOR_WIDTH * self.squared_gain))
        self.power = float(energies[1]) / d.size
        self._floor = _CLEANEST * self.power + TINY

    def typical(self, powers: Samples, share: float) -> float:
        return max(quantile(powers[self.heard], share), self._floor)

    def weights(self, powers: Samples, even: bool = False) -> Samples:
        """Even for steady noise, and less for a block that is louder or lies beside one that is."""
        if even:
            return self.heard / np.float32(self.typical(powers, 0.25))
        loudest = np.maximum(powers, smoothed(powers, 1)) / np.float32(_EVEN)
        if self._sweep:
            return self.heard / loudest.clip(self.typical(powers, _EVEN_SWEEP))
        usual = min(self.typical(powers, 0.5), _UNEVEN * self.typical(powers, 0.25))
        return self.heard / loudest.clip(usual)

    def residual(self, w: Samples, listen: bool = False) -> Residual:
        """With `listen`, steady tones are sought anew."""
        y = self._operator.predict(w) if w.any() else np.zeros_like(self._d)
        e, (means, powers) = np.empty_like(y), np.empty((2, len(y)), np.float32)
        subtract(self._d, y, e, means)
        level(e, quantile(means[self.heard], 0.5), self.heard, self._samples, powers)
        spectrum = None
        if listen or self._tones:
            weights = self.weights(powers)
            if listen:
                spectrum = weighted_spectrum(e, weights)
                self._tones = find_tones(e, weights, self._operator, spectrum)
            for tone in self._tones:
                tone.remove(e, weights)
            if self._tones:
                level(e, 0.0, self.heard, self._samples, powers)
        holes = (
            np.append(clear_clicks(e, powers), self._missing) if self._declick else self._missing
        )
        return Residual(w, y, e, powers, holes, None if self._tones or self._sweep else spectrum)

    def unweighted_trial(self, now: Residual) -> tuple[Residual, Samples]:
        """Tell a talker from echo that is not learned yet. Both make loud blocks.

        Only echo goes away in a fit that gives every block one weight. Returns what to go on from,
        and the powers that are noise.
        """
        cold, weights = not now.taps.any(), self.weights(now.powers, even=True)
        if not cold and weights @ now.powers < _UNEVEN * self.heard.sum():
            return now, now.powers
        information = self._operator.information(weights, 2 * self._memory.information.shape[2] - 2)
        ridge = self.ridge + loading(information, self._memory)
        trial = self.residual(self.descend(now, weights, information, ridge))
        if cold or _UNEVEN * trial.powers.sum() < now.powers.sum():
            return trial, trial.powers
        return now, np.minimum(now.powers, trial.powers)

    def divided(self, now: Residual, ridge: Samples) -> Residual:
        """After spectral division, which is exact at the band's edges, where steps are slow.

        A sweep's last moment passes for a click until it is learned, so it is put back.
        """
        operator, clicks = self._operator, np.setdiff1d(now.holes, self._missing)
        ends = (
            abs(now.taps).argmax(axis=1)
            - operator.taps
            + [loud_part(x, _LOUD).stop for x in operator.x]
        )
        moment = (AROUND_BLOCKS + 1) * operator.block
        if len(clicks := clicks[abs(clicks - ends[:, None]).min(axis=0) < moment]):
            whole = now.cleaned
            whole.flat[clicks] = self._d.flat[clicks] - self._d.mean()
            now = self.residual(operator.divide(whole, ridge))
        return self.residual(operator.divide(now.cleaned, ridge))

    def against_harmonics(
        self, top: float, information: Samples, d: Samples, weights: Samples
    ) -> Samples:
        """A ridge for above a sweep, if the microphone has more there than a linear path explains.

        The sweep has only splashed there, and its harmonics would pass for the path.
        """
        above = np.linspace(0, 1, len(information)) > top
        total = self._d.size * self.power * weights.max()
        heard = regridded(weighted_spectrum(d, weights), len(information))
        heard *= total / (heard.mean() + TINY)
        linear = PRIOR_WIDTH * self.squared_gain * information + self._d.size
        excess = smoothed(heard - _UNEVEN * linear, len(heard) // 64) > 0
        if excess[above].sum() <= len(heard) // 16:
            return np.zeros_like(information)
        ranked = np.sort(information[:: len(information) // 512 + 1]).astype(float)
        least = _SPLASH * np.float32(ranked[np.searchsorted(np.cumsum(ranked), 0.1 * ranked.sum())])
        return least * np.minimum(least / (information + np.float32(TINY)), 3) ** 3 * above

    def descend(
        self,
        now: Residual,
        block_weights: Samples,
        information: Samples,
        ridge: Samples,
        colour: float = 1.0,
    ) -> Samples:
        """From the taps that left this residual. Most frequencies have `colour` of its power."""
        w, e, powers, weights = now.taps, now.e, now.powers, Weights(block_weights, now.holes)
        operator, held = self._operator, plus_diagonal(self._memory.information, ridge)
        self.gradient = operator.correlate(e, weights) + self._memory.gradient_at(w)
        self.gradient -= toeplitz_rows(w, ridge)
        # A sweep's newest frequencies would overshoot, and take all the few steps that there are.
        if self._sweep and self._effort is Effort.INTERIM:
            information = information + operator.newest(block_weights, 2 * held.shape[2] - 2)
        error = float(weights.blocks @ powers) * operator.block
        steps, tolerance = _FULL if self._effort is Effort.FULL else _BRIEF
        share = tolerance * colour * w.size / (self.heard.sum() * operator.block)
        return w + descend(
            lambda v: operator.normal(v, weights) + toeplitz_product(v, held),
            self.gradient,
            held + information,
            steps,
            lambda gained: share * max(error - gained, 1e-3 * error),
        )


def heard_blocks(d: Samples) -> NDArray[np.bool_]:
    """A block of one value is a muted or missing microphone, and says nothing about the path."""
    return (d != d[:, :1]).any(axis=1)


def _loud(x: Samples) -> range:
    """The samples that hold all that is loud in any row of the reference."""
    return loud_part(x[0] if len(x) == 1 else abs(x).max(axis=0), _LOUD)


def _colour(spectrum: Samples, bins: int) -> Samples:
    colour = regridded(smoothed(spectrum, 4), bins)
    return colour / (colour.mean() + np.float32(TINY))
