"""What LMS theory predicts: independence theory, for a Gaussian input.

Along each eigenvector of the input's correlation, with the eigenvalue λ, the taps' mean squared
error k follows k <- (1 - 2 μ λ + 2 μ² λ²) k + μ² λ J, where J = σ² + Σ λ k is the MSE. NLMS has
μ / Σ λ for μ, and no term in μ² λ².
"""

from dataclasses import dataclass

import numpy as np

from ..algorithms import FLMS, L0_FLMS, LMS, NLMS, PLMS
from ..dsp.compiled import kernel
from ..filters.checks import Floats
from .contenders import Contender
from .panel import Panel

# Beyond this length the eigenvectors are taken to be sinusoids, since finding them costs its cube.
_EXACT_TAPS = 512
_GRADIENT = {one.name for one in (LMS, NLMS, PLMS, FLMS, L0_FLMS)}


@dataclass(frozen=True)
class Prediction:
    """The learning curves of plain LMS or NLMS, at every iteration."""

    mse: Floats
    misalignment: Floats


def steady_mse(panel: Panel, contender: Contender) -> float | None:
    """Where plain LMS, or NLMS for a normalised filter, settles with this contender's step.

    There is no figure where it predicts divergence, or where the filter cannot hold the system.
    """
    settings = contender.settings
    if settings.algorithm not in _GRADIENT or not contender.noise_variance:
        return None
    if panel.systems[-1][contender.taps :].any():
        return None
    if settings.mu is None or settings.algorithm == NLMS.name:
        load = (settings.mu or settings.step) / 2
    else:
        steps = settings.mu * _spectrum(panel.correlation(contender))
        load = float(np.sum(steps / (2 - 2 * steps))) if steps.max() < 1 else 1
    return contender.noise_variance / (1 - load) if load < 1 else None


def predict(panel: Panel, contender: Contender) -> Prediction | None:
    """The curves of LMS or NLMS with this step, for those and for the exact F-LMS."""
    settings, taps = contender.settings, contender.taps
    if settings.algorithm == PLMS.name or settings.mu is None:
        return None
    if steady_mse(panel, contender) is None or panel.systems[0][taps:].any():
        return None
    systems = np.array([np.pad(system[:taps], (0, taps))[:taps] for system in panel.systems])
    correlation, lags = panel.correlation(contender), np.arange(taps)
    if taps <= _EXACT_TAPS:
        values, vectors = np.linalg.eigh(correlation[abs(lags[:, None] - lags)])
        modes = systems @ vectors
    else:
        values, modes = _spectrum(correlation), np.fft.fft(systems, norm="ortho")
    normalised = settings.algorithm == NLMS.name
    mu = settings.mu / (values.sum() if normalised else 1)
    steps = mu * values
    kept = 1 - 2 * steps + (0 if normalised else 2 * steps**2)
    pushed = steps * mu
    curves = np.zeros((2, panel.definition.iterations + 1))
    mean, squared, before = 0 * modes[0], np.zeros(taps), 0 * modes[0]
    for stage, mode, system in zip(panel.stages, modes, systems, strict=True):
        # A change moves the mean of the taps' error, and leaves its variance.
        squared += abs(mean + mode - before) ** 2 - abs(mean) ** 2
        mean, before = (mean + mode - before) * (1 - steps) ** (stage.stop - stage.start), mode
        mse, error = curves[0, stage], curves[1, stage.start + 1 : stage.stop + 1]
        _recurse(squared, values, kept, pushed, contender.noise_variance, mse, error)
        error /= np.square(system).sum() or 1
    curves[1, 0] = systems[0].any()
    return Prediction(curves[0, :-1], curves[1])


@kernel
def _recurse(
    k: Floats,
    values: Floats,
    kept: Floats,
    pushed: Floats,
    noise: float,
    mse: Floats,
    error: Floats,
) -> None:
    for n in range(len(mse)):
        power, total = noise, 0.0
        for i in range(len(k)):
            power += values[i] * k[i]
        for i in range(len(k)):
            k[i] = kept[i] * k[i] + pushed[i] * power
            total += k[i]
        mse[n], error[n] = power, total


def _spectrum(correlation: Floats) -> Floats:
    """The eigenvalues of the circulant nearest to the correlation matrix."""
    weighted = correlation * (1 - np.arange(len(correlation)) / len(correlation))
    return 2 * np.fft.fft(weighted).real - correlation[0]
