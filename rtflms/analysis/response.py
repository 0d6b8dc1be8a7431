"""An impulse response that knows its sample rate and where it lies in time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..dsp.arrays import Samples
from ..dsp.sinc import FULL_BAND
from ..errors import InputError
from ..settings import MAX_TAPS
from .curve import Curve
from .gate import TAPER, Gate

# `at` works on this many frequencies at a time, which bounds its memory at any length.
_FREQUENCIES_AT_ONCE = 512
# The length of the filter that takes a microphone out. It follows the curve to within 2 Hz.
_CALIBRATION_S = 1.0
# Ends that hold this share of the energy are left off, which changes nothing above -100 dB.
_NEGLIGIBLE = 1e-10
# Resampling spreads a tap over this many samples of the lower rate, to each side.
_RESAMPLER_REACH = 128
# Responses are laid on one time axis only if that takes no more samples than this.
_LONGEST_AXIS = 16 * MAX_TAPS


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

    @property
    def lags_ms(self) -> Samples:
        """The lag of each tap."""
        return (self.offset + np.arange(len(self.taps))) * (1000 / self.samplerate)

    @property
    def peak_ms(self) -> float:
        """The lag of the largest tap."""
        return 1000 * (self.offset + int(np.argmax(abs(self.taps)))) / self.samplerate

    def gated(self, start_ms: float, stop_ms: float, taper: float = TAPER) -> "Response":
        """The taps between two lags. The last share `taper` of that time fades out."""
        gate, per_ms = Gate(start_ms, stop_ms, taper), self.samplerate / 1000
        ends = np.clip(np.array([start_ms, stop_ms]) * per_ms - self.offset, 0, len(self.taps) - 1)
        near = np.arange(int(ends[0]), int(ends[1]) + 1)
        weights = gate.weights((self.offset + near) / per_ms)
        inside = near[weights > 0]
        if not len(inside):
            first, last = self.lags_ms[[0, -1]]
            raise InputError(
                f"The gate from {start_ms:g} to {stop_ms:g} ms holds no tap. "
                f"They lie from {first:.2f} to {last:.2f} ms."
            )
        return Response(
            self.taps[inside] * weights[weights > 0], self.samplerate, self.offset + inside[0]
        )

    def calibrated(self, microphone: Curve) -> "Response":
        """With a microphone's response taken out. If that has no phase, none is changed."""
        half = round(_CALIBRATION_S * self.samplerate / 2)
        inverse = 1 / microphone.at(np.fft.rfftfreq(2 * half, 1 / self.samplerate))
        kernel = np.roll(np.fft.irfft(inverse), half) * np.hanning(2 * half + 1)[:-1]
        size = 1 << (len(self.taps) + len(kernel)).bit_length()
        taps = np.fft.irfft(np.fft.rfft(self.taps.astype(float), size) * np.fft.rfft(kernel, size))
        return Response(taps, self.samplerate, self.offset - half).trimmed()

    def delayed(self, ms: float) -> "Response":
        """The same path, later by this much. A fraction of a sample is interpolated."""
        samples = round(ms * self.samplerate / 1000, 6)
        whole = math.floor(samples)
        if samples == whole:
            return Response(self.taps, self.samplerate, self.offset + whole)
        taps = np.convolve(self.taps, FULL_BAND.weights(samples - whole))
        return Response(taps, self.samplerate, self.offset + whole + 1 - FULL_BAND.reach)

    def scaled(self, gain: float) -> "Response":
        """Times a linear gain. A negative one inverts the polarity."""
        return self if gain == 1 else Response(self.taps * gain, self.samplerate, self.offset)

    def trimmed(self) -> "Response":
        """Without the silence at its ends."""
        squares = self.taps.astype(float) ** 2
        least = _NEGLIGIBLE * squares.sum()
        first, spare = (int(np.argmax(np.cumsum(s) > least)) for s in (squares, squares[::-1]))
        taps = self.taps[first : len(squares) - spare]
        return Response(taps, self.samplerate, self.offset + first)

    def over(self, lags: range) -> Samples:
        """The taps at these lags, with zeros where there are none."""
        if len(lags) > _LONGEST_AXIS:
            raise InputError(
                f"One time axis would be {len(lags) / self.samplerate:,.0f} s long; the limit is "
                f"{_LONGEST_AXIS / self.samplerate:,.0f} s. Bring the lags closer with a delay."
            )
        taps, shift = np.zeros(len(lags)), self.offset - lags.start
        first, stop = max(shift, 0), min(shift + len(self.taps), len(lags))
        if first < stop:
            taps[first:stop] = self.taps[first - shift : stop - shift]
        return taps

    def resampled(self, samplerate: int) -> "Response":
        """At another rate, with the same gain at each frequency.

        That spreads each tap both ways, so the first lag is earlier.
        """
        own = self.samplerate
        if samplerate == own:
            return self
        import soxr

        # The first lag is a whole number of samples at both rates, so no delay creeps in.
        spread = math.ceil(_RESAMPLER_REACH * max(own / samplerate, 1))
        unit = own // math.gcd(own, samplerate)
        first = (self.offset - spread) // unit * unit
        padded = self.over(range(first, self.offset + len(self.taps) + spread))
        taps = soxr.resample(padded, own, samplerate, "VHQ")
        return Response(taps * own / samplerate, samplerate, first * samplerate // own)

    def __add__(self, other: "Response") -> "Response":
        """Both paths heard together, each at its own lags."""
        if not isinstance(other, Response):
            return NotImplemented
        if other.samplerate != self.samplerate:
            raise InputError(
                f"Responses at {self.samplerate} Hz and {other.samplerate} Hz have no common "
                "time axis. Resample one first."
            )
        lags = lags_of((self, other))
        return Response(self.over(lags) + other.over(lags), self.samplerate, lags.start)

    def __neg__(self) -> "Response":
        """The same path with its polarity inverted."""
        return Response(-self.taps, self.samplerate, self.offset)


def lags_of(responses: Sequence[Response]) -> range:
    """The lags that hold all of these, which have one rate."""
    stop = max(one.offset + len(one.taps) for one in responses)
    return range(min(one.offset for one in responses), stop)


def at_one_rate(responses: Sequence[Response]) -> list[Response]:
    """Each at the highest of their rates."""
    samplerate = max(one.samplerate for one in responses)
    return [one.resampled(samplerate) for one in responses]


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
