"""Real Fourier transforms in single precision, by rocket-fft.

Its real transform uses the processor's vectors only across rows, four or eight at a time. Its
complex one uses them within a row, up to some length. So a row that is long or left over is
transformed as half as many complex numbers, and the longest as a matrix, in the four-step way.
That is twice as fast.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from rocket_fft import c2c, c2r, r2c
from scipy.fft import next_fast_len

from .arrays import Samples, Spectra
from .compiled import inner, kernel

# Rows gain from being taken together up to the first length, and from being taken as complex
# numbers from the second. From the third they are folded into this many columns.
_MOST_BATCHED, _LEAST_PAIRED, _LEAST_FOLDED, _FOLD = 16384, 1024, 90_000, 64
# Turns are the product of a coarse one and one of this many fine ones.
_FINE = 128


@inner
def _fill_turns(angle: float, turns: NDArray[np.floating]) -> complex:
    """The cosines and sines of 0, 1, 2... times the angle. Gives the turn that would come next."""
    step, turn = complex(np.cos(angle), np.sin(angle)), 1 + 0j
    for k in range(turns.shape[1]):
        turns[0, k], turns[1, k], turn = turn.real, turn.imag, turn * step
    return turn


@inner
def _untangle(z: Spectra, out: Spectra, half: int, sign: int) -> None:
    """With -1, from the spectrum of a signal's pairs to its own, but for the ends. With 1, back."""
    fine = np.empty((2, _FINE), np.float32)
    step = _fill_turns(sign * np.pi / half, fine)
    coarse, one_half = 0.5j * sign * complex(fine[0, 1], fine[1, 1]), np.float32(0.5)
    for first in range(1, half, _FINE):
        coarse_re, coarse_im, coarse = (
            np.float32(coarse.real),
            np.float32(coarse.imag),
            coarse * step,
        )
        for n in range(min(_FINE, half - first)):
            a, b = z[np.uint64(first + n)], z[np.uint64(half - first - n)]
            re = coarse_re * fine[0, n] - coarse_im * fine[1, n]
            im = coarse_re * fine[1, n] + coarse_im * fine[0, n]
            odd_re, odd_im = a.real - b.real, a.imag + b.imag
            out[np.uint64(first + n)] = complex(
                one_half * (a.real + b.real) + odd_re * re - odd_im * im,
                one_half * (a.imag - b.imag) + odd_re * im + odd_im * re,
            )


@inner
def _complex(z: Spectra, spare: Spectra, out: Spectra, axes: NDArray[np.uint64], sign: int) -> None:
    """The transform of one row, or with a sign of 1 its inverse. `spare` may be `z`."""
    size, one = len(z), np.float32(1)
    scale = one if sign < 0 else np.float32(1 / size)
    if 2 * size < _LEAST_FOLDED or size % _FOLD:
        c2c(z.reshape(1, size), out.reshape(1, size), axes[1:], sign < 0, scale, 1)
        return
    matrix = spare.reshape(-1, _FOLD)
    c2c(z.reshape(-1, _FOLD), matrix, axes[:1], sign < 0, scale, 1)
    steps, turns = np.empty((2, _FOLD)), np.empty((2, _FOLD))
    _fill_turns(2 * sign * np.pi / size, steps)
    _fill_turns(0.0, turns)
    for row in range(len(matrix)):
        for k in range(matrix.shape[1]):
            re, im = turns[0, k], turns[1, k]
            matrix[row, k] *= complex(np.float32(re), np.float32(im))
            turns[0, k] = re * steps[0, k] - im * steps[1, k]
            turns[1, k] = re * steps[1, k] + im * steps[0, k]
    c2c(matrix, out.reshape(_FOLD, -1).T, axes[1:], sign < 0, one, 1)


@kernel
def _transform(samples: Samples, bins: Spectra, size: int, sign: int) -> None:
    rows, half, axes = len(samples) // size, size // 2, np.arange(2).view(np.uint64)
    signals, spectra = samples.reshape(rows, size), bins.reshape(rows, half + 1)
    batched = rows if size < _LEAST_PAIRED else (rows - rows % 4) * (size <= _MOST_BATCHED)
    if batched and sign < 0:
        r2c(signals[:batched], spectra[:batched], axes[1:], True, np.float32(1), 1)
    elif batched:
        c2r(spectra[:batched], signals[:batched], axes[1:], False, np.float32(1 / size), 1)
    z = np.empty(half * (batched < rows), np.complex64)
    for row in range(batched, rows):
        pairs, spectrum = signals[row].view(np.complex64), spectra[row]
        if sign < 0:
            _complex(pairs, spectrum[:half], z, axes, sign)
            _untangle(z, spectrum, half, sign)
            spectrum[0], spectrum[half] = z[0].real + z[0].imag, z[0].real - z[0].imag
        else:
            _untangle(spectrum, z, half, sign)
            first, last = spectrum[0].real / 2, spectrum[half].real / 2
            z[0] = complex(first + last, first - last)
            _complex(z, z, pairs, axes, sign)


def rfft(signals: Samples, size: int | None = None) -> Spectra:
    """The spectrum of a signal or of each row, padded with zeros to an even `size`."""
    rows, length = signals.shape[:-1], signals.shape[-1]
    size = size or length
    if size != length:
        padded = np.zeros((*rows, size), np.float32)
        padded[..., :length] = signals
    else:
        padded = np.ascontiguousarray(signals, np.float32)
    out = np.empty((*rows, size // 2 + 1), np.complex64)
    _transform(padded.ravel(), out.ravel(), size, -1)
    return out


def irfft(spectra: Spectra | Samples, out: Samples | None = None) -> Samples:
    """The signal of a spectrum or of each row."""
    bins = spectra.shape[-1]
    if out is None:
        out = np.empty((*spectra.shape[:-1], 2 * bins - 2), np.float32)
    whole = np.ascontiguousarray(spectra, np.complex64)
    _transform(out.ravel(), whole.ravel(), 2 * bins - 2, 1)
    return out


@lru_cache(maxsize=256)
def fast_size(least: int) -> int:
    """A size that transforms quickly."""
    return 2 * _FOLD * int(next_fast_len(-(-least // (2 * _FOLD)), real=True))
