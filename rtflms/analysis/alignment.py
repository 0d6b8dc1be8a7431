"""The delay and the polarity at which two loudspeakers add up best."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from .combining import require_phase
from .curve import Curve
from .response import Response, at_one_rate
from .spectrum import LOWEST_HZ, grid_of

# Newton's method starts within half a sample of the peak, and doubles its digits at each step.
_NEWTON_STEPS = 4
# A curve is made into this many seconds of taps, half of them before its delay.
_CURVE_S = 2


@dataclass(frozen=True)
class Move:
    """What to do to one loudspeaker."""

    delay_ms: float
    """Negative if it is too late: the other one then needs that much delay."""
    polarity: int
    """1 to leave it as it is, and -1 to invert it."""
    crossover_hz: float
    """The middle of the band that the two share."""


def align(main: Response | Curve, other: Response | Curve) -> Move:
    """The move of `other` that gives the sum most power, with each octave counting the same.

    That is the peak of their cross-correlation under a pink weighting. Only the band in which both
    play has a say, so no crossover frequency is needed.
    """
    require_phase((main, other), "be aligned")
    fixed, moved = at_one_rate([_as_response(main), _as_response(other)])
    rate, size = fixed.samplerate, 1 << (len(fixed.taps) + len(moved.taps)).bit_length()
    size = max(size, 1 << (rate // 2).bit_length())  # so that even a few taps have bins in the bass
    hz = np.fft.rfftfreq(size, 1 / rate)
    first, second = (np.fft.rfft(one.taps.astype(float), size) for one in (fixed, moved))
    cross = first * second.conj() * (hz >= LOWEST_HZ) / np.maximum(hz, LOWEST_HZ)
    if not cross.any():
        raise InputError("These two cannot be aligned: there is no frequency at which both play.")
    correlation = np.fft.irfft(cross)
    peak = int(np.argmax(abs(correlation)))
    polarity = 1 if correlation[peak] > 0 else -1
    whole = peak if peak < size - len(moved.taps) else peak - size
    lag, omega = float(whole), 2 * np.pi * hz / rate
    for _ in range(_NEWTON_STEPS):
        turned = cross * np.exp(1j * omega * lag)
        lag -= float((omega * turned.imag).sum() / (omega**2 * turned.real).sum())
        lag = min(max(lag, whole - 1), whole + 1)
    middle = np.average(np.log(np.maximum(hz, LOWEST_HZ)), weights=abs(cross))
    return Move(1000 * (lag + fixed.offset - moved.offset) / rate, polarity, float(np.exp(middle)))


def _as_response(path: Response | Curve) -> Response:
    if isinstance(path, Response):
        return path
    lowest, top = grid_of(path)[[0, -1]]
    rate = 1 << int(2 * top).bit_length()
    hz = np.fft.rfftfreq(_CURVE_S * rate, 1 / rate)
    taps = np.fft.irfft(path.delayed(-path.delay_ms).at(hz) * (lowest <= hz) * (hz <= top))
    return Response(np.fft.fftshift(taps), rate, -len(taps) // 2).delayed(path.delay_ms)
