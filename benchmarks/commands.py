"""The commands as a user meets them: wall-clock time and peak memory of whole processes.

python -m benchmarks.commands [--quick]
"""

import argparse
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import soundfile

from . import scenes
from .measure import Row, as_installed, print_table

# Linux starts a child's peak memory at its parent's size, so a small process does the measuring.
_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_LOOP_SECONDS = 60


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def _run(*arguments: object, **environment: str) -> Cost:
    command = [sys.executable, "-c", _METER, sys.executable, "-m", "rtflms", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=as_installed() | environment)
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, kilobytes = map(float, done.stdout.split())
    return Cost(seconds, kilobytes * 1024 / 1e6)


def _warm(*arguments: object, rounds: int = 5) -> Cost:
    """The medians of several runs, after one that fills the caches."""
    costs = [_run(*arguments) for _ in range(rounds + 1)][1:]
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def _record_room(
    file: Path, seconds: int, rate: int, decay_seconds: float = 0.2, sweep: bool = False
) -> Path:
    """White noise or a sweep, and its echo from a room 30 ms away, 40 dB above the noise."""
    rng = np.random.default_rng(0)
    time = np.arange(round(decay_seconds * rate)) / rate
    tail = rng.standard_normal(len(time)) * 10 ** (-3 * time / decay_seconds)
    room = np.concatenate([np.zeros(rate * 3 // 100), [0.5], 0.3 * tail / np.linalg.norm(tail)])
    # The convolution is circular, so that a long file can repeat it without a seam.
    frames = min(seconds, _LOOP_SECONDS) * rate
    reference = (
        np.pad(scenes.sweep(seconds - 1, rate), (0, rate)) if sweep else rng.normal(0, 0.1, frames)
    )
    echo = np.fft.irfft(np.fft.rfft(reference) * np.fft.rfft(room, frames), frames)
    with soundfile.SoundFile(file, "w", rate, 2, "PCM_24") as recording:
        for _ in range(seconds * rate // frames):
            recording.write(np.c_[reference, echo + rng.normal(0, echo.std() / 100, frames)])
    return file


def _record_array(folder: Path) -> tuple[Path, Path]:
    rng, rate, files = np.random.default_rng(0), 48_000, (folder / "ref.wav", folder / "mic.wav")
    played = [scenes.white(rng, 20, rate) for _ in range(2)]
    heard = [
        sum(scenes.heard(rng, x, scenes.room(rng, 1, rate), 900) for x in played) for _ in range(8)
    ]
    for file, rows in zip(files, (played, heard), strict=True):
        soundfile.write(file, np.transpose(rows), rate, "PCM_24")
    return files


def _start_up(folder: Path, rounds: int) -> Iterator[Row]:
    yield Row("`rtflms --help`", _warm("--help", rounds=rounds).seconds, "s", "<= 0.2")
    for rate in (16_000, 48_000):
        replay = ("replay", _record_room(folder / f"{rate}.wav", 8, rate))
        bare = _warm(*replay, rounds=rounds)
        saving = _warm(*replay, "--out", folder / "out", "--overwrite", rounds=rounds)
        yield Row(f"Warm `replay` of 8 s at {rate // 1000} kHz", bare.seconds, "s", "<= 1.5")
        yield Row("The same with `--out`", saving.seconds, "s")
    swept = _warm(
        "replay", _record_room(folder / "sweep.wav", 10, 48_000, sweep=True), rounds=rounds
    )
    yield Row("Warm `replay` of a 10 s sweep at 48 kHz", swept.seconds, "s", "<= 1.5")
    cold = _run(*replay, NUMBA_CACHE_DIR=str(folder / "empty cache"))
    yield Row("First `replay` after installing, at 48 kHz", cold.seconds, "s", "< 15")


def _other_commands(folder: Path, rounds: int) -> Iterator[Row]:
    simulate = _warm("simulate", "--headless", rounds=rounds)
    yield Row("`simulate --headless`: 10 s of a room at 48 kHz", simulate.seconds, "s")
    hall = _record_room(folder / "hall.wav", 20, 48_000, decay_seconds=2)
    long = _warm("replay", hall, "--taps", 96_000, "--out", folder / "out", "--overwrite", rounds=1)
    yield Row("`replay --out` of 20 s at 48 kHz with 96,000 taps", long.seconds, "s")
    yield Row("Its peak memory", long.megabytes, "MB", "< 300")
    many = _run("replay", *_record_array(folder), "--taps", 48_000, "--out", folder / "array")
    yield Row("`replay --out` of 20 s, 2 by 8 with 1 s paths at 48 kHz", many.seconds, "s")
    yield Row("Its peak memory", many.megabytes, "MB", "< 1000")


def _long_replay(folder: Path, minutes: int) -> Iterator[Row]:
    def replay(minutes: int) -> Cost:
        file = _record_room(folder / "long.wav", 60 * minutes, 48_000)
        return _run("replay", file, "--out", folder / "out", "--overwrite")

    short, long = replay(2), replay(minutes)
    yield Row("`replay --out` of 2 minutes at 48 kHz", short.seconds, "s")
    growth = f"<= {1.1 * minutes / 2:g}"
    yield Row(f"{minutes} minutes: time against 2", long.seconds / short.seconds, "×", growth)
    yield Row(f"{minutes} minutes: memory over 2", long.megabytes - short.megabytes, "MB", "<= 30")


def rows(quick: bool = False) -> Iterator[Row]:
    """Every figure. `quick` repeats less and replays less, to check the benchmark itself."""
    rounds = 1 if quick else 5
    with TemporaryDirectory() as folder:
        yield from _start_up(Path(folder), rounds)
        yield from _other_commands(Path(folder), rounds)
        yield from _long_replay(Path(folder), 4 if quick else 20)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer and shorter runs")
    sys.exit(not print_table(rows(parser.parse_args().quick)))
