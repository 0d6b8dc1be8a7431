"""Echo paths to simulate. The built-in ones are synthetic, and the same for every seed."""

from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..analysis import Response
from ..filters.systems import SYSTEMS
from ..settings import Layout

Taps = NDArray[np.float64]
Reflections = tuple[tuple[float, float], ...]
"""Each one's time after the direct sound in ms, and its gain against that."""
Scene = tuple[tuple[Response, ...], ...]
"""A row for each microphone, with the path from each loudspeaker."""

DEFAULT_SAMPLERATE = 48_000
SHORT_PATH_SAMPLERATE = 8_000
"""For paths of a few dozen or hundred taps, which converge too fast to watch at higher rates."""

_REFLECTIONS = ((2.9, 0.42), (5.3, -0.31), (8.1, 0.26), (12.4, -0.18))
_SOUND_METRES_PER_SECOND = 343.0


def _times(seconds: float, samplerate: int) -> Taps:
    return np.arange(round(seconds * samplerate)) / samplerate


def _scaled(taps: Taps, gain_db: float) -> Taps:
    """The taps with their frequency response peaking at `gain_db`."""
    return taps * 10 ** (gain_db / 20) / np.abs(np.fft.rfft(taps, 4 * len(taps))).max()


def _bandpass(seconds: float, samplerate: int, low_hz: float, high_hz: float, q: float) -> Taps:
    """The response of a second-order highpass and two such lowpasses in series."""
    frames = len(_times(seconds, samplerate))
    s = 1j * np.fft.rfftfreq(4 * frames, 1 / samplerate)
    low, high = s / low_hz, s / high_hz
    response = low**2 / (low**2 + low / q + 1) / (high**2 + high / q + 1) ** 2
    return np.fft.irfft(response)[:frames]


def _loopback(samplerate: int) -> Taps:
    """A cable from the output to the input."""
    return np.ones(1)


def _hybrid(samplerate: int) -> Taps:
    """The leak across a telephone's two-to-four-wire hybrid: a few ms in the voice band."""
    return _scaled(_bandpass(0.008, samplerate, 300, min(2500, 0.3 * samplerate), 0.9), -6)


def _subwoofer(samplerate: int) -> Taps:
    """A smooth, slow response between 30 and 100 Hz."""
    return _scaled(_bandpass(0.12, samplerate, 30, 100, 0.8), 0)


def _room(samplerate: int, seed: int = 1, reflections: Reflections = _REFLECTIONS) -> Taps:
    """Direct sound, a few reflections, and a dense tail that falls by 60 dB in 0.25 s."""
    reverberation_seconds = 0.25
    time = _times(reverberation_seconds, samplerate)
    tail = np.random.default_rng(seed).standard_normal(len(time))
    tail *= 10 ** (-3 * time / reverberation_seconds) * np.minimum(time / 0.015, 1) ** 2
    # Walls and air absorb the treble.
    taps = np.convolve(tail, [0.7, 0.3])[: len(time)]
    taps *= 0.6 / np.linalg.norm(taps)
    for ms, gain in ((0, 1.0), *reflections):
        taps[round(ms * samplerate / 1000)] += gain
    return 0.3 * taps


def _steps(samplerate: int) -> Taps:
    """Hidden sparsity: no tap is zero, yet only eight differ from the one before."""
    levels = (1.0, 0.55, -0.7, -0.3, 0.45, -0.2, 0.12)
    lengths = (20, 28, 32, 36, 40, 48, 52)
    return _scaled(np.repeat(levels, lengths), 0)


BUILT_IN: dict[str, tuple[Callable[[int], Taps], int]] = {
    "loopback": (_loopback, DEFAULT_SAMPLERATE),
    "hybrid": (_hybrid, SHORT_PATH_SAMPLERATE),
    "room": (_room, DEFAULT_SAMPLERATE),
    "subwoofer": (_subwoofer, DEFAULT_SAMPLERATE),
    "steps": (_steps, SHORT_PATH_SAMPLERATE),
}
"""Each path's maker, which takes any sample rate, and the rate to use when none is given."""


class _Placing(NamedTuple):
    """Where loudspeakers and microphones stand in a room, as x + yj in metres."""

    loudspeakers: tuple[complex, ...]
    microphones: tuple[complex, ...]
    samplerate: int


SCENES = {
    "stereo-room": _Placing((-1, 1), (-0.55 + 1.6j, 0.3 + 1.9j), DEFAULT_SAMPLERATE),
    "array": _Placing((-0.5, 0.5), tuple(x + 0.5j for x in (-0.1, -0.02, 0.06, 0.14)), 16_000),
}
"""The built-in paths that have several loudspeakers and microphones."""
PATH_NAMES = (*BUILT_IN, *SCENES, *SYSTEMS)
"""Every path that can be simulated by name."""


def layout_of(path: str) -> Layout:
    """The channels of what the `path` setting names. They cannot change during a run."""
    if placing := SCENES.get(path):
        return Layout.counted(len(placing.loudspeakers), len(placing.microphones))
    return Layout()


def built_in_scene(name: str, samplerate: int | None) -> Scene:
    """One of SCENES. Distance sets each path's delay and level, and each has its own echoes."""
    loudspeakers, microphones, own_rate = SCENES[name]
    rate, distances = samplerate or own_rate, abs(np.subtract.outer(microphones, loudspeakers))

    def path(seed: int, metres: float) -> Response:
        stretch = np.random.default_rng([seed, 1]).uniform(0.7, 1.3, len(_REFLECTIONS))
        reflections = tuple((ms * s, g) for (ms, g), s in zip(_REFLECTIONS, stretch, strict=True))
        taps = _room(rate, seed, reflections) * distances.min() / metres
        return Response(taps, rate, round(metres / _SOUND_METRES_PER_SECOND * rate))

    seeds = count(2)
    return tuple(tuple(path(next(seeds), metres) for metres in row) for row in distances)


def built_in_path(name: str, samplerate: int | None) -> Response:
    """A built-in path, at its own rate unless one is given."""
    make, own_rate = BUILT_IN[name]
    return Response(make(samplerate or own_rate), samplerate or own_rate)


def moved(path: Response) -> Response:
    """The path after a move: half a metre longer, a little weaker, and with a new reflection."""
    later, reflected = (max(round(seconds * path.samplerate), 1) for seconds in (0.0015, 0.004))
    taps = 0.8 * np.pad(path.taps, (later, reflected - later))
    taps -= 0.3 * np.pad(path.taps, (reflected, 0))
    return Response(taps, path.samplerate, path.offset)
