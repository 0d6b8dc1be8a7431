"""Runs a panel's trials on every core, and averages their squared errors."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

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


def run(
    panel: Panel, *, workers: int | None = None, on_progress: Callable[[int], None] | None = None
) -> list[Curve]:
    """The panel's curves. `on_progress` is told how many trials are done, and may raise to stop."""
    trials = range(panel.definition.trials)
    size = min(max(len(trials) // _LEAST_BATCHES, 1), _BATCH_TRIALS)
    batches = [trials[n : n + size] for n in trials[::size]]
    curves = [Curve(c, np.zeros(panel.definition.iterations)) for c in panel.contenders]
    # The kernels, the noise and the convolutions release the GIL, so threads are enough.
    pool = ThreadPoolExecutor(workers or cores())
    try:
        for batch, parts in zip(batches, pool.map(partial(_batch, panel), batches), strict=True):
            curves = list(map(_joined, curves, parts))
            if on_progress:
                on_progress(batch.stop)
    finally:
        pool.shutdown(cancel_futures=True)
    return curves


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _joined(a: Curve, b: Curve) -> Curve:
    return Curve(a.contender, a.mse + b.mse, a.diverged + b.diverged, a.reason or b.reason)


def _batch(panel: Panel, trials: range) -> list[Curve]:
    """These trials' share of each curve."""
    signals = [_signals(panel, trial) for trial in trials]
    return [_share(panel, contender, signals) for contender in panel.contenders]


def _signals(panel: Panel, trial: int) -> tuple[Floats, Floats]:
    """The input, which starts before iteration 0 so that the taps are covered, and the output."""
    definition = panel.definition
    rng = np.random.default_rng([definition.seed, trial])
    lead = max(panel.taps, *map(len, panel.systems)) - 1
    x = panel.source.draw(rng, lead + definition.iterations)
    d = np.sqrt(definition.noise_variance) * rng.standard_normal(definition.iterations)
    for system, stage in zip(panel.systems, panel.stages, strict=True):
        heard = x[lead + stage.start - len(system) + 1 : lead + stage.stop]
        d[stage] += np.convolve(heard, system, "valid")
    return x, d


def _share(panel: Panel, contender: Contender, signals: list[tuple[Floats, Floats]]) -> Curve:
    total, reasons = np.zeros(panel.definition.iterations), []
    adaptive = panel.new_filter(contender)
    for x, d in signals:
        e, reason = _trial(adaptive, contender, panel.stages, x, d)
        total += e**2
        reasons += [reason] if reason else []
    return Curve(contender, total / panel.definition.trials, len(reasons), "".join(reasons[:1]))


def _trial(
    adaptive: AdaptiveFilter, contender: Contender, stages: list[slice], x: Floats, d: Floats
) -> tuple[Floats, str]:
    """One trial's errors, and the reason if it diverged."""
    lead, e = len(x) - len(d), np.zeros(len(d))
    adaptive.reset()
    adaptive.set_history(x[:lead])
    for stage, feature in zip_longest(stages, contender.features):
        if feature and isinstance(adaptive, FeatureLMS):
            adaptive.feature = feature
        try:
            e[stage] = adaptive.process(x[lead:][stage], d[stage])
        except Diverged as error:
            stop = stage.start + len(error.errors)
            e[stage.start : stop] = np.clip(error.errors, -_CEILING, _CEILING)
            e[stop:] = abs(e).max()
            return e, str(error)
    return e, ""
