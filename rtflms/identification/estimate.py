"""What is known of a path at one moment. Nothing here ever changes, so trials need no undoing."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..dsp.arrays import Samples
from ..dsp.signals import TINY, energy, stretch
from .alignment.clock_map import ClockMap
from .alignment.extent import best_place
from .alignment.sweep import Sweep
from .estimators.fit import Fit, Memory
from .estimators.penalty import Penalised, penalise
from .estimators.tap_noise import TapNoise

# Two seconds.
_LEAST_OPEN_FRAMES = 64


@dataclass(frozen=True)
class Model:
    """Where a solve starts from."""

    clock: ClockMap
    window: range
    """The lags that are solved for."""
    guess: Samples
    start: int
    """The first sample of the open audio."""
    memory: Memory
    """The audio before that."""
    settled_error: float = 0.0
    """The residual's power when the estimate had last settled, or 0 if it has not."""

    @property
    def remembers(self) -> bool:
        return bool(self.memory.energies.any())

    @classmethod
    def blank(cls, clock: ClockMap, window: range, start: int) -> "Model":
        return cls(
            clock, window, np.zeros(len(window), np.float32), start, Memory.empty(len(window))
        )

    def moved(self, window: range) -> "Model":
        if window == self.window:
            return self
        first, stop = window.start - self.window.start, window.stop - self.window.start
        guess, memory = stretch(self.guess, first, stop), self.memory.moved(first, stop)
        return Model(self.clock, window, guess, self.start, memory)


@dataclass(frozen=True)
class Estimate:
    """A path, as of the sample `stop`."""

    model: Model
    fit: Fit
    stop: int
    colour: Samples
    """The spectrum of the noise, on the scale of the fit's weights."""
    tap_noise: TapNoise
    peak: int
    """The lag of the largest tap."""
    frame: int
    """The frame in which the taps are judged."""
    path: range
    """The lags that stand above the noise."""
    shown: range
    """The lags that the filters hold: the window, or as many of its taps as were asked for."""
    wanted: range
    """The window for the next solve."""
    sweep: Sweep | None = None
    optimism: float = 1.0
    """How much more the taps would leave of new audio than they leave of their own."""
    committed: Model | None = None
    """The model with some or all of the open audio folded into its memory."""
    thorough: bool = True
    """Whether every penalty is worth trying."""
    amplifier: int = 0
    """In a closed loop, the samples by which the reference follows the microphone. Otherwise 0."""
    interference: Samples | None = None
    """For one pass of a sweep, by bin: the factor by which other sound has raised the noise."""
    slip_error: Samples | None = None
    """For one with a slip, by bin: the squared relative error that mending it has left."""

    @cached_property
    def penalised(self) -> Penalised:
        return penalise(self.fit.taps, self.tap_noise, self.frame, self.thorough)

    def onward(self, stop: int) -> Model:
        """Where a solve up to `stop` starts from. The penalised taps hold no noise for it to undo.

        A scrap of audio shows neither its noise nor its drift, so it joins the audio before it.
        """
        model, least = self.model, _LEAST_OPEN_FRAMES * self.frame
        if self.committed and (
            stop - self.committed.start >= least or self.stop - model.start > 4 * least
        ):
            model = self.committed
        return replace(model, guess=self.penalised.taps).moved(self.wanted)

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
        inside = range(self.path.start - window.start, self.path.stop - window.start)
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
        blank = Model.blank(self.model.clock.current, self.model.window, start)
        fit = replace(
            self.fit,
            taps=blank.guess,
            information=0 * self.fit.information,
            memory=blank.memory,
            microphone=0.0,
        )
        return replace(self, model=blank, fit=fit, stop=start, committed=None)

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
