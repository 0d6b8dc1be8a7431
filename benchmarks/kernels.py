"""The filters against each other, against their peers, and on awkward input.

Run it with `python -m benchmarks.kernels`. Every figure is processor time on one thread.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.signal import fftconvolve

from rtflms import Identifier
from rtflms.filters import (
    LMS,
    NLMS,
    PLMS,
    RLS,
    AdaptiveFilter,
    AffineProjection,
    FeatureLMS,
    create,
)
from rtflms.settings import FilterSettings

from . import peers_lms
from .measure import Job, Row, cost_ratio, cpu_seconds, print_table

Make = Callable[[int, str], AdaptiveFilter]

# Each job multiplies about this many taps by samples: some 5 ms of LMS. Many short rounds resist
# a busy machine better than a few long ones.
WORK = 5e7
ROUNDS = 15
VARIANT_TAPS = 2048
RATE = 48_000


def _lms(taps: int, dtype: str = "float32") -> AdaptiveFilter:
    return LMS(taps, 0.5 / taps, dtype=dtype)


def _flms(feature: str, lam: float = 0.0) -> Make:
    return lambda taps, dtype: FeatureLMS(taps, 0.5 / taps, feature=feature, lam=lam, dtype=dtype)


def _self_scaled(algorithm: str) -> Make:
    return lambda taps, dtype: create(algorithm, FilterSettings(), taps, RATE, dtype)


_l0_flms = _flms("lowpass", 0.005)

# Each variant, and how many times the cost of LMS it may take.
VARIANTS: dict[str, tuple[Make, float]] = {
    "F-LMS, lowpass": (_flms("lowpass"), 2),
    "F-LMS, highpass": (_flms("highpass"), 2),
    "F-LMS, lowpass spaced by 4": (_flms("lowpass:spacing=4"), 2),
    "l0-F-LMS, lowpass": (_l0_flms, 3),
    "l0-F-LMS, highpass": (_flms("highpass", 0.005), 3),
    "F-LMS, nested twice": (_flms("lowpass:nested=2"), 5),
    "F-LMS, bandpass": (_flms("bandpass:hz=0.1"), 5),
    "F-LMS, linear phase": (_flms("linear-phase"), 5),
    "l0-F-LMS, nested twice": (_flms("lowpass:nested=2", 0.005), 5),
    "NLMS": (lambda taps, dtype: NLMS(taps, dtype=dtype), 5),
    "PLMS": (lambda taps, dtype: PLMS(taps, 0.5 / taps, dtype=dtype), 5),
    "Self-scaled PLMS": (_self_scaled("plms"), 5),
    "Affine projection of order 4": (lambda taps, dtype: AffineProjection(taps, dtype=dtype), 6),
}


def rows() -> Iterator[Row]:
    """Every figure of this benchmark."""
    yield from _speeds()
    yield from _variants()
    yield from _peers()
    yield from _baselines()
    yield from _blocks()
    yield from _cliffs()


def _signals(taps: int, dtype: str = "float32", least: int = 0) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(taps)
    x = rng.standard_normal(max(int(WORK / (taps + 150)), least))
    d = np.convolve(x, np.full(20, 0.4))[: len(x)] + 0.1 * rng.standard_normal(len(x))
    return x.astype(dtype), d.astype(dtype)


def _job(make: Make, taps: int, dtype: str = "float32") -> Job:
    return partial(make(taps, dtype).process, *_signals(taps, dtype))


def _speeds() -> Iterator[Row]:
    for name, make in {"LMS": _lms, "l0-F-LMS": _l0_flms}.items():
        for taps in (40, 512, 2048, 8192):
            job = _job(make, taps)
            seconds = min(cpu_seconds(job) for _ in range(ROUNDS))
            yield Row(
                f"{name}, {taps:,} taps", 1e9 * seconds / len(_signals(taps)[0]), "ns a sample"
            )


def _variants() -> Iterator[Row]:
    lms = _job(_lms, VARIANT_TAPS)
    for name, (make, most) in VARIANTS.items():
        ratio = cost_ratio(_job(make, VARIANT_TAPS), lms, ROUNDS)
        yield Row(f"{name}, {VARIANT_TAPS:,} taps: cost against LMS", ratio, "×", f"<= {most}")
    for taps in (512, VARIANT_TAPS, 8192):
        worst = max(
            cost_ratio(_job(make, taps, "float64"), _job(make, taps))
            for make in (_lms, *(make for make, _ in VARIANTS.values()))
        )
        yield Row(f"float64 against float32, {taps:,} taps, worst variant", worst, "×", "<= 2.5")


def _peers() -> Iterator[Row]:
    for taps in (512, 2048, 8192):
        yield from _race("LMS", _lms, "a plain C loop", peers_lms.plain_c, taps, ">= 1.5")
    ours = partial(_race, "l0-F-LMS", _l0_flms)
    for taps in (40, 100, 500, 2048, 8192):
        yield from ours(
            "liquid-dsp's NLMS", peers_lms.liquid, taps, ">= 3" if taps < 500 else ">= 8"
        )
    for taps in (40, 500, 8192):
        yield from ours("padasip's LMS", peers_lms.padasip, taps, ">= 10", samples=1000)
        yield from ours(
            "pyroomacoustics' NLMS", peers_lms.pyroomacoustics, taps, None, samples=1000
        )


def _baselines() -> Iterator[Row]:
    """In double precision, as padasip is."""
    cases = (("AP", AffineProjection, (16, 500, 8192), 1000), ("RLS", RLS, (16, 100, 500), 100))
    for kind, make, lengths, samples in cases:
        for taps in lengths:
            x, d = (signal[: 20 * samples] for signal in _signals(taps, "float64", 20 * samples))
            if theirs := peers_lms.padasip(taps, 0, x[:samples], d[:samples], kind):
                ratio = 20 * cost_ratio(theirs, partial(make(taps).process, x, d))
                yield Row(f"{kind}, {taps:,} taps: speed against padasip's", ratio, "×", ">= 10")


def _blocks() -> Iterator[Row]:
    """The share of one core that audio takes, in calls of 10 ms at 48 kHz."""
    rng, seconds = np.random.default_rng(0), 12
    x = rng.standard_normal(seconds * RATE)
    path = rng.standard_normal(90_000) * np.exp(-np.arange(90_000) / 15_000) / 100
    d = fftconvolve(x, path)[: len(x)] + 0.01 * rng.standard_normal(len(x))
    stream = Identifier(RATE, 2 * RATE, "l0-flms")
    lengths = (64, 384, 2048, 16_384, 2 * RATE)
    filters = {f"{n:,} taps": _self_scaled("l0-flms")(n, "float32") for n in lengths}
    for name, one in (filters | {"96,000 taps, with the whole identifier": stream}).items():
        one.prepare()
        calls = map(one.process, x.reshape(-1, RATE // 100), d.reshape(-1, RATE // 100))
        share = 100 * cpu_seconds(partial(list, calls)) / seconds
        yield Row(f"Self-scaled l0-F-LMS, {name}", share, "% of a core", "< 25")


def _race(
    name: str,
    make: Make,
    peer_name: str,
    peer: Callable[..., Job | None],
    taps: int,
    target: str | None,
    samples: int | None = None,
) -> Iterator[Row]:
    """Speed against a peer. One that is slow gets only `samples`, and is judged by the sample."""
    # liquid-dsp does not adapt until it has seen a filter's length of input.
    x, d = _signals(taps, least=8 * taps)
    theirs = peer(taps, 0.5 / taps, x[:samples], d[:samples])
    if theirs is None:
        print(f"Left out: {peer_name}, for want of its library or a C compiler.", file=sys.stderr)
        return
    ratio = cost_ratio(theirs, partial(make(taps, "float32").process, x, d))
    what = f"{name}, {taps:,} taps: speed against {peer_name}"
    yield Row(what, ratio * len(x) / len(x[:samples]), "×", target)


def _cliffs() -> Iterator[Row]:
    makes = (_lms, _l0_flms, _self_scaled("nlms"))
    for taps in (512, 2048):
        x, d = _signals(taps)
        fade = np.geomspace(1e-30, 1e-45, len(x)).astype(np.float32)
        cases = {f"calls of {n:,} frames": (x, d, n) for n in (64, 256, 4096)}
        cases["silence"] = (0 * x, 0 * d, len(x))
        cases["a fade through denormals"] = (fade * x, fade * d, len(x))
        for case, signals in cases.items():
            worst = max(
                cost_ratio(_in_blocks(make(taps, "float32"), *signals), _job(make, taps), ROUNDS)
                for make in makes
            )
            yield Row(f"{taps:,} taps, {case}: worst cost against long noise", worst, "×", "<= 2")


def _in_blocks(adaptive: AdaptiveFilter, x: np.ndarray, d: np.ndarray, frames: int) -> Job:
    adaptive.process(*_signals(adaptive.taps))  # so that the taps are not simply zeros

    def job() -> None:
        for start in range(0, len(x), frames):
            adaptive.process(x[start : start + frames], d[start : start + frames])

    return job


if __name__ == "__main__":
    sys.exit(not print_table(rows()))
