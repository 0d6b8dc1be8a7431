"""The Kalman bank's arithmetic at each frequency. `kalman_kernel` runs it.

Filter 0 is the steady estimate, which is given. The others are the trackers. A spectrum is two
rows, its real and its imaginary part, unless it is on its way to or from a transform.

    x        a partition's input
    w        a partition's weights, filter by filter, and then each tracker's variances
    sums     as `w`, over the partitions: each prediction, and then its variance
    gains    for each tracker, its weighted error and the weight itself
    spectra  each prediction, and then the microphone, all complex
"""

from ...dsp.columnwise import Columns, Pair, columnwise
from ...dsp.signals import TINY
from ...dsp.vectors import Vector

TRACKERS = 2
FILTERS = MICROPHONE_ROW = TRACKERS + 1
VARIANCES = 2 * FILTERS
"""The first of those rows."""


def _power(re: Vector, im: Vector) -> Vector:
    return (re * re).plus_product(im, im)


def _less(a: Pair, b: Pair) -> Pair:
    return a[0] - b[0], a[1] - b[1]


@columnwise
def split(spectrum: Columns, parts: Columns) -> None:
    parts[0], parts[1] = spectrum.complex(0)


@columnwise
def join(parts: Columns, spectrum: Columns) -> None:
    spectrum.set_complex(0, parts[0], parts[1])


def _add_product(re: Vector, im: Vector, w: Columns, sums: Columns, m: int) -> None:
    wr, wi = w[2 * m], w[2 * m + 1]
    sums[2 * m] = sums[2 * m].plus_product(re, wr) - im * wi
    sums[2 * m + 1] = sums[2 * m + 1].plus_product(re, wi).plus_product(im, wr)


@columnwise
def predict_steady(x: Columns, w: Columns, sums: Columns) -> None:
    _add_product(x[0], x[1], w, sums, 0)


@columnwise
def predict_all(x: Columns, w: Columns, sums: Columns) -> None:
    re, im = x[0], x[1]
    for m in range(FILTERS):
        _add_product(re, im, w, sums, m)
    for row in range(VARIANCES, VARIANCES + TRACKERS):
        sums[row] = sums[row].plus_product(w[row], _power(re, im))


@columnwise
def weigh_errors(
    spectra: Columns, sums: Columns, noise: Columns, gains: Columns, decay: Vector
) -> None:
    """Follow each tracker's noise, and divide its error by the power that it expects of it."""
    one, half, tiny = map(decay.lanes.constant, (1, 0.5, TINY))
    for t in range(TRACKERS):
        re, im = _less(spectra.complex(MICROPHONE_ROW), spectra.complex(t + 1))
        noise[t] = noise[t].plus_product(decay, _power(re, im) - noise[t])
        inverse = one / (noise[t].plus_product(half, sums[VARIANCES + t]) + tiny)
        for row, part in enumerate((re, im, half), 3 * t):
            gains[row] = part * inverse


@columnwise
def update(x: Columns, w: Columns, gains: Columns, floor: Vector, *wanders: Vector) -> None:
    """The Kalman step of one partition, whose weights wander by `floor` even where they are 0."""
    re, im = x[0], x[1]
    for t, wander in enumerate(wanders):
        er, ei, row, p = gains[3 * t], gains[3 * t + 1], 2 * t + 2, w[VARIANCES + t]
        wr = w[row].plus_product(p, (re * er).plus_product(im, ei))
        wi = w[row + 1].plus_product(p, re * ei - im * er)
        p = p - p * (p * _power(re, im) * gains[3 * t + 2])
        w[row], w[row + 1] = wr, wi
        w[VARIANCES + t] = p.plus_product(wander, _power(wr, wi) + floor - p)


@columnwise
def blend(spectra: Columns, shares: Columns, products: Columns) -> None:
    """Move the steady prediction towards each tracker's and then towards silence, band by band.

    The outcome takes its place. For each stage, `products` gets three sums: of the error times the
    move, of the move's power, and of the error's.
    """
    y, zero = spectra.complex(0), spectra[0].lanes.constant(0)
    for stage in range(FILTERS):
        error = _less(spectra.complex(MICROPHONE_ROW), y)
        move = _less(spectra.complex(stage + 1) if stage < TRACKERS else (zero, zero), y)
        products.set_total(3 * stage, (error[0] * move[0]).plus_product(error[1], move[1]))
        products.set_total(3 * stage + 1, _power(*move))
        products.set_total(3 * stage + 2, _power(*error))
        share = shares.shared(stage)
        y = y[0].plus_product(share, move[0]), y[1].plus_product(share, move[1])
    spectra.set_complex(0, *y)
