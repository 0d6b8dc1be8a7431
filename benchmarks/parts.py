"""What each part of `auto` gains, by taking it out. Run it with `python -m benchmarks.parts`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import numpy as np

from rtflms import identify
from rtflms.identification.penalty import Penalised
from rtflms.identification.segments import Segments

from . import scenes
from .accuracy import LAG, SCENES, SEEDS, make_scene
from .measure import Row, print_table
from .scenes import RATE, db, misalignment_db

Score = Callable[[int], float]
_weigh = Segments.weigh


def _removed(name: str) -> Score:
    def score(seed: int) -> float:
        scene, scored = make_scene(name, seed), SCENES[name][0]
        return db(scene.echo[scored], scene.left_by_us()[scored])

    return score


def _closeness(make_path: Callable[..., Any], source: Callable[..., Any] = scenes.white) -> Score:
    def score(seed: int) -> float:
        rng = np.random.default_rng(seed)
        x, path = source(rng, 6), make_path(rng)
        d = scenes.heard(rng, x, path, LAG, snr_db=30)
        return -misalignment_db(identify(x, d, RATE, max(len(path), 512)), path, LAG)

    return score


def _fast_drift(seed: int) -> float:
    rng = np.random.default_rng(seed)
    x = scenes.white(rng, 4, 96000)
    d = scenes.drifting(scenes.heard(rng, x, scenes.room(rng, 0.1, 96000), LAG), 300)
    return identify(x, d, 96000).erle_db


def _room(rng: np.random.Generator) -> scenes.Signal:
    return scenes.room(rng, 0.25)


def _sweep(_: np.random.Generator, seconds: float) -> scenes.Signal:
    return np.r_[scenes.sweep(seconds - 1), np.zeros(RATE)]


def _nothing(*_: Any, **__: Any) -> None:
    return None


_NO_PENALTY = {"estimate.penalise": lambda memory: Penalised(memory.taps)}
_NO_TRACKERS = {"tracker.Tracker.resting": property(lambda _: True, _nothing)}
_EQUAL_WEIGHTS = {
    "segments.Segments.weigh": lambda self, powers, least: _weigh(self, 0 * powers, least)
}
_PARTS: list[tuple[str, Score, dict[str, Any]]] = [
    ("Least squares: steady speech", _removed("steady"), {"auto.Auto._refit": _nothing}),
    ("Block weights: double talk", _removed("double talk"), _EQUAL_WEIGHTS),
    ("Trial at full weight: one sweep", _closeness(_room, _sweep), {"least_squares._LOUD": np.inf}),
    ("Trackers: path change", _removed("path change"), _NO_TRACKERS),
    ("Restart: path change", _removed("path change"), {"watch.Watch.change_at": _nothing}),
    ("Slip search: lost block", _removed("lost block"), {"auto.Auto._follow_slip": _nothing}),
    ("Drift correction: speech", _removed("drift"), {"aligner.Aligner.set_line": _nothing}),
    ("Drift scan: 300 ppm at 96 kHz", _fast_drift, {"steady.scan_drift": _nothing}),
    ("Feature: lowpass steps", _closeness(scenes.steps), {"penalty._promising": lambda *_: []}),
    ("Penalty on w: hybrid", _closeness(scenes.hybrid), _NO_PENALTY),
    ("Penalty on w: room", _closeness(_room), _NO_PENALTY),
]


def rows() -> Iterator[Row]:
    for what, score, stand_ins in _PARTS:
        whole = np.array([score(seed) for seed in SEEDS])
        with ExitStack() as stack:
            for name, stand_in in stand_ins.items():
                stack.enter_context(patch(f"rtflms.identification.{name}", stand_in))
            gains = whole - [score(seed) for seed in SEEDS]
        yield Row(what, float(gains.mean()), f"dB mean (median {np.median(gains):.1f})")


if __name__ == "__main__":
    sys.exit(not print_table(rows()))
