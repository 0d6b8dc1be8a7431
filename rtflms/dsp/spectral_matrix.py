"""The power spectra and cross-spectra of some signals: a Hermitian matrix at each frequency.

It is held as (signals, signals, bins), with the real and the imaginary part of each entry added.
One is symmetric and the other antisymmetric, so nothing is lost. Such matrices add, scale and move
to another grid as power spectra do, and that of one signal is its power spectrum.
"""

from dataclasses import dataclass

import numpy as np

from .arrays import Samples, Spectra
from .compiled import kernel
from .spectrogram import stft_parts

_HALF = np.float32(0.5)


@kernel
def _add_products(cells: Spectra, out: Samples) -> None:
    for frame in range(cells.shape[1]):
        for a in range(len(cells)):
            for b in range(len(cells)):
                for k in range(cells.shape[2]):
                    u, v = cells[a, frame, k], cells[b, frame, k]
                    out[a, b, k] += u.real * (v.real + v.imag) + u.imag * (v.imag - v.real)


def cross_spectra(cells: Spectra) -> Samples:
    """The sum over frames of conj(X_a) X_b, from cells by signal, frame and bin."""
    out = np.zeros((len(cells), len(cells), cells.shape[2]), np.float32)
    _add_products(cells, out)
    return out


def welch(signals: Samples, size: int) -> Samples:
    """The same from the signals themselves, in frames of this size."""
    out = np.zeros((len(signals), len(signals), size // 2 + 1), np.float32)
    for cells in stft_parts(signals, size):
        _add_products(cells, out)
    return out


@kernel
def _multiply(matrix: Samples, spectra: Spectra, out: Spectra) -> None:
    for a in range(len(out)):
        for b in range(len(out)):
            for k in range(out.shape[1]):
                one, other = _HALF * matrix[a, b, k], _HALF * matrix[b, a, k]
                out[a, k] += complex(one + other, one - other) * spectra[b, k]


def product(matrix: Samples, spectra: Spectra) -> Spectra:
    """The matrix times a row of `spectra` for each signal."""
    out = np.zeros(spectra.shape, np.complex64)
    _multiply(matrix, spectra, out)
    return out


def quadratic(matrix: Samples, spectra: Spectra) -> Samples:
    """Xᴴ S X at each frequency."""
    return (spectra.conj() * product(matrix, spectra)).real.sum(axis=0)


def diagonal(matrix: Samples) -> Samples:
    """The power spectra, as a view."""
    return np.einsum("iik->ik", matrix)


def plus_diagonal(matrix: Samples, spectra: Samples) -> Samples:
    """With a power spectrum added for every signal, or one for each."""
    out = matrix.copy()
    diagonal(out)[:] += spectra
    return out


@dataclass(frozen=True)
class Factors:
    """A positive definite matrix S as A S Aᴴ = D, by Gaussian elimination at each frequency."""

    mixing: Spectra
    """A, which takes out of each signal all that the earlier ones predict."""
    pivots: Samples
    """The diagonal of D: the power spectra that are left."""

    @classmethod
    def of(cls, matrix: Samples) -> "Factors":
        other, mixing = matrix.swapaxes(0, 1), np.zeros(matrix.shape, np.complex64)
        rows = (matrix + other) * _HALF + (matrix - other) * np.complex64(0.5j)
        np.einsum("iik->ik", mixing)[:] = 1
        for i in range(len(rows) - 1):
            shares = rows[i + 1 :, i, None] / rows[i, i].real
            rows[i + 1 :, i + 1 :] -= shares * rows[i, i + 1 :]
            mixing[i + 1 :, : i + 1] -= shares * mixing[i, : i + 1]
        return cls(mixing, diagonal(rows.real).copy())

    def mixed(self, spectra: Spectra) -> Spectra:
        """A times the spectra."""
        out = spectra.copy()
        for i in range(len(out) - 1):
            out[i + 1 :] += self.mixing[i + 1 :, i] * spectra[i]
        return out

    def mixed_back(self, spectra: Spectra) -> Spectra:
        """Aᴴ times the spectra."""
        out = spectra.copy()
        for i in range(1, len(out)):
            out[:i] += self.mixing[i, :i].conj() * spectra[i]
        return out

    def inverse_column(self, index: int) -> Spectra:
        """One column of the inverse of S."""
        return self.mixed_back(self.mixing[:, index] * (1 / self.pivots))
