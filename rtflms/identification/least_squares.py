"""Weighted least squares on a stream, solved by conjugate gradients.

The newest stretch of audio enters exactly. All that came before it is a `Memory`: the taps that
it gave, and how much it told about each frequency. Weights are one over the noise power, so sums
of weighted squares are on the scale of a chi-squared, whatever the signals' level.
"""

from dataclasses import replace

import numpy as np

from ..dsp.signals import TINY
from ..dsp.transform import Spectra, irfft, rfft
from .fit import Fit, Memory
from .result import Samples
from .segments import Segments

# Iterations end when what is left to gain is this share of the estimate's own error.
_TOLERANCE = 0.1
_MOST_ITERATIONS = 25
# The weights are set afresh when a solve has brought the error below this share of what it was.
_REWEIGH_BELOW = 0.4
_MOST_ROUNDS = 3
# A residual whose mean power is this many times that of its quiet blocks is not steady noise.
_LOUD = 4.0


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
    audio = Segments(x, d, len(w), samplerate)
    if not audio.samples:
        return None
    if isinstance(past, Memory):
        past = replace(past, energies=past.energies + audio.energies)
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


def _hope(audio: Segments, past: Memory, quiet: float) -> tuple[Samples, Samples, Samples, Samples]:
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
    return np.maximum(spectrum, np.abs(rfft(lags).real))


def _descend(
    audio: Segments, past: Memory, w: Samples, pull: Spectra, fresh: Samples, error: float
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
