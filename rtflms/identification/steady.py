"""The long-memory estimate: least squares now and then, with the drift taken out."""

import numpy as np

from ..dsp.signals import TINY, smoothed
from . import timing
from .aligner import Aligner
from .doppler import scan_drift
from .drift import MOST_DRIFT, DriftMeter, Line
from .excitation import repeats
from .fit import Fit, Memory
from .least_squares import solve
from .result import Samples

# A correction to the lag that moves the ends of a stretch by less than this many samples is not
# worth solving that stretch again.
_SETTLED_SAMPLES = 0.01
_MOST_PASSES = 3
# Another drift is sought in this much audio, and must bring the residual under this share.
_SCAN_S, _FAR_S, _BETTER = 3.0, 10.0, 0.85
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
        self._energies: Samples = np.zeros(2)

    @property
    def committed(self) -> bool:
        return isinstance(self._past, Memory)

    def recallable(self, now: int) -> int:
        """The first sample of this estimate's audio that can be gone over again."""
        return max(self.born, self._aligner.oldest(now))

    def can_see_time(self, stop: int) -> bool:
        """Whether the recent reference can show that anything has changed."""
        aligner = self._aligner
        x = aligner.current(max(stop - aligner.samples(_FAR_S), 0), stop)
        return repeats(x, aligner.samplerate)

    def slip(self, at: int, samples: float) -> None:
        """Step over a jump of the whole path, which is no drift."""
        self._aligner.slip(at, samples)
        self._drift.move(samples)

    def peek(self, stop: int) -> Fit | None:
        """Solve up to `stop`, and change nothing."""
        aligner, past = self._aligner, self._past
        start, stop = max(self.start, aligner.oldest(stop)), aligner.reachable(stop)
        if stop <= start:
            return None
        x = aligner.aligned(start, stop, len(past.taps if isinstance(past, Memory) else past))
        return solve(
            x, aligner.microphone.read(start, stop), stop, past, aligner.samplerate, self._noise
        )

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

    def try_other_drift(self, fit: Fit, far_back: bool) -> Fit | None:
        """Search widely for the drift. If another fits the audio better, start again with it.

        A repeating sweep shows its drift only from one period to the next, which needs `far_back`.
        """
        aligner, stop = self._aligner, fit.stop
        starts = [max(self.born, stop - aligner.samples(_SCAN_S))]
        if far_back and starts[0]:
            starts.append(max(stop - aligner.samples(_FAR_S), 0))
        return next(filter(None, (self._rival(fit.memory.taps, at, stop) for at in starts)), None)

    def _rival(self, taps: Samples, start: int, stop: int) -> Fit | None:
        aligner, centre = self._aligner, int(np.argmax(smoothed(taps * taps, 16)))
        x, d = aligner.current(start - centre, stop - centre), aligner.microphone.read(start, stop)
        more = scan_drift(x, d, aligner.samplerate)
        if not more or abs(aligner.slope + more) > MOST_DRIFT or not self.can_see_time(stop):
            return None
        course, rival = aligner.save(), SteadyEstimate(aligner, start, 0 * taps)
        before = rival.peek(stop)
        aligner.straighten(start, stop, aligner.slope + more)
        after = rival.peek(stop)
        if before and after and after.error_since(start) < _BETTER * before.error_since(start):
            self.restart(start, after.memory.taps)
            return self.refit(stop)
        aligner.restore(course)
        return None

    def _realign(self, fit: Fit) -> float:
        """Returns the most that the lag moved within the fitted audio."""
        aligner, start, stop = self._aligner, fit.stop - len(fit.residual), fit.stop
        d = aligner.microphone.read(start, stop)
        old = Line(stop, aligner.lag(stop), aligner.slope)
        self._drift.add(
            start,
            timing.measure(d, fit.residual, stop, aligner.samplerate, not self.committed),
            old,
        )
        lags = {at: aligner.lag(at) for at in (start, stop)}
        line = self._drift.line(drifting=bool(old.slope))
        if line and (old.slope or self.can_see_time(stop)):
            aligner.set_line(line.at, line.lag, line.slope)
        elif old.slope and self._drift.rules_out(old.slope):
            lag = aligner.lag((start + stop) / 2)
            aligner.set_line(stop, lag if self.committed else round(lag), 0.0)
        return max(abs(aligner.lag(at) - lag) for at, lag in lags.items())

    def commit(self, fit: Fit) -> None:
        """Fold a solve into memory, so that its audio is never needed again."""
        # A talker also pulls harder than steady noise would, but raises the residual far more.
        stale = self.committed and fit.surprise > _STALE and fit.noise < 10 * self._noise
        self._past = fit.memory.faded(1 / fit.surprise) if stale else fit.memory
        self._noise = min(fit.noise, 2 * self._noise)
        self._energies = self._with(fit)
        self.start = fit.stop

    def explained_db(self, fit: Fit) -> float:
        """The echo that the fits have removed from the audio that they saw, `fit` included."""
        if fit.stop - self.born < 4 * len(fit.memory.taps):
            return 0.0
        microphone, residual = self._with(fit) + TINY
        return float(10 * np.log10(microphone / residual))

    def _with(self, fit: Fit) -> Samples:
        fresh = len(fit.residual) * (fit.stop > self.start)
        return self._energies + fresh * np.array([fit.level, fit.error_since(0)])
