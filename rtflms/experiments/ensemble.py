"""Runs a panel's trials on every core, and averages their squared errors."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice, zip_longest

import numpy as np

from ..filters import AdaptiveFilter, FeatureLMS
from ..filters.adaptive import Diverged
from ..filters.checks import Floats
from .panel import Contender, Panel

# Trials are summed in batches, and the batches in order. That fixes the order of the additions,
# and so the result, whichever core ran what. A few trials make small batches, to use every core.
_BATCH_TRIALS = 10
_LEAST_BATCHES = 20
# A diverged trial's error is held no higher than this, so that sums of squares stay finite.
_CEILING = 1e50
# One trial may take hours, so it is done in pieces of about this many taps times iterations.
_PIECE_PRODUCTS = 1 << 26
_REPORT_SECONDS = 0.1


@dataclass(frozen=True)
class Curve:
    """One filter's learning curve."""

    contender: Contender
    mse: Floats
    """The squared a-priori error at each iteration, averaged over the trials."""
    diverged: int = 0
    """How many trials diverged. From then on, each counts with the error that it had reached."""
    reason: str = ""
    """Why the first of them did."""


class _Tally:
    """How far one batch has got, and the means to stop it part-way."""

    def __init__(self, panel: Panel) -> None:
        self.trials = 0.0  # Written by the batch.
        self.cancelled = False  # Written by `run`.
        self._piece = _PIECE_PRODUCTS // max(panel.taps, *map(len, panel.systems))
        # The system and each filter go through every iteration once.
        self._steps = panel.definition.iterations * (1 + len(panel.contenders))

    def pieces(self, stage: slice) -> Iterator[slice]:
        for start in range(stage.start, stage.stop, self._piece):
            if self.cancelled:
                raise CancelledError
            stop = min(start + self._piece, stage.stop)
            yield slice(start, stop)
            self.trials += (stop - start) / self._steps


def run(
    panel: Panel, *, workers: int | None = None, on_progress: Callable[[float], None] | None = None
) -> list[Curve]:
    """The panel's curves.

    `on_progress` is told how many trials are done, counting parts of them, at least ten times a
    second. It may raise to stop.
    """
    trials, workers = range(panel.definition.trials), workers or cores()
    size = min(max(len(trials) // _LEAST_BATCHES, 1), _BATCH_TRIALS)
    batches = (trials[n : n + size] for n in trials[::size])
    curves = [Curve(c, np.zeros(panel.definition.iterations)) for c in panel.contenders]
    started: deque[tuple[range, _Tally, Future[list[Curve]]]] = deque()
    done = 0
    # The kernels, the noise and the convolutions release the GIL, so threads are enough.
    pool = ThreadPoolExecutor(workers)
    try:
        while done < len(trials):
            for batch in islice(batches, 2 * workers - len(started)):
                tally = _Tally(panel)
                started.append((batch, tally, pool.submit(_batch, panel, batch, tally)))
            batch, _, future = started[0]
            if wait([future], _REPORT_SECONDS).done:
                curves, done = list(map(_joined, curves, future.result())), batch.stop
                started.popleft()
            if on_progress:
                on_progress(done + sum(tally.trials for _, tally, _ in started))
    finally:
        for _, tally, _ in started:
            tally.cancelled = True
        pool.shutdown(cancel_futures=True)
    return curves


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _joined(a: Curve, b: Curve) -> Curve:
    return Curve(a.contender, a.mse + b.mse, a.diverged + b.diverged, a.reason or b.reason)


def _batch(panel: Panel, trials: range, tally: _Tally) -> list[Curve]:
    """These trials' share of each curve."""
    signals = [_signals(panel, trial, tally) for trial in trials]
    return [_share(panel, contender, signals, tally) for contender in panel.contenders]


def _signals(panel: Panel, trial: int, tally: _Tally) -> tuple[Floats, Floats]:
    """The input, which starts before iteration 0 so that the taps are covered, and the output."""
    definition = panel.definition
    rng = np.random.default_rng([definition.seed, trial])
    lead = max(panel.taps, *map(len, panel.systems)) - 1
    x = panel.source.draw(rng, lead + definition.iterations)
    d = np.sqrt(definition.noise_variance) * rng.standard_normal(definition.iterations)
    for system, stage in zip(panel.systems, panel.stages, strict=True):
        for piece in tally.pieces(stage):
            heard = x[lead + piece.start - len(system) + 1 : lead + piece.stop]
            d[piece] += np.convolve(heard, system, "valid")
    return x, d


def _share(
    panel: Panel, contender: Contender, signals: list[tuple[Floats, Floats]], tally: _Tally
) -> Curve:
    total, reasons = np.zeros(panel.definition.iterations), []
    adaptive = panel.new_filter(contender)
    for x, d in signals:
        e, reason = _trial(adaptive, contender, panel.stages, x, d, tally)
        total += e**2
        reasons += [reason] if reason else []
    return Curve(contender, total / panel.definition.trials, len(reasons), "".join(reasons[:1]))


def _trial(
    adaptive: AdaptiveFilter,
    contender: Contender,
    stages: list[slice],
    x: Floats,
    d: Floats,
    tally: _Tally,
) -> tuple[Floats, str]:
    """One trial's errors, and the reason if it diverged."""
    lead, e = len(x) - len(d), np.zeros(len(d))
    adaptive.reset()
    adaptive.set_history(x[:lead])
    for stage, feature in zip_longest(stages, contender.features):
        if feature and isinstance(adaptive, FeatureLMS):
            adaptive.feature = feature
        for piece in tally.pieces(stage):
            try:
                e[piece] = adaptive.process(x[lead:][piece], d[piece])
            except Diverged as error:
                stop = piece.start + len(error.errors)
                e[piece.start : stop] = np.clip(error.errors, -_CEILING, _CEILING)
                e[stop:] = abs(e).max()
                return e, str(error)
    return e, ""
