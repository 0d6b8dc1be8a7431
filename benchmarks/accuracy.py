"""`auto` beside least squares, Speex and NLMS. Run it with `python -m benchmarks.accuracy`."""

import argparse
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from rtflms import identify

from . import recorded, scenes, speex
from .measure import Row, print_table
from .scenes import RATE, Signal, between, db, misalignment_db

SEEDS = range(5)
TAPS, LAG = 4096, 1500

PATHS: dict[str, tuple[Callable[[np.random.Generator], Signal], int, str]] = {
    "telephone hybrid (plain sparsity)": (scenes.hybrid, 512, ">= 4"),
    "lowpass steps": (scenes.steps, 512, ">= 6"),
    "highpass steps": (lambda rng: scenes.steps(rng, sign=-1), 512, ">= 6"),
    "upsampled steps": (lambda rng: scenes.steps(rng, spacing=2), 512, ">= 6"),
    "dense room": (lambda rng: scenes.room(rng, 0.4)[:3500], TAPS, ">= -2"),
}
SCENES = {  # the seconds that are scored, and the target
    "start": (between(2, 5), ">= 3"),
    "steady": (between(10, 16), ">= 10"),
    "music": (between(10, 16), ">= 10"),
    "double talk": (between(8, 12), ">= 8"),
    "path change": (between(9, 12), ">= 5"),
    "drift": (between(10, 16), ">= 15"),
    "lost block": (between(9, 12), None),
}


@dataclass(frozen=True)
class Scene:
    """A reference, its echo, and all else that the microphone hears."""

    x: Signal
    echo: Signal
    near: Signal

    def left_by_us(self, algorithm: str = "auto") -> Signal:
        residual = identify(self.x, self.echo + self.near, RATE, TAPS, algorithm).residual
        return speex.notched(residual - self.near)

    def left_by_speex(self) -> Signal:
        """Speex is told the delay."""
        aligned = scenes.echo(self.x, np.ones(1), LAG - 64)
        return speex.cancel(aligned, self.echo + self.near, RATE, TAPS) - speex.notched(self.near)


@cache
def make_scene(name: str, seed: int, voices: Path | None = None) -> Scene:
    rng = np.random.default_rng(seed)
    x = scenes.music(rng, 16) if name == "music" else recorded.speech(voices, seed, rng, 16)
    path, other = (scenes.room(rng, 0.4)[:3500] for _ in range(2))
    y, later = scenes.echo(x, path, LAG), between(8, 16)
    near = scenes.noise_under(rng, y, 40)
    if name == "double talk":
        talker = recorded.speech(voices, seed + 1, rng, 4)
        near[between(8, 12)] += talker * y.std() / talker.std()
    elif name == "path change":
        y[later] = scenes.echo(x, other, LAG)[later]
    elif name == "lost block":
        y[later] = scenes.echo(x, path, LAG + 256)[later]
    elif name == "drift":
        y = scenes.drifting(y, rng.uniform(40, 150) * (-1) ** seed)
    return Scene(x, y, near)


def rows(speech: Path | None = None, recordings: Path | None = None) -> Iterator[Row]:
    for name, (make, taps, target) in PATHS.items():
        gains = [_over_least_squares(np.random.default_rng(seed), make, taps) for seed in SEEDS]
        yield _summary(f"Closer than least squares: {name}", gains, target)
    for name, (scored, target) in SCENES.items():
        all_seeds = [make_scene(name, seed, speech) for seed in SEEDS]
        gains = [
            db(scene.left_by_speex()[scored], scene.left_by_us()[scored]) for scene in all_seeds
        ]
        yield _summary(f"More echo removed than Speex: {name}", gains, target)
    yield from _against_python_peers()
    if recordings:
        yield from _real_devices(recordings)


def _summary(what: str, gains: list[float], target: str | None) -> Row:
    unit = f"dB mean (median {np.median(gains):.1f}, worst {min(gains):.1f})"
    return Row(what, float(np.mean(gains)), unit, target)


def _over_least_squares(rng: np.random.Generator, make: Callable[..., Signal], taps: int) -> float:
    x, path = scenes.white(rng, 6), make(rng)
    d = scenes.heard(rng, x, path, LAG, snr_db=30)
    ours = identify(x, d, RATE, taps)
    batch = replace(ours, impulse_response=scenes.least_squares(x, d, taps, LAG), offset=LAG)
    return misalignment_db(batch, path, LAG) - misalignment_db(ours, path, LAG)


def _against_python_peers() -> Iterator[Row]:
    """On speech through a hybrid, where 256 taps keep them quick. They are told the delay."""
    from padasip.filters import FilterNLMS
    from pyroomacoustics.adaptive import NLMS

    rng = np.random.default_rng(0)
    x, path = scenes.speech(rng, 6), scenes.hybrid(rng)
    d = scenes.heard(rng, x, path, 0, snr_db=30)
    ours = {name: identify(x, d, RATE, 256, name) for name in ("auto", "l0-flms", "nlms")}
    padasip, pyroom = FilterNLMS(256, mu=0.5, w="zeros"), NLMS(256)
    for row, wanted in zip(
        np.lib.stride_tricks.sliding_window_view(np.pad(x, (255, 0)), 256), d, strict=True
    ):
        padasip.adapt(wanted, row[::-1])
        pyroom.update(row[-1], wanted)
    theirs = {"padasip's NLMS": padasip.w, "pyroomacoustics' NLMS": pyroom.w}
    results = {f"our `{name}`": result for name, result in ours.items()}
    results |= {
        name: replace(ours["auto"], impulse_response=w, offset=0) for name, w in theirs.items()
    }
    for name, result in results.items():
        yield Row(f"Misalignment on speech: {name}", misalignment_db(result, path, 0), "dB")


def _real_devices(folder: Path) -> Iterator[Row]:
    """Scored on the second half. Speex is given the delay that `auto` finds."""
    for name, x, d in recorded.devices(folder):
        ours, half = identify(x, d, RATE), slice(len(d) // 2, None)
        if ours.delay is not None:
            theirs = speex.cancel(recorded.lined_up(x, ours.delay), d, RATE, TAPS)[half]
            gain = db(theirs, speex.notched(ours.residual)[half])
            yield Row(f"Less residual than Speex: {name}", gain, "dB", ">= -1")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    recorded.add_options(parser)
    sys.exit(not print_table(rows(**vars(parser.parse_args()))))
