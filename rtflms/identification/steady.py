"""The long-memory estimate: least squares now and then, with the drift taken out."""

import numpy as np

from . import timing
from .aligner import Aligner
from .drift import DriftMeter, Line
from .fourier import TINY
from .least_squares import Fit, Memory, solve
from .result import Samples

# A correction to the lag that moves the ends of a stretch by less than this many samples is not
# worth solving that stretch again.
_SETTLED_SAMPLES = 0.01
_MOST_PASSES = 3
# Audio that pulls on the taps this many times harder than noise would means that they are stale.
_STALE = 3.0


class SteadyEstimate:
    """Solves the audio since `start` again and again, until it is committed to memory.

    Until then the drift correction and the weights can still be changed for all of it.
    """

    def __init__(self, aligner: Aligner, start: int, guess: Samples) -> None:
        self._aligner = aligner
        self._drift = DriftMeter(aligner.samplerate)
        self.restart(start, guess)

    def restart(self, start: int, guess: Samples) -> None:
        """Forget all audio before `start`."""
        self.start = self.born = start
        self._past: Memory | Samples = guess
        self._noise = np.inf
        self._drift.forget()

    @property
    def committed(self) -> bool:
        return isinstance(self._past, Memory)

    def slipped(self, samples: float) -> None:
        """The aligner has stepped over a slip, which is no drift."""
        self._drift.move(samples)

    def peek(self, stop: int) -> Fit | None:
        """Solve up to `stop`, and change nothing."""
        aligner, past = self._aligner, self._past
        start, stop = max(self.start, aligner.oldest(stop)), aligner.reachable(stop)
        if stop <= start:
            return None
        x = aligner.aligned(start, stop, len(past.taps if isinstance(past, Memory) else past))
        return solve(x, aligner.microphone.read(start, stop), stop, past, aligner.samplerate)

    def refit(self, stop: int) -> Fit | None:
        """Solve up to `stop`, and correct the aligner's line by what the residual shows."""
        for _ in range(_MOST_PASSES):
            fit = self.peek(stop)
            if fit is None:
                return None
            if not self.committed:
                self._past = fit.memory.taps
            hidden = 0.2 * np.sqrt(fit.noise / (fit.level + TINY))  # by the residual, in samples
            if self._realign(fit) < max(_SETTLED_SAMPLES, hidden):
                break
        return fit

    def _realign(self, fit: Fit) -> float:
        """Returns the most that the lag moved within the fitted audio."""
        aligner, start, stop = self._aligner, fit.stop - len(fit.residual), fit.stop
        d = aligner.microphone.read(start, stop)
        old = Line(stop, aligner.lag(stop), aligner.slope)
        self._drift.add(start, timing.measure(d, fit.residual, stop, aligner.samplerate), old)
        ends = np.array([start, stop])
        lags = aligner.lag(ends)
        line = self._drift.line(drifting=bool(old.slope))
        if line:
            aligner.set_line(line.at, line.lag, line.slope)
        elif old.slope and self._drift.rules_out(old.slope):
            lag = aligner.lag((start + stop) / 2)
            aligner.set_line(stop, lag if self.committed else round(lag), 0.0)
        return float(np.abs(aligner.lag(ends) - lags).max())

    def commit(self, fit: Fit) -> None:
        """Fold a solve into memory, so that its audio is never needed again."""
        # A talker also pulls harder than steady noise would, but raises the residual far more.
        stale = self.committed and fit.surprise > _STALE and fit.noise < 10 * self._noise
        self._past = fit.memory.faded(1 / fit.surprise) if stale else fit.memory
        self._noise = min(fit.noise, 2 * self._noise)
        self.start = fit.stop
