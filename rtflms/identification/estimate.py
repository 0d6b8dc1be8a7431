"""What is known of one microphone's paths. Nothing here ever changes, so trials need no undoing."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..dsp.arrays import Samples
from ..dsp.signals import TINY, stretch
from ..dsp.statistics import energy
from .alignment.clock_map import ClockMap
from .alignment.extent import best_place, hull
from .alignment.sweep import Sweep
from .estimators.fit import Fit, Memory
from .path_estimate import PathEstimate

# Two seconds.
_LEAST_OPEN_FRAMES = 64


@dataclass(frozen=True)
class Model:
    """Where a solve starts from."""

    clock: ClockMap
    window: range
    """The lags that are solved for."""
    guess: Samples
    """The taps, with a row for each loudspeaker."""
    start: int
    """The first sample of the open audio."""
    memory: Memory
    """The audio before that."""
    settled_error: float = 0.0
    """The residual's power when the estimate had last settled, or 0 if it has not."""
    last_error: float = 0.0
    """The same after the last solve."""

    @property
    def remembers(self) -> bool:
        return bool(self.memory.energies.any())

    @classmethod
    def blank(cls, loudspeakers: int, clock: ClockMap, window: range, start: int) -> "Model":
        memory = Memory.empty(loudspeakers, len(window))
        return cls(clock, window, memory.taps, start, memory)

    def moved(self, window: range) -> "Model":
        if window == self.window:
            return self
        first, stop = window.start - self.window.start, window.stop - self.window.start
        guess, memory = stretch(self.guess, first, stop), self.memory.moved(first, stop)
        settled_error = self.settled_error * (first >= 0 and stop <= len(self.window))
        return replace(self, window=window, guess=guess, memory=memory, settled_error=settled_error)


@dataclass(frozen=True)
class Estimate:
    """Every loudspeaker's path, in one window and on one clock, as of the sample `stop`."""

    model: Model
    fit: Fit
    stop: int
    colours: Samples
    """For each loudspeaker, the spectrum of the noise, on the scale of the fit's weights."""
    paths: tuple[PathEstimate, ...]
    loudest: int
    """The loudspeaker whose path stands out most."""
    shown: range
    """The lags that the filters hold: the window, or as many of its taps as were asked for."""
    wanted: range
    """The window for the next solve."""
    sweep: Sweep | None = None
    optimism: float = 1.0
    """How much more the taps would leave of new audio than they leave of their own."""
    committed: Model | None = None
    """The model with some or all of the open audio folded into its memory."""
    amplifier: int = 0
    """In a closed loop, the samples by which the reference follows the microphone. Otherwise 0."""
    interference: Samples | None = None
    """For one pass of a sweep, by row and bin: how many times other sound has raised the noise."""
    unheard: Samples | None = None
    """For one, by row, frame of the taps and bin: the share whose echo has not come yet."""
    slip_error: Samples | None = None
    """For one with a slip, by bin: the squared relative error that mending it has left."""
    brief: bool = False
    """Whether the memory is so short that what is committed must never be opened again."""

    @cached_property
    def taps(self) -> Samples:
        """After the penalty, with a row for each loudspeaker."""
        return np.array([path.penalised.taps for path in self.paths])

    def make_ready(self) -> None:
        """Work out now, on this thread, what predicting with it will ask for."""
        _ = self.taps, self.fit.error

    @property
    def peak(self) -> int:
        """The lag of the loudest path's largest tap."""
        return self.paths[self.loudest].peak

    @property
    def frame(self) -> int:
        """The frame in which the taps are judged."""
        return self.paths[0].frame

    @property
    def lags(self) -> range:
        """Those at which any path stands above the noise."""
        return hull(*(path.lags for path in self.paths if path.heard))

    def onward(self, stop: int) -> Model:
        """Where a solve up to `stop` starts from. The penalised taps hold no noise for it to undo.

        A scrap of audio shows neither its noise nor its drift, so it joins the audio before it.
        Once both are settled, less will do.
        """
        model, least = self.model, _LEAST_OPEN_FRAMES * self.frame
        enough = least // 4 if self.settled and model.clock.exact else least
        if self.committed and (
            self.brief
            or stop - self.committed.start >= enough
            or self.stop - model.start > 4 * least
        ):
            model = self.committed
        return replace(model, guess=self.taps, last_error=self.fit.error).moved(self.wanted)

    @property
    def settled(self) -> bool:
        """Whether its window and its drift stand, so that none of its audio stays open."""
        return bool(self.committed and self.committed.settled_error)

    @property
    def shows_time(self) -> bool:
        """Whether the reference can show drift, a slip or a change."""
        return self.sweep is None or self.sweep.repeats

    @property
    def explained_db(self) -> float:
        """The echo that the fits have removed from their audio, less what chance would."""
        fit = self.fit
        heard = fit.microphone * fit.samples + fit.memory.energies[1]
        left = fit.error * self.optimism * fit.samples + fit.memory.energies[2]
        return float(10 * np.log10((heard + TINY) / (left + TINY)))

    def showing(self, taps: int | None) -> "Estimate":
        """With this many taps for the filters, or with None the whole window."""
        window = self.model.window
        if taps is None:
            return replace(self, shown=window)
        inside = range(self.lags.start - window.start, self.lags.stop - window.start)
        first = window.start + best_place(self.fit.taps, inside, taps)
        if taps <= len(window):
            first = min(max(first, window.start), window.stop - taps)
        if self.amplifier:  # Earlier lags hold the microphone itself.
            first = max(first, 0)
        return replace(self, shown=range(first, first + taps))

    def resuming(self, start: int) -> "Estimate":
        """After a pause, whose audio is left out. All before it must have been committed."""
        model = replace(self.committed or self.model, start=start)
        return replace(self, model=model, committed=None)

    def forgotten(self, start: int) -> "Estimate":
        """With the same alignment and no taps, to learn again from `start` on."""
        blank = Model.blank(len(self.paths), self.model.clock.current, self.model.window, start)
        fit = replace(
            self.fit,
            taps=blank.guess,
            information=0 * self.fit.information,
            memory=blank.memory,
            microphone=0.0,
        )
        paths = tuple(replace(path, taps=0 * path.taps) for path in self.paths)
        return replace(self, model=blank, fit=fit, paths=paths, stop=start, committed=None)

    def cut(self, taps: Samples, lags: range) -> Samples:
        """Taps that fill the window, at other lags."""
        first = self.model.window.start
        return stretch(taps, lags.start - first, lags.stop - first)

    def left_of(self, samples: range) -> float:
        """The residual's energy in these samples, as far as they are open."""
        back = (max(self.fit.samples - self.stop + at, 0) for at in (samples.start, samples.stop))
        return energy(self.fit.residual.reshape(-1)[slice(*back)])

    def error_since(self, start: int) -> float:
        """The residual's power from the sample `start` on."""
        count = min(max(self.stop - start, 1), self.fit.samples)
        return self.left_of(range(self.stop - count, self.stop)) / count
