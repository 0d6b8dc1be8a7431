"""One hop after another: predict with every filter, blend, and adapt the trackers.

Filter 0 is the steady estimate, which is given. The others are partitioned-block frequency-domain
Kalman filters with a diagonal covariance.

Spectra are kept as separate real and imaginary rows, so that the loops over bins vectorise.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rocket_fft import c2r, r2c

from ...dsp.arrays import Samples, Spectra
from ...dsp.compiled import kernel

TRACKERS = 2
FILTERS = TRACKERS + 1
BAND_BINS = 8

# The columns of the log, which has one row of mean powers for each hop. ERROR has one per filter.
REFERENCE, MICROPHONE, PREDICTED, OUTPUT, ERROR = range(5)
COLUMNS = ERROR + FILTERS

# The entries of `rates` that follow each tracker's wander.
NOISE_RATE, BLEND_RATE, DC_RATE, GUARD_RATE, BLEND_THRESHOLD = range(TRACKERS, TRACKERS + 5)

# This share of the two predictions' difference joins the error, so that no hop weighs without end.
_EVEN = np.float32(0.05)
# A prediction does harm once it should have had under half its gain. Noise needs some room.
_HARMFUL = np.float32(0.4)
_RE, _IM, _POWER = 0, 1, 2
_MIC = FILTERS
_ZERO, _HALF, _ONE, _TINY = np.float32(0), np.float32(0.5), np.float32(1), np.float32(1e-30)


class State(NamedTuple):
    """The arrays that last from call to call. P is all loudspeakers' partitions, and B is bins."""

    x: Samples  # (P, 3, B): for each loudspeaker, a ring of input spectra and their power
    w: Samples  # (FILTERS, P, 2, B)
    p: Samples  # (TRACKERS, P, B): the variance of each weight
    floor: Samples  # (P,): how far a weight can wander even where it is zero
    noise: Samples  # (TRACKERS, B)
    blend: Samples  # (FILTERS, 4, bands): each stage's weight, and its three running sums
    guard: Samples  # (1,): the gain that the prediction should lately have had
    dc: NDArray[np.float64]  # the microphone's offset, and how sure that is
    hops: NDArray[np.int64]  # how many have been done, and one path's taps and partitions
    rates: Samples  # how fast each running mean forgets, per hop
    sums: Samples  # (FILTERS + 1, 3, B), scratch
    spectra: Spectra  # (FILTERS + 1, B), scratch
    signals: Samples  # (FILTERS + 1, 2 * hop), scratch
    axes: NDArray[np.uint64]


@kernel
def _slot(j: int, hops: NDArray[np.int64]) -> np.uint64:
    """Where the rings hold the input of partition j."""
    return np.uint64(j - j % hops[2] + (hops[0] - j) % hops[2])


@kernel
def _predict(x: Samples, w: Samples, m: int, hops: NDArray[np.int64], sums: Samples) -> None:
    for j in range(len(x)):
        i = _slot(j, hops)
        for k in range(x.shape[2]):
            xr, xi, wr, wi = x[i, _RE, k], x[i, _IM, k], w[m, j, _RE, k], w[m, j, _IM, k]
            sums[m, _RE, k] += xr * wr - xi * wi
            sums[m, _IM, k] += xr * wi + xi * wr


@kernel
def _adapt(s: State, t: int) -> None:
    x, w, p, noise, sums, spectra = s.x, s.w, s.p, s.noise, s.sums, s.spectra
    bins, wander, decay = x.shape[2], s.rates[t], s.rates[NOISE_RATE]
    for k in range(bins):
        sums[0, _POWER, k] = 0
    for j in range(len(x)):
        i = _slot(j, s.hops)
        for k in range(bins):
            sums[0, _POWER, k] += p[t, j, k] * x[i, _POWER, k]
    for k in range(bins):
        e = spectra[_MIC, k] - spectra[t + 1, k]
        noise[t, k] += decay * (e.real * e.real + e.imag * e.imag - noise[t, k])
        inverse = _ONE / (_HALF * sums[0, _POWER, k] + noise[t, k] + _TINY)
        sums[0, _RE, k] = e.real * inverse
        sums[0, _IM, k] = e.imag * inverse
        sums[0, _POWER, k] = _HALF * inverse
    for j in range(len(x)):
        i, floor = _slot(j, s.hops), s.floor[j]
        _update(x[i], w[t + 1, j], p[t, j], sums[0], wander, floor)


