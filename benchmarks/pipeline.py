"""The whole of `auto` beside Speex's filter alone. Run it with `python -m benchmarks.pipeline`."""

import sys
from collections.abc import Iterator
from functools import partial

import numpy as np

from rtflms import Identifier, identify

from . import scenes, speex
from .measure import Row, cost_ratio, cpu_seconds, print_table
from .scenes import Signal

SECONDS = 20
_SIZES = ((16000, 4096, ">= 1"), (48000, 16384, ">= 2"), (48000, 49152, ">= 2"))


def rows() -> Iterator[Row]:
    """Clean noise lets the trackers rest. Speech with drift keeps every part at work."""
    rng = np.random.default_rng(7)
    for rate, taps, target in _SIZES:
        path = scenes.room(rng, 0.6 * taps / rate, rate)
        for name, source, ppm in (
            ("noise", scenes.white, 0),
            ("speech", scenes.speech, 0),
            ("speech with drift", scenes.speech, 100),
        ):
            x = source(rng, SECONDS, rate)
            d = scenes.heard(rng, x, path, 700)
            d = scenes.drifting(d, ppm) if ppm else d
            ours, theirs = (partial(job, x, d, rate, taps) for job in (identify, speex.cancel))
            what = f"{rate // 1000} kHz, {taps:,} taps, {name}"
            yield Row(
                what, cost_ratio(theirs, ours, 3), "× Speex", target if name == "noise" else None
            )
    yield from _interfaces(rng)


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
    sys.exit(not print_table(rows()))
