"""A block that was lost or gained during one pass of a sweep.

It breaks the tone, which clicks, and all the frequencies after it arrive at another lag than those
before. That alone would be ordinary, since a loudspeaker's drivers can lie apart.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import fft

from ...dsp.arrays import Samples
from ...dsp.signals import TINY, hann_window, power, smoothed, stretch
from ...dsp.spectrogram import spectrogram
from ...dsp.transform import fast_size, rfft

# A click has this many times the power of the frames around it: six sigma. The loudest few count.
_CLICK, _MOST_CLICKS = 36.0, 4
# A break in a tone has this many times the power just ahead of it that it has far to either side.
# It is judged over this many periods.
_BREAK, _BREAK_PERIODS = 3.0, 16
# Far is this many octaves.
_FAR = 1.5
# The arrivals are timed in this many octaves on each side of the click's frequency.
_OCTAVES = 2.5
# A band has arrived once its envelope reaches this share of its peak.
_ARRIVED = 0.4
# A path's own delay changes by less than this over the narrower side's RMS bandwidth. With both
# sides whole, that is two periods.
_LEAST_STEP = 0.38
# The size of a slip is good to about this phase at its frequency, in radians.
_PHASE_ERROR = 3.0
# A decay is averaged over this many bins to either side.
_LEAKED_BINS = 2


class _Arrival(NamedTuple):
    sample: int
    bandwidth: float
    """In cycles a sample. It is small where the sweep ends, and 0 with no path."""


def find_sweep_slip(
    x: Samples, e: Samples, taps: Samples, frame: int, rising: bool
) -> tuple[int, int] | None:
    """Its place in the residual `e` and its size, in samples. `x` is the sweep as it arrives."""
    spectrum = rfft(taps, fast_size(2 * len(taps) + 4 * frame))
    for at in clicks(e, frame):
        if (cycles := _frequency(x, at, frame)) and _is_break(e, at, cycles, rising):
            low, high = (_arrival(spectrum, cycles, side) for side in (-1, 1))
            step = high.sample - low.sample
            if abs(step) * min(low.bandwidth, high.bandwidth) > _LEAST_STEP:
                return at, step if rising else -step
    return None


def size_error(x: Samples, at: int, frame: int, rising: bool) -> Samples:
    """By bin, the squared relative error from sizing a slip at this sample by its break alone."""
    ratios = np.linspace(0, 0.5, frame // 2 + 1, dtype=np.float32) / (_frequency(x, at, frame) or 1)
    return np.minimum((_PHASE_ERROR * ratios) ** 2, 2) * ((ratios < 1) == rising)


def ringing_error(x: Samples, taps: Samples, at: int, samples: float, frame: int) -> Samples:
    """By bin, the same from the echo that rang across it, which may or may not have slipped too.

    `taps` begin at the strongest arrival.
    """
    played, rings = (spectrogram(v, frame) for v in (x, taps))
    to_come = np.cumsum(smoothed(rings, _LEAKED_BINS)[::-1], axis=0)[::-1]
    before = played[: max(2 * at // frame + 3, 0)][::-1]
    # The two frames after the slip, and the two before it, hold the break itself.
    to_come = np.concatenate([to_come[[0] * 3], to_come])[: len(before)] / (to_come[0] + TINY)
    share = (before[: len(to_come)] * to_come).sum(axis=0) / (played.sum(axis=0) + TINY)
    return share * np.minimum(np.linspace(0, np.pi * samples, len(share)) ** 2, 4)


def clicks(e: Samples, frame: int) -> Iterator[int]:
    """The samples at which a residual steps, loudest first."""
    steps = np.diff(e) ** 2
    steps *= steps > _CLICK * smoothed(steps, frame)
    for _ in range(_MOST_CLICKS):
        if steps[at := int(np.argmax(steps))]:
            steps[max(at - frame, 0) : at + frame] = 0
            yield at


def _frequency(x: Samples, at: int, frame: int) -> float:
    """The sweep's at this sample, in cycles a sample, or 0 if it is not playing."""
    near = stretch(x, at - frame // 2, at + frame // 2)
    if abs(near).max() < 0.1 * abs(x).max():
        return 0.0
    return int(np.argmax(power(rfft(near * hann_window(frame), 4 * frame)))) / (4 * frame)


def _is_break(e: Samples, at: int, cycles: float, rising: bool) -> bool:
    """Whether a click gathers around the sweep's frequency, as no sound in the room would."""
    half = round(_BREAK_PERIODS / 2 / cycles)
    spectrum = power(rfft(stretch(e, at - half, at + half) * hann_window(2 * half)))
    octaves = np.log2(np.arange(1, half + 1) / _BREAK_PERIODS) * (1 if rising else -1)
    near, *far = (
        spectrum[1:][part].sum() / max(part.sum(), 1)
        for part in (abs(octaves - 0.25) < 0.15, octaves < -_FAR, octaves > _FAR)
    )
    return bool(near > _BREAK * max(far))


def _arrival(spectrum: np.ndarray, cycles: float, side: int) -> _Arrival:
    """The first peak of the envelope of the band on one side of a frequency."""
    size = 2 * len(spectrum) - 2
    octaves = side * np.log2((np.arange(len(spectrum)) + TINY) / (size * cycles))
    band = spectrum * np.sqrt(np.sin(np.pi * octaves.clip(0, _OCTAVES) / _OCTAVES).clip(0))
    if power(band).max() < 1e-3 * power(spectrum).max():
        return _Arrival(0, 0.0)
    envelope = fft.fftshift(abs(fft.ifft(band, size)))
    first = int(np.argmax(envelope > _ARRIVED * envelope.max()))
    peak = first + int(np.argmax(np.diff(envelope[first:], append=0) < 0))
    return _Arrival(peak, float(np.cov(np.arange(len(band)), aweights=power(band))) ** 0.5 / size)
