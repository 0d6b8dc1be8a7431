"""One hop after another: predict with every filter, blend, and adapt the trackers.

The trackers are partitioned-block frequency-domain Kalman filters with a diagonal covariance.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rocket_fft import c2r, r2c

from ...dsp.arrays import Samples, Spectra
from ...dsp.columnwise import WIDTH
from ...dsp.compiled import inner, kernel
from .kalman_steps import (
    FILTERS,
    MICROPHONE_ROW,
    TRACKERS,
    blend,
    join,
    predict_all,
    predict_steady,
    split,
    update,
    weigh_errors,
)

BAND_BINS = WIDTH
ROWS = FILTERS + 1
"""Every transform takes this many, which fill the processor's vectors. So a hop gets the same bits
whichever others come with it."""

# The entries of `totals`. ERROR has one for each filter.
REFERENCE, MICROPHONE, PREDICTED, OUTPUT, ERROR = range(5)
TOTALS = ERROR + FILTERS

# The entries of `rates` that follow each tracker's wander.
NOISE_RATE, BLEND_RATE, DC_RATE, GUARD_RATE, BLEND_THRESHOLD = range(TRACKERS, TRACKERS + 5)

# This share of the two predictions' difference joins the error, so that no hop weighs without end.
_EVEN = np.float32(0.05)
# A prediction does harm once it should have had under half its gain. Noise needs some room.
_HARMFUL = np.float32(0.4)
_ZERO, _ONE, _TINY = np.float32(0), np.float32(1), np.float32(1e-30)


class State(NamedTuple):
    """The arrays that last from call to call. See `kalman_steps` for their rows.

    P is all L loudspeakers' partitions, and B is the bins with their padding.
    """

    x: Samples  # (P, 2, B): for each loudspeaker, a ring of input spectra
    w: Samples  # (P, 2 FILTERS + TRACKERS, B)
    floor: Samples  # (P,): how far a weight can wander even where it is zero
    noise: Samples  # (TRACKERS, B)
    blend: Samples  # (4, FILTERS, bands): each stage's share, and its three running sums
    guard: Samples  # (1,): the gain that the prediction should lately have had
    dc: NDArray[np.float64]  # the microphone's offset, and how sure that is
    hops: NDArray[np.int64]  # how many have been done, and one path's taps and partitions
    totals: NDArray[np.float64]  # the hops' mean powers, summed
    rates: Samples  # how fast each running mean forgets, per hop
    sums: Samples  # (2, 3 FILTERS, B), scratch
    spectra: Spectra  # (1 + L, ROWS, B), scratch, and the input spectra of the next hops
    signals: Samples  # (ROWS, 2 * hop), scratch
    axes: NDArray[np.uint64]


@inner
def _transform(signals: Samples, spectra: Spectra, axes: NDArray[np.uint64], forward: bool) -> None:
    bins = spectra[:, : signals.shape[1] // 2 + 1]
    if forward:
        r2c(signals, bins, axes, True, _ONE, 1)
    else:
        c2r(bins, signals, axes, False, np.float32(1 / signals.shape[1]), 1)


@inner
def _clear(values: Samples, start: int, stop: int) -> None:
    for n in range(np.uint64(start), np.uint64(stop)):
        values[n] = 0


@inner
def _predict(s: State, ahead: int, resting: bool) -> None:
    """Take the input spectra of the hop that is so far `ahead`, and leave `sums`."""
    s.hops[0] += 1
    bins, depth, sums = s.signals.shape[1] // 2 + 1, s.hops[2], s.sums[0]
    for row in range(2 if resting else len(sums)):
        _clear(sums[row], 0, sums.shape[1])
    for row in range(len(s.spectra) - 1):
        first, slot = row * depth, s.hops[0] % depth
        split(bins, (s.spectra[1 + row, ahead:], s.x[first + slot]))
        for j in range(first, first + depth):
            if resting:
                predict_steady(bins, (s.x[first + slot], s.w[j], sums))
            else:
                predict_all(bins, (s.x[first + slot], s.w[j], sums))
            slot = (slot or depth) - 1


@inner
def _adapt(s: State) -> None:
    bins, depth, gains = s.signals.shape[1] // 2 + 1, s.hops[2], s.sums[1]
    weigh_errors(bins, (s.spectra[0], s.sums[0], s.noise, gains, s.rates[NOISE_RATE]))
    for first in range(0, len(s.w), depth):
        slot = s.hops[0] % depth
        for j in range(first, first + depth):
            update(bins, (s.x[first + slot], s.w[j], gains, s.floor[j], s.rates[0], s.rates[1]))
            slot = (slot or depth) - 1


@inner
def _constrain(s: State, turn: int) -> None:
    """Cut the circular tail off some of the partitions. They take turns, which costs little."""
    spectra, hop, first = s.spectra[0], s.signals.shape[1] // 2, turn * (ROWS // TRACKERS)
    for row in range(ROWS):
        j = (first + row // TRACKERS) % len(s.w)
        join(hop + 1, (s.w[j, 2 + row % TRACKERS * 2 :], spectra[row:]))
    _transform(s.signals, spectra, s.axes, np.False_)
    for row in range(ROWS):
        j = (first + row // TRACKERS) % s.hops[2]
        _clear(s.signals[row], min(hop, s.hops[1] - j * hop), 2 * hop)
    _transform(s.signals, spectra, s.axes, np.True_)
    for row in range(ROWS):
        j = (first + row // TRACKERS) % len(s.w)
        split(hop + 1, (spectra[row:], s.w[j, 2 + row % TRACKERS * 2 :]))


@inner
def _learn_shares(means: Samples, products: Samples, rates: Samples) -> None:
    """Each stage moves by the share that would have helped lately, unless chance explains that."""
    decay, threshold = _ONE - rates[BLEND_RATE], rates[BLEND_THRESHOLD]
    for stage in range(FILTERS):
        for band in range(means.shape[2]):
            agree, differ = products[3 * stage, band], products[3 * stage + 1, band]
            error = products[3 * stage + 2, band]
            # Each hop counts against its own error, so one with a talker counts for little.
            scale = _ONE / (error + _EVEN * differ + _TINY)
            chance = decay * decay * means[3, stage, band] + differ * scale * (error * scale)
            agree = decay * means[1, stage, band] + agree * scale
            differ = decay * means[2, stage, band] + differ * scale
            means[1, stage, band], means[2, stage, band] = agree, differ
            means[3, stage, band], agree = chance, max(agree, _TINY)
            share = (agree - threshold * chance / agree) / (differ + _TINY)
            means[0, stage, band] = min(max(share, _ZERO), _ONE)


@inner
def _moments(a: Samples, b: Samples, sign: np.float32) -> tuple[np.float32, np.float32]:
    """The mean of a + sign * b, and its power."""
    total = square = _ZERO
    for n in range(len(a)):
        value = a[n] + sign * b[n]
        total += value
        square += value * value
    return total / len(a), square / len(a)


@inner
def _combine(s: State, centred: Samples, learn: bool) -> None:
    """Blend the predictions into the first row of `signals`, by the shares of earlier hops."""
    signals, spectra, hop = s.signals, s.spectra[0], len(centred)
    for row in range(ROWS):
        _clear(signals[row], 0, hop)
    for n in range(hop):
        signals[MICROPHONE_ROW, np.uint64(hop + n)] = centred[n]
    _transform(signals, spectra, s.axes, np.True_)
    blend(hop, (spectra, s.blend[0], s.sums[1]))
    if learn:
        _learn_shares(s.blend, s.sums[1], s.rates)
    _transform(signals[:1], spectra[:1], s.axes, np.False_)


@inner
def _guard(s: State, d: Samples, y: Samples) -> np.float32:
    """1, or 0 if the last hops' prediction made the residual louder than the microphone.

    A hop counts by the share of the sound that was predicted, so a talker or a pause hardly does.
    """
    gain = np.float32(s.guard[0] > _HARMFUL)
    dd = dy = yy = _TINY
    for n in range(len(d)):
        dd, dy, yy = dd + d[n] * d[n], dy + d[n] * y[n], yy + y[n] * y[n]
    s.guard[0] += min(s.rates[GUARD_RATE] * yy / dd, _ONE) * (
        min(dy / yy, _ONE + _ONE) - s.guard[0]
    )
    return gain


@inner
def _subtract(
    s: State, d: Samples, predicted: Samples, e: Samples, heard: bool, learn: bool
) -> np.float32:
    """Turn `e` from the centred microphone into the residual of `d`. Give its centred power."""
    gain = _guard(s, e, predicted) * np.float32(heard)
    mean, power = _moments(e, predicted, -gain)
    for n in range(len(d)):
        e[n] = d[n] - gain * predicted[n]
    if learn and heard:
        weight = 1 / (max(power - mean * mean, 1e-4 * power) + _TINY)
        s.dc[1] += weight - s.rates[DC_RATE] * s.dc[1]
        s.dc[0] += mean * weight / s.dc[1]
    return power


@kernel
def track(s: State, x: Samples, d: Samples, e: Samples, learn: bool, resting: bool) -> None:
    """Fill in the residual `e`, for whole hops of `d`. `x` starts one hop earlier.

    It has a row for each loudspeaker. While the trackers are `resting`, `ROWS` hops are predicted
    together.
    """
    signals, spectra, hop = s.signals, s.spectra[0], s.signals.shape[1] // 2
    for h in range(len(d) // hop):
        ahead, count = h % ROWS, min(ROWS, len(d) // hop - h)
        for row in range(0 if ahead else len(x)):
            for k in range(count):
                for n in range(2 * hop):
                    signals[k, n] = x[row, np.uint64((h + k) * hop + n)]
            _transform(signals, s.spectra[1 + row], s.axes, np.True_)
        if not (resting and ahead):
            for k in range(count if resting else 1):
                _predict(s, ahead + k, resting)
                for m in range(1 if resting else FILTERS):
                    join(hop + 1, (s.sums[0, 2 * m :], spectra[k + m :]))
            _transform(signals, spectra, s.axes, np.False_)
        mic, centred = d[h * hop :][:hop], e[h * hop :][:hop]
        predicted, dc = signals[ahead if resting else 0, hop:], np.float32(s.dc[0])
        for n in range(hop):
            centred[n] = mic[n] - dc
        for m in range(FILTERS):
            own = predicted if resting else signals[m, hop:]
            s.totals[ERROR + m] += _moments(centred, own, -_ONE)[1]
        for row in range(len(x)):
            s.totals[REFERENCE] += _moments(x[row, (h + 1) * hop :][:hop], mic, _ZERO)[1]
        s.totals[MICROPHONE] += _moments(centred, mic, _ZERO)[1]
        s.totals[PREDICTED] += _moments(predicted, mic, _ZERO)[1]
        heard = _moments(mic[1:], mic, -_ONE)[1] > 0  # A hop of one value is a muted microphone.
        if not resting:
            _combine(s, centred, learn and heard)
        s.totals[OUTPUT] += _subtract(s, mic, predicted, centred, heard, learn)
        if learn and heard and not resting:
            _adapt(s)
            for turn in range(len(x)):
                _constrain(s, s.hops[0] * len(x) + turn)
