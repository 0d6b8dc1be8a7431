"""What each part of `auto` gains, by taking it out. Run it with `python -m benchmarks.parts`."""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy import signal

from rtflms import identify
from rtflms.identification.alignment.drift import Correction
from rtflms.identification.estimators.least_squares import _Problem
from rtflms.identification.estimators.penalty import Penalised

from . import scenes
from .accuracy import LAG, SCENES, SEEDS, make_scene
from .jobs import NOISES
from .measure import Row, print_table
from .scenes import RATE, between, db, misalignment_db

Score = Callable[[int], float]


def _removed(name: str, span: slice | None = None) -> Score:
    def score(seed: int) -> float:
        scene, scored = make_scene(name, seed), span or SCENES[name][0]
        return db(scene.echo[scored], scene.left_by_us()[scored])

    return score


def _closeness(
    make_path: Callable[..., Any],
    source: Callable[..., Any] = scenes.white,
    noise: str | None = None,
    taps: int | None = None,
) -> Score:
    """Under hiss at -30 dB, and the named noise at -15 dB."""

    def score(seed: int) -> float:
        rng = np.random.default_rng(seed)
        x, path = source(rng, 6), make_path(rng)
        d = scenes.heard(rng, x, path, LAG, snr_db=30)
        if noise:
            added = NOISES[noise](rng, len(d), RATE)
            d += added * d.std() / added.std() / 10 ** (15 / 20)
        return -misalignment_db(identify(x, d, RATE, taps), path, LAG)

    return score


def _distorted_sweep(seed: int) -> float:
    rng = np.random.default_rng(seed)
    x, path = _sweep(rng, 6), _room(rng)
    squares = signal.resample_poly(signal.resample_poly(x, 2, 1) ** 2, 1, 2) / abs(x).max()
    d = scenes.heard(rng, x + 0.2 * squares, path, LAG, snr_db=50)
    return -misalignment_db(identify(x, d, RATE), path, LAG)


def _fast_drift(seed: int) -> float:
    rng = np.random.default_rng(seed)
    x = scenes.white(rng, 6, 48000)
    d = scenes.drifting(scenes.heard(rng, x, scenes.room(rng, 0.1, 48000), LAG), 950)
    return identify(x, d, 48000).erle_db


def _room(rng: np.random.Generator) -> scenes.Signal:
    return scenes.room(rng, 0.25)


def _hall(rng: np.random.Generator) -> scenes.Signal:
    return scenes.room(rng, 1.5)


def _sweep(_: np.random.Generator, seconds: float) -> scenes.Signal:
    return np.r_[scenes.sweep(seconds - 1), np.zeros(RATE)]


def _nothing(*_: Any, **__: Any) -> None:
    return None


_weights = _Problem.weights
_SOLVER = "estimators.least_squares"
_EQUAL_WEIGHTS = {
    f"{_SOLVER}._Problem.weights": lambda self, powers, even=True: _weights(self, powers, True)
}
_NO_TRIAL = {f"{_SOLVER}._Problem.unweighted_trial": lambda _, now: (now, now.powers)}
_NO_TONES = {f"{_SOLVER}.find_tones": lambda *_: []}
_NO_CLICKS = {f"{_SOLVER}.clear_clicks": lambda *_: np.zeros(0, np.intp)}
_NO_SWEEPS = {"solving.solution.find_sweep": _nothing, "solving.search.find_sweep": _nothing}
_NO_GROWTH = {
    "solving.placement._grown": lambda _, solved, *__: solved.model.window,
    "solving.placement._missing_taps": lambda *_: 0,
}
_NO_TRACKERS = {"estimators.kalman.KalmanBank.resting": property(lambda _: True, _nothing)}
_NO_RESTART = {"solving.investigation._explain": _nothing}
_NO_SLIPS = {"solving.slips.slip_for": _nothing}
_NO_DRIFT = {"solving.solution.Solution.correction": lambda self: Correction(self.model.clock)}
_NO_SCAN = {"alignment.drift._Likelihood.scan": lambda *_: 0.0}
_NO_FEATURE = {"estimators.penalty._promising": lambda *_: []}
_NO_PENALTY = {"path_estimate.penalise": lambda taps, *_: Penalised(taps, None, 1.0)}

PARTS: list[tuple[str, Score, dict[str, Any]]] = [
    ("Solving again: steady speech", _removed("steady"), {"auto.Auto._learn": _nothing}),
    ("Block weights: after double talk", _removed("double talk", between(13, 16)), _EQUAL_WEIGHTS),
    ("Unweighted trial: steady speech", _removed("steady"), _NO_TRIAL),
    ("Tone removal: a sweep with hum", _closeness(_room, _sweep, "hum"), _NO_TONES),
    ("Click removal: a sweep with clicks", _closeness(_room, _sweep, "clicks"), _NO_CLICKS),
    ("Sweep recognition: a loudspeaker that distorts", _distorted_sweep, _NO_SWEEPS),
    ("Growing the window: a hall", _closeness(_hall), _NO_GROWTH),
    ("Trackers: path change", _removed("path change"), _NO_TRACKERS),
    ("Restart: path change", _removed("path change"), _NO_RESTART),
    ("Slip search: lost block", _removed("lost block"), _NO_SLIPS),
    ("Drift correction: speech", _removed("drift"), _NO_DRIFT),
    ("Drift scan: 950 ppm at 48 kHz", _fast_drift, _NO_SCAN),
    ("Feature: lowpass steps", _closeness(scenes.steps, taps=512), _NO_FEATURE),
    ("Shrinkage: hybrid", _closeness(scenes.hybrid, taps=512), _NO_PENALTY),
    ("Shrinkage: room", _closeness(_room, taps=4096), _NO_PENALTY),
]


def taken_out(stand_ins: dict[str, Any]) -> ExitStack:
    """A context in which these names of the identifier have their stand-ins."""
    with ExitStack() as stack:
        for name, stand_in in stand_ins.items():
            stack.enter_context(patch(f"rtflms.identification.{name}", stand_in))
        return stack.pop_all()


def rows(seeds: Sequence[int] = SEEDS) -> Iterator[Row]:
    for what, score, stand_ins in PARTS:
        whole = np.array([score(seed) for seed in seeds])
        with taken_out(stand_ins):
            gains = whole - [score(seed) for seed in seeds]
        yield Row(what, float(gains.mean()), f"dB mean (median {np.median(gains):.1f})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.parts", description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, metavar="SEED")
    sys.exit(not print_table(rows(parser.parse_args().seeds or SEEDS)))
