"""An impulse response that knows its sample rate and where it lies in time."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..dsp.arrays import Samples
from ..errors import InputError

# `at` works on this many frequencies at a time, which bounds its memory at any length.
_FREQUENCIES_AT_ONCE = 512


@dataclass(frozen=True, eq=False, init=False)
class Response:
    """Taps at true gain. An array of floats is shared with the caller, not copied."""

    taps: Samples
    samplerate: int
    offset: int
    """The lag of the first tap, in samples."""

    def __init__(self, taps: ArrayLike, samplerate: int, offset: int = 0) -> None:
        object.__setattr__(self, "taps", _real_row(taps))
        object.__setattr__(self, "samplerate", _whole("samplerate", samplerate))
        object.__setattr__(self, "offset", _whole("offset", offset))
        if self.samplerate <= 0:
            raise InputError(f"samplerate must be above 0, not {samplerate}.")

    def at(self, frequencies_hz: ArrayLike) -> NDArray[np.complex128]:
        """H(f) = sum of taps[n] exp(-2πj f (offset + n) / samplerate), in the argument's shape."""
        hz = np.asarray(frequencies_hz, float)
        # With n = row * width + column the exponential factors, so N taps need only 2√N of them.
        width = math.isqrt(len(self.taps))
        rows = np.pad(self.taps.astype(float), (0, -len(self.taps) % width)).reshape(-1, width)
        row_lags = self.offset + width * np.arange(len(rows))
        exponents = -2j * np.pi / self.samplerate * hz.ravel()
        values = np.empty(hz.size, complex)
        for start in range(0, hz.size, _FREQUENCIES_AT_ONCE):
            part = slice(start, start + _FREQUENCIES_AT_ONCE)
            row_sums = rows @ np.exp(np.outer(np.arange(width), exponents[part]))
            values[part] = (row_sums * np.exp(np.outer(row_lags, exponents[part]))).sum(axis=0)
        return values.reshape(hz.shape)[()]

    def __add__(self, other: "Response") -> "Response":
        """Both paths heard together, each at its own lags."""
        if not isinstance(other, Response):
            return NotImplemented
        if other.samplerate != self.samplerate:
            raise InputError(
                f"Responses at {self.samplerate} Hz and {other.samplerate} Hz have no common "
                "time axis. Resample one first."
            )
        first = min(self.offset, other.offset)
        taps = np.zeros(max(one.offset + len(one.taps) for one in (self, other)) - first)
        for one in (self, other):
            taps[one.offset - first :][: len(one.taps)] += one.taps
        return Response(taps, self.samplerate, first)

    def __neg__(self) -> "Response":
        """The same path with its polarity inverted."""
        return Response(-self.taps, self.samplerate, self.offset)


def misalignment(estimate: Response, truth: Response) -> float:
    """The energy of the taps' error over the true path's energy, counted over every lag."""
    return _energy(estimate + -truth) / max(_energy(truth), np.finfo(float).tiny)


def _energy(response: Response) -> float:
    # BLAS is left out, as its threads would spin beside the audio.
    return float(np.einsum("i,i", response.taps, response.taps, dtype=float))


def _real_row(taps: ArrayLike) -> Samples:
    try:
        row = np.asarray(taps)
    except ValueError:
        raise InputError("taps must be one row of real numbers.") from None
    if row.dtype.kind not in "fiu" or row.ndim != 1 or not len(row):
        raise InputError(
            f"taps must be one row of real numbers, not {row.dtype} with shape {row.shape}."
        )
    return row if row.dtype.kind == "f" else row.astype(float)


def _whole(name: str, value: object) -> int:
    if not (isinstance(value, Real) and float(value).is_integer()):
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    return int(float(value))
