"""The block filter's convolutions and correlations, for L inputs and P partitions of B taps.

Python calls the public ones in turn. One kernel that called them all took four times as long to
compile, since numba optimises a callee again inside every caller. Arrays are copied by loops,
which compile far faster than slices do.

    w          (L, P B)
    responses  (L P, B + 1): the spectra of the partitions, input by input
    frames     (X + L, 2 B): see `block_output`
    past       (L, P + 2, B + 1): the spectra of the frames of x, from the one under way back
    signals    (L P, 2 B): scratch, as are `spectra`, shaped as `responses`, and `pair`, two rows
"""

import numpy as np
from numpy.typing import NDArray
from rocket_fft import c2r, r2c

from ...dsp.compiled import kernel
from ..checks import Floats
from .block_output import OUTPUT, D, X

Spectra = NDArray[np.complex128]


@kernel
def ready_output(
    w: Floats, responses: Spectra, frames: Floats, past: Spectra, signals: Floats, spectra: Spectra
) -> None:
    """Work out `responses`, and what the earlier blocks add to the output of the one under way."""
    inputs, bins = len(w), spectra.shape[1]
    _partition(w, w.shape[1] // (bins - 1), signals, responses)
    _partition(frames[X:], np.intp(1), signals, spectra)
    for n in range(inputs):
        for k in range(bins):
            past[n, 0, k] = spectra[n, k]
    _convolve(past, np.intp(0), responses, spectra[0])
    _transform(frames[OUTPUT : OUTPUT + 1], spectra[:1], np.False_)


@kernel
def take_block(
    frames: Floats, window: Floats, past: Spectra, powers: Floats, signals: Floats, pair: Spectra
) -> None:
    """Add the frame of x that has just ended to `past`, and its windowed power to `powers`."""
    for n in range(len(past)):
        for i in range(len(window)):
            signals[0, i], signals[1, i] = frames[X + n, i], frames[X + n, i] * window[i]
        _transform(signals[:2], pair, np.True_)
        for j in range(powers.shape[1] - 1, 0, -1):
            for k in range(pair.shape[1]):
                past[n, j + 1, k], powers[n, j, k] = past[n, j, k], powers[n, j - 1, k]
        for k in range(pair.shape[1]):
            past[n, 1, k], powers[n, 0, k] = pair[0, k], pair[1, k].real ** 2 + pair[1, k].imag ** 2


@kernel
def weigh_error(
    responses: Spectra,
    frames: Floats,
    window: Floats,
    past: Spectra,
    signals: Floats,
    pair: Spectra,
) -> float:
    """The energy of H e over the last two blocks. Its spectrum is left first in `pair`."""
    _output(responses, past, signals, pair)
    energy = 0.0
    for i in range(len(window)):
        error = signals[0, i] = window[i] * (frames[D, i] - signals[0, i])
        energy += error * error
    _transform(signals[:1], pair[:1], np.True_)
    return energy


@kernel
def gradient(
    change: Floats,
    taps: int,
    steps: Floats,
    window: Floats,
    past: Spectra,
    signals: Floats,
    spectra: Spectra,
    pair: Spectra,
) -> float:
    """Set `change` to Xᵀ H G of the first spectrum in `pair`. Return the energy of H X `change`."""
    size, count = len(steps) - 1, len(spectra) // len(past)
    for k in range(size + 1):
        pair[0, k] *= steps[k]
    _transform(signals[:1], pair[:1], np.False_)
    for i in range(size):  # each of the two blocks goes after a block of zeros
        older, newer = window[i] * signals[0, i], window[size + i] * signals[0, size + i]
        signals[0, i], signals[0, size + i] = 0.0, older
        signals[1, i], signals[1, size + i] = 0.0, newer
    _transform(signals[:2], pair, np.True_)
    for j in range(len(spectra)):
        x = past[j // count, 1 + j % count :]
        for k in range(size + 1):
            spectra[j, k] = x[1, k].conjugate() * pair[0, k] + x[0, k].conjugate() * pair[1, k]
    _join(spectra, taps, signals, change)
    _partition(change, count, signals, spectra)
    _output(spectra, past, signals, pair)
    energy = 0.0
    for i in range(len(window)):
        energy += (window[i] * signals[0, i]) ** 2
    return energy


@kernel
def weaken(change: Floats, taps: int, gains: Floats, signals: Floats, spectra: Spectra) -> None:
    """Filter each partition of one row of taps, in place."""
    count = change.shape[1] // (len(gains) - 1)
    _partition(change, count, signals, spectra)
    for j in range(count):
        for k in range(len(gains)):
            spectra[j, k] *= gains[k]
    _join(spectra[:count], taps, signals, change)


@kernel
def _transform(signals: Floats, spectra: Spectra, forward: bool) -> None:
    axes = np.empty(1, np.uint64)
    axes[0] = 1
    if forward:
        r2c(signals, spectra, axes, True, 1.0, 1)
    else:
        c2r(spectra, signals, axes, False, 1 / signals.shape[1], 1)


@kernel
def _partition(rows: Floats, count: int, signals: Floats, spectra: Spectra) -> None:
    """The spectra of the first `count` blocks of each row, each followed by a block of zeros."""
    size, total = spectra.shape[1] - 1, len(rows) * count
    for j in range(total):
        block, first, second = rows[j // count, j % count * size :], signals[j], signals[j, size:]
        for i in range(size):
            first[i], second[i] = block[i], 0.0
    _transform(signals[:total], spectra[:total], np.True_)


@kernel
def _join(spectra: Spectra, taps: int, signals: Floats, rows: Floats) -> None:
    """The taps of these partitions, without what wraps around or lies past the last tap."""
    size, count = spectra.shape[1] - 1, len(spectra) // len(rows)
    _transform(signals[: len(spectra)], spectra, np.False_)
    for j in range(len(spectra)):
        start = j % count * size
        block = rows[j // count, start:]
        for i in range(size):
            block[i] = signals[j, i] if start + i < taps else 0.0


@kernel
def _convolve(past: Spectra, age: int, responses: Spectra, total: Spectra) -> None:
    """The output's spectrum, for the frame that lies `age` blocks back."""
    count = len(responses) // len(past)
    for j in range(len(responses)):
        x, w = past[j // count, age + j % count], responses[j]
        for k in range(len(total)):
            total[k] = x[k] * w[k] + (total[k] if j else 0)


@kernel
def _output(responses: Spectra, past: Spectra, signals: Floats, pair: Spectra) -> None:
    """Put first in `signals` what these partitions make of the last two blocks."""
    size = pair.shape[1] - 1
    for block in range(2):
        _convolve(past, 2 - block, responses, pair[block])
    _transform(signals[:2], pair, np.False_)
    for i in range(size):
        signals[0, i] = signals[0, size + i]
        signals[0, size + i] = signals[1, size + i]
