"""The Kalman bank on the path: where it sits, and how it changes over to new taps."""

from copy import copy
from dataclasses import replace

from ..dsp.arrays import Samples
from ..dsp.signals import hann_window, stretch
from .alignment.audio import Audio, lead
from .estimate import Estimate
from .estimators.kalman import KalmanBank
from .estimators.protocol import Aligned, Alignment
from .stream_setup import Timing

# Under a fixed latency the first lag moves in steps of this many, as each move rebuilds the bank.
_LAG_STEP = 16


class Predictor:
    """Its bank is a new one whenever its lags change."""

    def __init__(
        self, audio: Audio, timing: Timing, estimate: Estimate, dc: float, at: int
    ) -> None:
        """The microphone has this DC offset, and the first hop begins at the sample `at`."""
        self._shape, self._timing, self._dc = (audio.samplerate, audio.loudspeakers), timing, dc
        self._aligned = Aligned(self._new_bank, self.alignment_for(estimate, at))
        self._fading: Aligned[KalmanBank] | None = None
        self.bank = self._aligned.estimator

    @property
    def alignment(self) -> Alignment:
        return self._aligned.alignment

    def alignment_for(self, estimate: Estimate, at: int) -> Alignment:
        """Where the filters sit to predict with an estimate from the sample `at` on."""
        return self.in_time(Alignment(estimate.model.clock.current, estimate.shown), at)

    def in_time(self, alignment: Alignment, at: int) -> Alignment:
        """Moved to later lags, if the first needs reference that a fixed latency cannot await."""
        latency, hop, lags = self._timing.latency, self._timing.longest_hop, alignment.lags
        if latency is None or hop is None:
            return alignment
        soon = (lead(alignment.clock, lags.start, at + k * self._shape[0]) for k in (0, 1))
        if (late := max(soon) - (latency - hop)) <= 0:
            return alignment
        first = -(-(lags.start + late + 1) // _LAG_STEP) * _LAG_STEP
        return replace(alignment, lags=range(first, first + len(lags)))

    def move(self, alignment: Alignment, taps: Samples | None = None) -> None:
        """Go there, before the taps change. On an even schedule the next hop is a crossfade.

        A new bank starts from `taps`, if they are given.
        """
        old, self._dc = copy(self._aligned), self.bank.microphone_dc
        self._aligned.follow(alignment, taps=taps)
        self.bank = self._aligned.estimator
        if self._timing.even and not self._fading:
            old.estimator = self.bank.copy() if old.estimator is self.bank else old.estimator
            self._fading, old.estimator.frozen = old, True

    def run(self, audio: Audio, start: int, stop: int) -> Samples:
        """The residual of whole hops."""
        d = audio.microphone(start, stop)
        residual = self._aligned.process(audio, start, d, self.bank.history_length)
        if old := self._fading:
            self._fading, hop = None, min(self.bank.hop, old.estimator.hop)
            heard = stretch(d[:hop], 0, old.estimator.hop)
            before = old.process(audio, start, heard, old.estimator.history_length)[:hop]
            residual[:hop] += hann_window(2 * hop)[hop:] * (before - residual[:hop])
        return residual

    def _new_bank(self, taps: int) -> KalmanBank:
        rate, loudspeakers = self._shape
        return KalmanBank(taps, rate, self._dc, loudspeakers, self._timing.longest_hop)
