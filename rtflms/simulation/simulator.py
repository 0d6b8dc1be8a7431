"""Simulated loudspeakers, echo paths and microphones.

Audio is rendered in chunks whose edges depend only on the settings and on the frames at which
they change. So a seed gives the same samples however they are read.
"""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..analysis import Response
from ..audio.block import Block
from ..audio.stimulus import FALL_SECONDS, RISE_SECONDS, Stimulus, looped
from ..dsp.resampler import Sinc, resampled
from ..settings import SCENE_KEYS, Settings, differences
from .echo import Echo
from .paths import Scene, moved
from .talker import make_talker

DROPOUT_SECONDS = 0.005
FIRST_WORD_SECONDS = 2.0
"""A talker who is there from the start waits this long, so that there is an estimate to damage."""

_NOISE_STREAM, _TALKER_STREAM = 1, 2
# As in a real converter, the second clock's band ends a little below half the rate. It is flat to
# 88% of that, and aliases are 90 dB down, so the path is the same at every fraction of a sample.
_CONVERTER = Sinc(reach=48, cutoff=0.94, kaiser_beta=9.0)


class Simulator:
    """Gives reference and microphone frames, and knows the true paths between them."""

    def __init__(self, settings: Settings, stimulus: Stimulus, scene: Scene) -> None:
        self.samplerate = scene[0][0].samplerate
        self._loudspeakers, self._width = len(scene[0]), len(scene[0]) + len(scene)
        self.position = 0
        self._settings = settings
        self._stimulus = stimulus
        self._chunk = np.zeros((0, self._width), np.float32)
        # The stimulus's gain runs in straight lines between these frames.
        self._gain_frames = [0, self._frames(RISE_SECONDS)]
        self._gains = [0.0, stimulus.gain(settings.level)]
        # The delay that drift had added at a frame, and the delay that dropouts have added.
        self._drifted, self._drifted_at = 0.0, 0
        self._slip = 0
        self._last_dropout = 0
        self._first_word = self._frames(FIRST_WORD_SECONDS)
        self._set_paths(scene)

    def configure(self, settings: Settings, scene: Scene | None = None) -> None:
        """Take up settings from the next frame on, and as many other paths if they are given."""
        old = self._settings
        if differences(old, settings).keys().isdisjoint(SCENE_KEYS):
            return
        self._drifted, self._drifted_at = self._drift_at(self.position), self.position
        self._settings = settings
        self._chunk = self._chunk[:0]
        if scene is not None:
            self._set_paths(scene)
        if settings.level != old.level:
            self._glide_to(self._stimulus.gain(settings.level))
        if old.talker is None:
            self._first_word = self.position
        if settings.dropout_every != old.dropout_every:
            self._last_dropout = self.position

    def read(self, most: int) -> Block:
        """Up to `most` frames, or the gap that comes first."""
        gap = None
        if not len(self._chunk):
            if self.position == self._next_dropout():
                gap = self._drop()
            else:
                self._chunk = self._render(self._chunk_frames())
        frames, self._chunk = self._chunk[:most], self._chunk[most:]
        self.position += len(frames)
        return Block(frames, gap)

    def true_paths(self, frame: int) -> Scene:
        """Each whole path, bulk delay included, at a frame of the recent past."""
        delay, scene = self._delay_at(frame), self._echo_at(frame).scene
        return tuple(tuple(self._delayed(path, delay) for path in row) for row in scene)

    def _delayed(self, path: Response, delay: float) -> Response:
        delay += path.offset
        if not self._has_second_clock():
            return Response(path.taps, self.samplerate, round(delay))
        whole = math.floor(delay)
        taps = np.convolve(path.taps, _CONVERTER.weights(delay - whole))
        return Response(taps, self.samplerate, whole + 1 - _CONVERTER.reach)

    def _frames(self, seconds: float) -> int:
        return round(seconds * self.samplerate)

    def _set_paths(self, scene: Scene) -> None:
        self._echo = Echo(scene)
        self._moved_echo: Echo | None = None
        # With no echo to go by, noise and talker are set against the stimulus's level.
        self._echo_rms = self._echo.rms(self._stimulus.table) or 1.0

    def _echo_at(self, frame: int) -> Echo:
        if frame < self._change_frame():
            return self._echo
        if self._moved_echo is None:
            self._moved_echo = Echo(tuple(tuple(map(moved, row)) for row in self._echo.scene))
        return self._moved_echo

    def _change_frame(self) -> float:
        seconds = self._settings.change_at
        return math.inf if seconds is None else self._frames(seconds)

    def _next_dropout(self) -> float:
        seconds = self._settings.dropout_every
        return math.inf if seconds is None else self._last_dropout + self._frames(seconds)

    def _drop(self) -> int:
        """Lose a block of the microphone, or gain one back, so that the delay stays in range."""
        self._slip = 0 if self._slip else -self._frames(DROPOUT_SECONDS)
        self._last_dropout = self.position
        # A driver's flag does not say how much was lost.
        return 0

    def _drift_at(self, frame: int) -> float:
        return self._drifted + self._settings.drift * 1e-6 * (frame - self._drifted_at)

    def _delay_at(self, frame: int) -> float:
        return self._frames(self._settings.delay / 1000) + self._slip + self._drift_at(frame)

    def _has_second_clock(self) -> bool:
        return bool(self._settings.drift or self._drifted)

    def _glide_to(self, gain: float) -> None:
        # A microphone that leads has already heard some of the future, which must stay as it was.
        start = self.position + max(-math.floor(self._delay_at(self.position)), 0)
        now = float(np.interp(start, self._gain_frames, self._gains))
        kept = int(np.searchsorted(self._gain_frames, start))
        end = start + self._frames(RISE_SECONDS if gain > now else FALL_SECONDS)
        self._gain_frames[kept:] = start, end
        self._gains[kept:] = now, gain

    def _chunk_frames(self) -> int:
        ends = (self._change_frame(), self._next_dropout())
        ahead = (end - self.position for end in ends if end > self.position)
        return int(min([self._echo_at(self.position).chunk_frames, *ahead]))

    def _render(self, frames: int) -> NDArray[np.float32]:
        settings, start = self._settings, self.position
        echo_rms = self._echo_rms * self._gains[-1]
        rng = np.random.default_rng([settings.seed, _NOISE_STREAM, start])
        channels = np.empty((self._width, frames), np.float32)
        channels[: self._loudspeakers] = self._played(start, frames)
        microphones = rng.standard_normal(dtype=np.float32, out=channels[self._loudspeakers :])
        microphones *= echo_rms * 10 ** (-settings.snr / 20)
        microphones += self._heard(start, frames)
        if settings.talker is not None:
            speech = looped(self._speech, start - self._first_word, frames)
            speech[: max(self._first_word - start, 0)] = 0
            microphones += speech * (echo_rms * 10 ** (settings.talker / 20))
        return channels.T

    @cached_property
    def _speech(self) -> NDArray[np.float32]:
        rng = np.random.default_rng([self._settings.seed, _TALKER_STREAM])
        return make_talker(self.samplerate, rng)

    def _played(self, start: int, frames: int) -> NDArray[np.float32]:
        samples = self._stimulus.played(start, frames)
        if start >= self._gain_frames[-1]:
            samples *= self._gains[-1]
        else:
            gains = np.interp(np.arange(start, start + frames), self._gain_frames, self._gains)
            samples *= gains.astype(np.float32)
        return samples

    def _heard(self, start: int, frames: int) -> NDArray[np.float32]:
        echo, first = self._echo_at(start), start - self._delay_at(start)
        if not self._has_second_clock():
            return echo.of(self._played, round(first), frames)
        slope, margin = self._settings.drift * 1e-6, _CONVERTER.reach + 1
        origin = math.floor(first) - margin
        sound = echo.of(self._played, origin, math.ceil(frames * (1 - slope)) + 2 * margin + 1)
        place = 0, origin - first, slope, 0, frames
        return np.stack([resampled(row, *place, _CONVERTER) for row in sound])
