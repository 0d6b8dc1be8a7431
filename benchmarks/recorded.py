"""Recordings that whoever runs a benchmark brings: speech, and the two sides of real devices."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rtflms.files.audio import read_audio

from . import scenes
from .scenes import RATE, Signal

_AUDIO = {".wav", ".flac", ".ogg", ".mp3", ".m4a"}
# Speex's window begins this many samples before the strongest arrival.
_EARLY = 100


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--speech", type=_folder, help="recorded speech, in place of made-up")
    parser.add_argument(
        "--recordings", type=_folder, help="real pairs at 16 kHz: NAME_ref.wav and NAME_mic.wav"
    )


def speech(
    folder: Path | None, take: int, rng: np.random.Generator, seconds: int, rate: int = RATE
) -> Signal:
    """The files of a folder in turn, repeated to length. With no folder, a made-up talker."""
    if folder is None:
        return scenes.speech(rng, seconds, rate)
    files = _files(folder)
    samples = np.resize(read_audio(files[take % len(files)], 1, rate)[0], seconds * rate)
    return samples.astype(float) * (0.05 / samples.std())


def devices(folder: Path) -> Iterator[tuple[str, Signal, Signal]]:
    """The name, the reference and the microphone of each pair at 16 kHz, in Speex's frames."""
    for file in sorted(folder.glob("*_mic.wav")):
        name = file.name.removesuffix("_mic.wav")
        (x, rate), (d, _) = map(read_audio, (file.with_name(f"{name}_ref.wav"), file))
        length = min(len(x), len(d)) // 128 * 128
        if rate == RATE:
            yield name, x[:length], d[:length]


def lined_up(x: Signal, delay: float) -> Signal:
    """The reference as Speex needs it, which finds no delay by itself."""
    return scenes.echo(x, np.ones(1), max(round(delay) - _EARLY, 0))


def _files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("*") if file.suffix.lower() in _AUDIO)


def _folder(text: str) -> Path:
    if not _files(Path(text)):
        raise argparse.ArgumentTypeError(f"{text} is no folder of audio files")
    return Path(text)
