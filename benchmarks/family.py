"""What the self-scaled F-LMS gains on measured paths, by its feature and by its decorrelation.

Run it with `python -m benchmarks.family FOLDER`. The folder holds impulse responses in `rooms/`,
ITU-T G.168's hybrids as text in `g168/`, and audio in `speech/` and `music/`. A gain is how many dB
closer to the true path a filter ends.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soxr
from scipy import signal

from rtflms.files.audio import read_audio
from rtflms.filters import create
from rtflms.settings import FilterSettings

from .measure import Row, print_table

RATE, LEAD_TAPS = 16_000, 128
FILTERS = {
    "NLMS": ("nlms", "none"),
    "no feature": ("flms", "none"),
    "F-LMS, lowpass": ("flms", "lowpass"),
    "l0-F-LMS, lowpass": ("l0-flms", "lowpass"),
    "F-LMS": ("flms", "auto"),
    "l0-F-LMS": ("l0-flms", "auto"),
}
LOUDSPEAKERS = {
    "subwoofer": (120, "low"),
    "woofer": (2000, "low"),
    "midrange": ((400, 4000), "band"),
}

rng = np.random.default_rng(0)


def rows(data: Path) -> Iterator[Row]:
    """Every figure of this benchmark."""
    yield from _features(data)
    yield from _inputs(data)


def _features(data: Path) -> Iterator[Row]:
    rooms = _audio(data / "rooms", 48_000)
    groups = {
        "rooms": rooms,
        "hybrids": [soxr.resample(np.pad(path, 20), 8000, 48_000) for path in _hybrids(data)],
    }
    for name, (hz, side) in LOUDSPEAKERS.items():
        sections = signal.butter(4, hz, side, fs=48_000, output="sos")
        groups[f"{name} in rooms"] = [signal.sosfilt(sections, room) for room in rooms]
    for name, paths in groups.items():
        runs = [
            _misses(rng.standard_normal(144_000), _start(path, 1600), 2048, 30) for path in paths
        ]
        yield from _gains(f"White noise at 48 kHz, {name}", runs, "no feature")


def _inputs(data: Path) -> Iterator[Row]:
    highpass = signal.butter(2, 40, "high", fs=RATE, output="sos")
    rooms = [signal.sosfilt(highpass, room) for room in _audio(data / "rooms", RATE)]
    groups = {
        "hybrids": (_hybrids(data), 1024),
        "steps": ([np.repeat([1, 0.7, 0.4, 0.6, 0.2], 140)] * 3, 1024),
        "decaying noise": (rng.standard_normal((3, 700)) * np.exp(-np.arange(700) / 300), 1024),
        "rooms": ([room[:1900] for room in rooms], 2048),
    }
    inputs = {
        "White noise": list(rng.standard_normal((8, 6 * RATE))),
        "Pink noise": [_pink(10 * RATE) for _ in range(8)],
        "Speech": [np.resize(x, 12 * RATE) for x in _audio(data / "speech", RATE)],
        "Music": [np.resize(x, 12 * RATE) for x in _audio(data / "music", RATE)],
    }
    for kind, signals in inputs.items():
        for name, (paths, taps) in groups.items():
            runs = [_misses(signals[n % len(signals)], p, taps, 30) for n, p in enumerate(paths)]
            yield from _gains(f"{kind}, {name}", runs, "NLMS")
    for kind in ("Speech", "Music"):
        runs = [_misses(x, room[:3500], 4096, 40) for x in inputs[kind] for room in rooms]
        yield from _gains(f"{kind}, rooms of 4,096 taps at 40 dB SNR", runs, "NLMS")


def _gains(what: str, runs: list[dict[str, float]], baseline: str) -> Iterator[Row]:
    names = list(FILTERS)
    yield Row(f"{what}: misalignment, {baseline}", np.mean([run[baseline] for run in runs]), "dB")
    for name in names[names.index(baseline) + 1 :]:
        yield Row(f"{what}: gain, {name}", np.mean([r[baseline] - r[name] for r in runs]), "dB")


def _misses(x: np.ndarray, path: np.ndarray, taps: int, snr_db: float) -> dict[str, float]:
    path = np.pad(path / np.linalg.norm(path), (LEAD_TAPS, taps - LEAD_TAPS - len(path)))
    echo = signal.fftconvolve(x, path)[: len(x)]
    d = echo + echo.std() * 10 ** (-snr_db / 20) * rng.standard_normal(len(x))
    misses = {}
    for name, (algorithm, feature) in FILTERS.items():
        adaptive = create(algorithm, FilterSettings(feature=feature), taps, RATE)
        adaptive.process(x, d)
        misses[name] = 20 * np.log10(np.linalg.norm(adaptive.weights - path))
    return misses


def _start(path: np.ndarray, taps: int) -> np.ndarray:
    """From just before the first arrival, with a faded end."""
    path = path[max(np.argmax(abs(path) > 0.02 * abs(path).max()) - 60, 0) :][:taps]
    return path * signal.windows.tukey(2 * len(path), 0.2)[len(path) :]


def _pink(length: int) -> np.ndarray:
    hz = np.maximum(np.fft.rfftfreq(length, 1 / RATE), 20)
    return np.fft.irfft(np.fft.rfft(rng.standard_normal(length)) / np.sqrt(hz))


def _audio(folder: Path, rate: int) -> list[np.ndarray]:
    return [read_audio(file, samplerate=rate)[0] for file in sorted(folder.iterdir())]


def _hybrids(data: Path) -> list[np.ndarray]:
    return [np.loadtxt(file) for file in sorted((data / "g168").iterdir())]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print_table(rows(Path(sys.argv[1])))
