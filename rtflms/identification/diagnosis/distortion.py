"""Distortion, told from noise by its coherence with powers of the signal.

What a linear path leaves is compared, band by band, with the square and the cube of the reference
sent through the path, as from a loudspeaker, and with those of the echo, as from a microphone.
"""

import numpy as np
from numpy.typing import NDArray

from ...dsp.arrays import Samples, Spectra
from ...dsp.signals import TINY, filtered, hann_window, power
from ...dsp.spectrogram import band_grid, stft
from ...dsp.statistics import energy, mean

LEAST_SHARE = 1e-4
"""Distortion with less of the echo's power, 1% of its amplitude, is not worth a finding."""

# The linear echo is taken out of each power anew over this many frames, since a cube holds much
# of it, and a path that moves or a gain that changes would then pass for distortion.
_GROUP_FRAMES = 8
# A band counts at this squared standard score. Cells overlap, so chance reaches about 20.
_SIGNIFICANT = 40.0
# A sweep gives each band too few cells for that, so bands are also pooled with this many to either
# side. Each then brings no more than the first squared score, and itself needs the second.
_POOLS, _MOST_POOLED, _LEAST_POOLED = (3, 12), 16.0, 2.0
# Hum in both signals can match in a band or two.
_LEAST_BANDS = 3


def distortion_share(
    x: Samples, d: Samples, taps: Samples, frame: int, repeats: float, least: float = LEAST_SHARE
) -> float:
    """The power that the two orders explain, over the echo's. Higher orders would add to it.

    The reference `x` begins earlier than the microphone `d`, by one sample less than the taps.
    It holds its period `repeats` times, and a coincidence would come as often.
    A share under `least` is not looked for.
    """
    y = filtered(x, taps)
    e, scale = d - y, np.float32(np.sqrt(energy(y) / len(y)) + TINY)
    e -= np.float32(mean(e))
    if energy(e) <= least * energy(y) or not y.any():
        return 0.0
    # Powers of signals at any other scale could overflow.
    x, y, e = x / abs(x).max(), y / scale, e / scale
    taps = taps / abs(taps).max()
    echo, residual = _groups(y, frame), _groups(e, frame)
    squares = x * x, y * y
    models = (
        [filtered(squares[0] - np.float32(mean(squares[0])), taps), filtered(squares[0] * x, taps)],
        [squares[1] - np.float32(mean(squares[1])), squares[1] * y],
    )
    before, after = (
        sum(_explained(residual, _groups(term, frame), echo, repeats) for term in model)
        for model in models
    )
    explained = np.maximum(before, after)
    if np.count_nonzero(explained) < _LEAST_BANDS:
        return 0.0
    return float(explained.sum() / power(echo).sum())


def _groups(signal: Samples, frame: int) -> Spectra:
    """The spectrogram, by group, frame and bin."""
    cells = stft(signal, frame, hann_window)
    cells = np.pad(cells, ((0, -len(cells) % _GROUP_FRAMES), (0, 0)))
    return cells.reshape(-1, _GROUP_FRAMES, cells.shape[1])


def _explained(residual: Spectra, term: Spectra, echo: Spectra, repeats: float) -> Samples:
    """For each band, the residual's energy that is coherent with a term beyond doubt."""
    bands = band_grid(2 * (echo.shape[2] - 1))

    def sums(cells: np.ndarray) -> np.ndarray:
        return np.add.reduceat(cells.sum(axis=1), bands.starts, axis=1)

    linear = sums(term * echo.conj()) / (sums(power(echo)) + np.float32(1e-12))
    term = term - bands.spread(linear)[:, None] * echo
    levels = power(term)
    match = sums(residual * term.conj()).sum(axis=0, dtype=complex)
    # Taken cell by cell, the spread of chance holds for talkers and clicks too.
    chance = sums(levels.astype(float) * power(residual)).sum(axis=0)
    total = sums(levels).sum(axis=0, dtype=float) + TINY
    scores = match / np.sqrt(repeats * chance + TINY)
    return np.where(_significant(scores), abs(match) ** 2 / total, 0)


def _significant(scores: NDArray[np.complex128]) -> NDArray[np.bool_]:
    """The bands whose standard score is high, or agrees in phase with those around it."""
    squares = abs(scores) ** 2
    capped = scores / np.sqrt(np.maximum(squares / _MOST_POOLED, 1))
    significant = squares > _SIGNIFICANT
    for reach in _POOLS:
        pool = abs(np.subtract.outer(*2 * [np.arange(len(scores))])) <= reach
        pooled = abs((pool * capped).sum(axis=1)) ** 2 / pool.sum(axis=1)
        significant |= (pooled > _SIGNIFICANT) & (squares > _LEAST_POOLED)
    return significant
