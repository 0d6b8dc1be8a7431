"""Runs a panel's trials on every core, and averages their squared errors and their taps."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from itertools import islice, pairwise

import numpy as np

from ..algorithms import ALGORITHMS
from ..filters.checks import Floats
from .contenders import Contender
from .panel import Panel
from .trial import Runner

# Trials are summed in batches, and the batches in order. That fixes the order of the additions,
# and so the result, whichever core ran what. A few trials make small batches, to use every core.
_BATCH_TRIALS = 10
_LEAST_BATCHES = 20
# One trial may take hours, so it is done in pieces of about this many taps times iterations.
_PIECE_PRODUCTS = 1 << 26
_REPORT_SECONDS = 0.1


@dataclass(frozen=True)
class Curve:
    """One filter's learning curve."""

    contender: Contender
    mse: Floats
    """The squared a-priori error at each iteration, averaged over the trials."""
    misalignment: Floats
    """The taps' squared error over the system's energy, likewise, at the panel's `checkpoints`."""
    weights: Floats
    """The mean taps, with a row for each checkpoint and a column for each of `tracked`."""
    diverged: int = 0
    """How many trials diverged. From then on, each counts with the error that it had reached."""
    reason: str = ""
    """Why the first of them did."""


class _Tally:
    """How far one batch has got, and the means to stop it part-way."""

    def __init__(self, panel: Panel) -> None:
        self.trials = 0.0  # Written by the batch.
        self.cancelled = False  # Written by `run`.
        self._reach = panel.reach
        # Each curve's system and filter go through every iteration once.
        self._steps = panel.definition.iterations * 2 * len(panel.contenders)

    def pieces(self, edges: list[int], passes: int = 1) -> Iterator[slice]:
        """From each edge to the next, for work of this many passes over the taps."""
        piece = max(_PIECE_PRODUCTS // (self._reach * passes), 1)
        for first, last in pairwise(edges):
            for start in range(first, last, piece):
                if self.cancelled:
                    raise CancelledError
                stop = min(start + piece, last)
                yield slice(start, stop)
                self.trials += (stop - start) / self._steps

    def skip(self, iterations: int) -> None:
        """Count work that need not be done."""
        self.trials += iterations / self._steps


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
    curves = [_empty(panel, contender) for contender in panel.contenders]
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


def _empty(panel: Panel, contender: Contender) -> Curve:
    points, mse = len(panel.checkpoints), np.zeros(panel.definition.iterations)
    return Curve(contender, mse, np.zeros(points), np.zeros((points, len(panel.tracked))))


def _joined(a: Curve, b: Curve) -> Curve:
    sums = a.mse + b.mse, a.misalignment + b.misalignment, a.weights + b.weights
    return Curve(a.contender, *sums, a.diverged + b.diverged, a.reason or b.reason)


def _batch(panel: Panel, trials: range, tally: _Tally) -> list[Curve]:
    """These trials' share of each curve."""
    runners = [Runner(panel, contender) for contender in panel.contenders]
    curves = [_empty(panel, contender) for contender in panel.contenders]
    edges = sorted({0, *panel.checkpoints.tolist(), *(stage.stop for stage in panel.stages)})
    for number in trials:
        made: dict[tuple[float, ...], tuple[Floats, Floats]] = {}
        for n, one in enumerate(panel.contenders):
            key = one.pole, one.variance, one.noise_variance
            if key in made:
                tally.skip(panel.definition.iterations)
            else:
                made[key] = _signals(panel, one, number, tally)
            trial = runners[n].run(*made[key], tally.pieces(edges, _passes(one)))
            curves[n].mse[:] += trial.e**2
            curves[n].misalignment[:] += trial.misalignment
            curves[n].weights[:] += trial.weights
            if trial.reason:
                reason = curves[n].reason or trial.reason
                curves[n] = replace(curves[n], diverged=curves[n].diverged + 1, reason=reason)
    for curve in curves:
        for total in (curve.mse, curve.misalignment, curve.weights):
            total /= panel.definition.trials
    return curves


def _passes(contender: Contender) -> int:
    """About how many times an iteration goes over the taps."""
    algorithm = ALGORITHMS[contender.settings.algorithm]
    if algorithm.uses("forgetting") or algorithm.estimator:
        return contender.taps
    return contender.settings.order if algorithm.uses("order") else 1


def _signals(panel: Panel, one: Contender, trial: int, tally: _Tally) -> tuple[Floats, Floats]:
    """The input, which starts before iteration 0 so that the taps are covered, and the output."""
    definition, lead = panel.definition, panel.reach - 1
    rng = np.random.default_rng([definition.seed, trial])
    x = np.sqrt(one.variance) * panel.sources[one.pole].draw(rng, lead + definition.iterations)
    d = np.sqrt(one.noise_variance) * rng.standard_normal(definition.iterations)
    for system, stage in zip(panel.systems, panel.stages, strict=True):
        for piece in tally.pieces([stage.start, stage.stop]):
            heard = x[lead + piece.start - len(system) + 1 : lead + piece.stop]
            d[piece] += np.convolve(heard, system, "valid")
    return x, d
