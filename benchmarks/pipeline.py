"""The whole of `auto` beside Speex's filter alone. Run it with `python -m benchmarks.pipeline`."""

import argparse
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from rtflms import Identifier, identify, identify_paths

from . import recorded, scenes, speex
from .measure import Row, cost_ratio, cpu_seconds, print_table
from .scenes import RATE, Signal

SECONDS = 20
_SIZES = ((16000, 4096, ">= 1"), (48000, 16384, ">= 2"), (48000, 49152, ">= 2"))
_TAKES = range(3)


def rows(speech: Path | None = None, recordings: Path | None = None) -> Iterator[Row]:
    """Clean noise lets the trackers rest. Speech with drift keeps every part at work."""
    rng = np.random.default_rng(7)
    for rate, taps, target in _SIZES:
        what = f"{rate // 1000} kHz, {taps:,} taps"
        noises = [scenes.white(rng, SECONDS, rate) for _ in _TAKES]
        voices = [recorded.speech(speech, take, rng, SECONDS, rate) for take in _TAKES]
        for name, takes, ppm in (
            ("noise", noises, 0),
            ("speech", voices, 0),
            ("speech with drift", voices, 100),
        ):
            ratios = [_in_a_room(rng, x, rate, taps, ppm) for x in takes]
            yield _summary(f"{what}, {name}", ratios, None if ppm else target)
    if recordings:
        yield _summary("Real devices, with nothing set", list(_on_devices(recordings)), ">= 1")
    yield from _channels(rng)
    yield from _calls(rng, speech)
    yield from _interfaces(rng)


def _summary(what: str, ratios: list[float], target: str | None) -> Row:
    unit = f"× Speex in the median (worst {min(ratios):.2f})"
    return Row(what, float(np.median(ratios)), unit, target)


def _in_a_room(rng: np.random.Generator, x: Signal, rate: int, taps: int, ppm: float) -> float:
    d = scenes.heard(rng, x, scenes.room(rng, 0.6 * taps / rate, rate), 700)
    d = scenes.drifting(d, ppm) if ppm else d
    ours, theirs = (partial(job, x, d, rate, taps) for job in (identify, speex.cancel))
    return cost_ratio(theirs, ours, 3)


def _on_devices(folder: Path) -> Iterator[float]:
    for _, x, d in recorded.devices(folder):
        if (delay := identify(x, d, RATE).delay) is not None:
            theirs = partial(speex.cancel, recorded.lined_up(x, delay), d, RATE, 4096)
            yield cost_ratio(theirs, partial(identify, x, d, RATE), 3)


def _channels(rng: np.random.Generator) -> Iterator[Row]:
    rate, taps = 48000, 16384
    x = np.column_stack([scenes.white(rng, SECONDS, rate) for _ in range(2)])
    d = np.column_stack(
        [
            sum(scenes.heard(rng, one, scenes.room(rng, 0.25, rate), 700 + 9 * m) for one in x.T)
            for m in range(10)
        ]
    )
    ours = {count: partial(identify_paths, x, d[:, :count], rate, taps) for count in (1, 8, 10)}
    ratio = cost_ratio(partial(speex.cancel, x, d[:, :8], rate, taps), ours[8], 3)
    yield Row("2 loudspeakers and 8 microphones, on noise", ratio, "× Speex", ">= 2")
    yield Row("10 microphones", cost_ratio(ours[10], ours[1], 3), "× the cost of one", "<= 10")


def _calls(rng: np.random.Generator, speech: Path | None) -> Iterator[Row]:
    """With a fixed latency, in 10 ms frames. Each call counts by the least of three runs."""
    for rate, path_s in ((16000, 0.25), (48000, 0.25), (48000, 2)):
        x = recorded.speech(speech, 0, rng, SECONDS, rate)
        d = scenes.heard(rng, x, scenes.room(rng, path_s, rate), 700)
        costs = np.min([list(_call_seconds(x, d, rate)) for _ in range(3)], axis=0)
        what = f"Fixed latency, {rate // 1000} kHz, {path_s} s path: costliest call"
        yield Row(what, 1000 * costs.max(), f"ms (mean {1000 * costs.mean():.2f})", "<= 5")


def _call_seconds(x: Signal, d: Signal, rate: int) -> Iterator[float]:
    stream, frame = Identifier(rate, fixed_latency=True), rate // 100
    for at in range(0, len(x), frame):
        start = time.thread_time()
        stream.process(x[at : at + frame], d[at : at + frame])
        yield time.thread_time() - start
    stream.flush()


def _interfaces(rng: np.random.Generator) -> Iterator[Row]:
    for rate, seconds, path_s in (
        (8000, 2, 0.02),
        (48000, 20, 0.4),
        (48000, 200, 0.4),
        (48000, 20, 2),
        (192000, 20, 0.4),
    ):
        x = scenes.white(rng, seconds, rate)
        d = scenes.heard(rng, x, scenes.room(rng, path_s, rate), rate // 10)
        what = f"`identify`, no length given: {seconds} s at {rate // 1000} kHz, {path_s} s path"
        yield Row(what, seconds / cpu_seconds(partial(identify, x, d, rate)), "× real time")
    x = scenes.white(rng, SECONDS, 48000).astype(np.float32)
    d = scenes.heard(rng, x, scenes.room(rng, 0.4, 48000), 700).astype(np.float32)
    for block in (64, 256, 4096):
        ratio = cost_ratio(partial(_in_blocks, x, d, block), partial(identify, x, d, 48000), 3)
        yield Row(f"`Identifier.process` in blocks of {block:,}", ratio, "× the cost of `identify`")


def _in_blocks(x: Signal, d: Signal, block: int) -> None:
    stream = Identifier(48000)
    for at in range(0, len(x), block):
        stream.process(x[at : at + block], d[at : at + block])
    stream.flush()
    stream.result()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    recorded.add_options(parser)
    sys.exit(not print_table(rows(**vars(parser.parse_args()))))