@kernel
def _update(x: Samples, w: Samples, p: Samples, e: Samples, wander: float, floor: float) -> None:
    for k in range(len(p)):
        xr, xi, er, ei, variance = x[_RE, k], x[_IM, k], e[_RE, k], e[_IM, k], p[k]
        wr = w[_RE, k] + variance * (xr * er + xi * ei)
        wi = w[_IM, k] + variance * (xr * ei - xi * er)
        variance *= _ONE - variance * x[_POWER, k] * e[_POWER, k]
        w[_RE, k], w[_IM, k] = wr, wi
        p[k] = variance + wander * (wr * wr + wi * wi + floor - variance)


@kernel
def _constrain(s: State, hop: int, turn: int) -> None:
    """Cut the circular tail off some of the partitions. They take turns, which costs little."""
    w, spectra, signals = s.w, s.spectra, s.signals
    rows, partitions = len(spectra), w.shape[1]
    first = turn * (rows // TRACKERS)
    for row in range(rows):
        m, j = np.uint64(1 + row % TRACKERS), np.uint64((first + row // TRACKERS) % partitions)
        for k in range(hop + 1):
            spectra[row, k] = complex(w[m, j, _RE, k], w[m, j, _IM, k])
    c2r(spectra, signals, s.axes, False, np.float32(0.5 / hop), 1)
    for row in range(rows):
        j = (first + row // TRACKERS) % s.hops[2]
        for n in range(np.uint64(min(hop, s.hops[1] - j * hop)), np.uint64(2 * hop)):
            signals[row, n] = 0
    r2c(signals, spectra, s.axes, True, _ONE, 1)
    for row in range(rows):
        m, j = np.uint64(1 + row % TRACKERS), np.uint64((first + row // TRACKERS) % partitions)
        for k in range(hop + 1):
            w[m, j, _RE, k], w[m, j, _IM, k] = spectra[row, k].real, spectra[row, k].imag


@kernel
def _blend(s: State, learn: bool) -> None:
    """In each band, move the steady prediction towards each tracker's and then towards silence.

    Each stage moves by the share that would have helped lately, unless chance could explain that.
    The shares come from earlier hops only. The outcome replaces the first row of `spectra`.
    """
    spectra, blend, decay = s.spectra, s.blend, _ONE - s.rates[BLEND_RATE]
    for stage in range(FILTERS):
        keep = np.float32(stage < TRACKERS)
        for band in range(blend.shape[2]):
            share, agree, differ, error = blend[stage, 0, band], _ZERO, _ZERO, _ZERO
            for n in range(BAND_BINS):
                k = np.uint64(band * BAND_BINS + n)
                y, other, d = spectra[0, k], spectra[stage + 1, k], spectra[_MIC, k]
                er, ei = d.real - y.real, d.imag - y.imag
                gr, gi = keep * other.real - y.real, keep * other.imag - y.imag
                agree += er * gr + ei * gi
                differ += gr * gr + gi * gi
                error += er * er + ei * ei
                spectra[0, k] = complex(y.real + share * gr, y.imag + share * gi)
            if learn:
                # Each hop counts against its own error, so one with a talker counts for little.
                scale = _ONE / (error + _EVEN * differ + _TINY)
                chance = decay * decay * blend[stage, 3, band] + differ * scale * (error * scale)
                agree = decay * blend[stage, 1, band] + agree * scale
                differ = decay * blend[stage, 2, band] + differ * scale
                blend[stage, 1, band], blend[stage, 2, band] = agree, differ
                blend[stage, 3, band], agree = chance, max(agree, _TINY)
                share = (agree - s.rates[BLEND_THRESHOLD] * chance / agree) / (differ + _TINY)
                blend[stage, 0, band] = min(max(share, _ZERO), _ONE)


@kernel
def _moments(a: Samples, b: Samples, sign: np.float32) -> tuple[np.float32, np.float32]:
    """The mean of a + sign * b, and its power."""
    total = square = _ZERO
    for n in range(len(a)):
        value = a[n] + sign * b[n]
        total += value
        square += value * value
    return total / len(a), square / len(a)


@kernel
def _predict_all(s: State, x: Samples, at: int, filters: int) -> None:
    """Take one hop of input, and leave each prediction in the second half of a row of `signals`."""
    signals, spectra, sums, ring = s.signals, s.spectra, s.sums, s.x
    bins, size = spectra.shape[1], signals.shape[1]
    for row in range(len(x)):
        for n in range(size):
            signals[0, n] = x[row, np.uint64(at + n)]
        r2c(signals[:1], spectra[:1], s.axes, True, _ONE, 1)
        into = _slot(row * s.hops[2], s.hops)
        for k in range(bins):
            value = spectra[0, k]
            ring[into, _RE, k], ring[into, _IM, k] = value.real, value.imag
            ring[into, _POWER, k] = value.real * value.real + value.imag * value.imag
    rows = 1 if filters == 1 else len(spectra)  # Four rows transform faster than three.
    for m in range(rows):
        for k in range(bins):
            sums[m, _RE, k] = sums[m, _IM, k] = 0
        if m < filters:
            _predict(ring, s.w, m, s.hops, sums)
        for k in range(bins):
            spectra[m, k] = complex(sums[m, _RE, k], sums[m, _IM, k])
    c2r(spectra[:rows], signals[:rows], s.axes, False, np.float32(1 / size), 1)


@kernel
def _combine(s: State, learn: bool) -> None:
    """Blend the predictions into the first row of `signals`."""
    signals, spectra, hop = s.signals, s.spectra, s.spectra.shape[1] - 1
    for m in range(FILTERS + 1):
        for n in range(hop):
            signals[m, n] = 0
    r2c(signals, spectra, s.axes, True, _ONE, 1)
    _blend(s, learn)
    c2r(spectra[:1], signals[:1], s.axes, False, np.float32(0.5 / hop), 1)


@kernel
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


@kernel
def track(
    s: State, x: Samples, d: Samples, e: Samples, log: Samples, learn: bool, filters: int
) -> None:
    """Fill in the residual `e` and the log, for whole hops of `d`. `x` starts one hop earlier.

    It has a row for each loudspeaker. `filters` is FILTERS, or 1 while the trackers rest.
    """
    hop = s.spectra.shape[1] - 1
    predicted, centred = s.signals[0, hop:], s.signals[_MIC, hop:]
    for h in range(len(log)):
        s.hops[0] += 1
        mic, out = d[h * hop :][:hop], e[h * hop :][:hop]
        _predict_all(s, x, h * hop, filters)
        dc = np.float32(s.dc[0])
        for n in range(hop):
            centred[n] = mic[n] - dc
        for m in range(FILTERS):
            log[h, ERROR + m] = _moments(centred, s.signals[min(m, filters - 1), hop:], -_ONE)[1]
        log[h, REFERENCE] = 0
        for row in range(len(x)):
            log[h, REFERENCE] += _moments(x[row, (h + 1) * hop :][:hop], mic, _ZERO)[1]
        log[h, MICROPHONE] = _moments(centred, mic, _ZERO)[1]
        log[h, PREDICTED] = _moments(predicted, mic, _ZERO)[1]
        heard = _moments(mic[1:], mic, -_ONE)[1] > 0  # A hop of one value is a muted microphone.
        if filters > 1:
            _combine(s, learn and heard)
        gain = _guard(s, centred, predicted) * np.float32(heard)
        for n in range(hop):
            predicted[n] *= gain
            out[n] = mic[n] - predicted[n]
        mean, log[h, OUTPUT] = _moments(centred, predicted, -_ONE)
        if learn and heard:
            weight = 1 / (max(log[h, OUTPUT] - mean * mean, 1e-4 * log[h, OUTPUT]) + _TINY)
            s.dc[1] += weight - s.rates[DC_RATE] * s.dc[1]
            s.dc[0] += mean * weight / s.dc[1]
        if learn and heard and filters > 1:
            for t in range(TRACKERS):
                _adapt(s, t)
            for turn in range(len(x)):
                _constrain(s, hop, s.hops[0] * len(x) + turn)
