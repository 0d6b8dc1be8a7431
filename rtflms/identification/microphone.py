"""One microphone of a stream: the search for its paths, and then their pipeline."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..dsp.arrays import Samples
from ..dsp.statistics import significant_dc
from .alignment.audio import Audio, History
from .pipeline import Pipeline
from .schedule import search_wait_s
from .solver_thread import Pending
from .solving.feedback import is_electronic
from .solving.investigation import investigate
from .solving.job import OPEN_S, Job, Knowledge, Purpose
from .stream_setup import Setup

HOLD_BACK_S = 2.0
"""The most audio that waits for the path to be found, so as to be gone over again."""


class Microphone:
    """Its residuals become final at their own pace, and wait here for the other microphones'."""

    def __init__(
        self, history: History, channel: int, setup: Setup, initial: Samples | None
    ) -> None:
        """`initial` is taps to start from, with a row for each loudspeaker."""
        self.pipeline: Pipeline | None = None
        self.final = 0
        """How many samples of residual there have been."""
        self._audio = Audio(history, range(0), channel=channel)
        self._setup, self._initial, self._unfound = setup, initial, Knowledge(0)
        self._look_at, self._position = self._audio.samples(search_wait_s(0)), 0
        self._waiting: list[Samples] = []
        self._looking: Pending[tuple[Audio, Knowledge]] | None = None

    @property
    def due(self) -> int:
        """How much audio must have arrived before there is more to do."""
        if self.pipeline:
            return self.pipeline.due
        return 0 if self._setup.timing.even else self._look_at

    def configure(self, setup: Setup) -> None:
        if setup.request != self._setup.request:
            self._looking, self._look_at = None, max(self._look_at, self._audio.history.end)
        old, self._setup = self._setup.settings.algorithms, setup
        # An algorithm that is new has had no part in the residuals that are waiting.
        rows = [old.index(name) if name in old else 0 for name in setup.settings.algorithms]
        self._waiting = [part[rows] for part in self._waiting]
        if self.pipeline:
            self.pipeline.configure(setup)

    def advance(self) -> None:
        """Do all that the audio so far allows."""
        end, even = self._audio.history.end, self._setup.timing.even
        while (
            not self.pipeline
            and (now := self._looking.due if self._looking else self._look_at) <= end
        ):
            self._looking = self._looking or self._start_look(now, Purpose.STEP)
            if self._looking.due == now:
                self._pass_through(now if even else 0)
                self._end_look(self._looking, now)
                if not self.pipeline:
                    self._pass_through(self._look_at - self._audio.samples(HOLD_BACK_S))
        if self.pipeline:
            self._collect(self.pipeline.advance())
        elif even:
            self._pass_through(end)

    def finish(self) -> None:
        """Make the rest of the residual final."""
        end = self._audio.history.end
        if not self.pipeline:
            self._end_look(self._start_look(end, Purpose.RESULT), end)
        if self.pipeline:
            self._collect(self.pipeline.advance() + self.pipeline.finish())
        self._pass_through(end)

    def take(self, stop: int) -> Samples:
        """The waiting residuals up to this sample, with a row for each algorithm."""
        parts = self._waiting
        whole = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
        count = whole.shape[1] - (self.final - stop)
        self._waiting = [whole[:, count:]] if stop < self.final else []
        return whole[:, :count]

    def _start_look(self, now: int, purpose: Purpose) -> Pending[tuple[Audio, Knowledge]]:
        audio = self._audio.until(now)
        self._look_at = now + audio.samples(search_wait_s(now / audio.samplerate))
        can_wait = self._look_at <= audio.samples(HOLD_BACK_S) and purpose is Purpose.STEP
        work = partial(
            _look, Job(audio, self._setup.request, now, purpose), self._unfound, can_wait
        )
        samples = min(now, audio.samples(OPEN_S)) * audio.loudspeakers
        return self._setup.timing.solver.start(work, now, samples)

    def _end_look(self, look: Pending[tuple[Audio, Knowledge]], now: int) -> None:
        (audio, found), self._looking = look.outcome(), None
        self._unfound, self._look_at = Knowledge(0, tried=found.tried), max(self._look_at, now)
        if found.estimate:
            first = min(found.estimate.model.start, self.final)
            self._position = self.final if self._setup.timing.even else first
            found = replace(found, start=first)
            self.pipeline = Pipeline(audio, found, self._setup, self._position)
            if self._initial is not None:
                self.pipeline.start_from(self._initial)

    def _pass_through(self, stop: int) -> None:
        """With no path, the residual is the microphone."""
        if stop > self.final:
            d = self._audio.history.microphones.read(self._audio.channel, self.final, stop)
            self._waiting.append(np.tile(d, (len(self._setup.settings.algorithms), 1)))
            self.final = stop

    def _collect(self, parts: list[Samples]) -> None:
        """Audio that was passed through is gone over again, but not returned again."""
        for part in parts:
            self._position += part.shape[1]
            if self._position > self.final:
                self._waiting.append(part[:, self.final - self._position :])
                self.final = self._position


def _look(job: Job, unfound: Knowledge, can_wait: bool) -> tuple[Audio, Knowledge]:
    """The audio with its reference's DC offsets, and any path that it holds."""
    oldest = job.ago(2 * OPEN_S) - job.request.delays.stop
    played = job.audio.history.references.read(slice(None), max(oldest, 0), job.stop)
    if not played.any():
        return job.audio, unfound
    recent = played[:, -job.audio.samples(HOLD_BACK_S) :]
    audio = replace(job.audio, reference_dc=tuple(map(significant_dc, recent)))
    found = investigate(replace(job, audio=audio), unfound)
    if found.estimate:
        # A loop takes longer to show than its amplifier, which would cancel the talker meanwhile.
        if can_wait and is_electronic(audio, found.estimate, job.stop):
            return audio, replace(found, estimate=None)
        found.estimate.make_ready()
    return audio, found
