"""One alignment feeding every algorithm, from the moment that a microphone's path is found."""

from functools import partial

import numpy as np

from ..algorithms import AUTO
from ..dsp.arrays import Samples
from .alignment.audio import Audio, lead
from .auto import Auto
from .diagnosis.meter import Meter
from .diagnosis.timeline import TimelineLog
from .estimate import Estimate
from .estimators.sample_wise import SampleWise
from .estimators.starting_taps import placed
from .inspection import Inspection, inspect
from .solver_thread import Pending
from .solving.job import Knowledge
from .stream_setup import Setup
from .view import LastViews, view_of

# A path that has not been heard for this long is inspected, before its audio leaves the history.
_UNHEARD_S = 10.0


class Pipeline:
    """Runs `auto`, which steers the alignment, and beside it the filters that were asked for."""

    def __init__(self, audio: Audio, found: Knowledge, setup: Setup, start: int) -> None:
        """The path was `found` in this audio. Predictions begin at `start`, which may lie in it."""
        assert found.estimate
        self._found_in, self._setup = audio, setup
        self.auto = Auto(audio, setup, start, found)
        self.filters: dict[str, SampleWise] = {}
        self.meters: dict[str, Meter] = {}
        self.timeline = TimelineLog(audio.samplerate, audio.loudspeakers, start)
        self.last_views = LastViews()
        self.arrivals = [float(path.peak) for path in found.estimate.paths]
        """The lag of each path's strongest arrival at the last reset, which zeros cannot show."""
        self._inspected: tuple[int, Pending[tuple[Inspection, ...]]] | None = None
        self._microphone_dc = self.auto.bank.significant_dc()
        self.configure(setup)

    def configure(self, setup: Setup) -> None:
        """Algorithms that were already running keep their taps."""
        auto, audio, settings, feature = self.auto, self._found_in, setup.settings, setup.feature
        if setup.request != auto.request:
            auto.resize(setup.request)
        if settings is not self._setup.settings:
            for running in self.filters.values():
                running.configure(settings, feature, auto.alignment)
        self._setup, auto.frozen = setup, setup.frozen
        self.filters = {
            name: self.filters.get(name)
            or SampleWise(
                name, settings, feature, audio, auto.alignment, auto.position, setup.show_divergence
            )
            for name in settings.algorithms
            if name != AUTO.name
        }
        self.meters = {
            name: self.meters.get(name) or Meter(audio, auto.position)
            for name in (AUTO.name, *settings.algorithms)
        }

    def start_from(self, taps: Samples) -> None:
        """Before any audio has been run: give every algorithm these taps in place of zeros."""
        auto, estimate = self.auto, self.auto.known.estimate
        assert estimate
        taps = placed(taps, estimate.cut(estimate.taps, auto.alignment.lags))
        auto.bank.weights = taps
        for running in self.filters.values():
            running.aligned.weights = taps

    def reset(self) -> None:
        """Every algorithm starts again from zero taps."""
        estimate = self.auto.known.estimate or self.auto.known.previous
        for row in range(len(self.arrivals)):
            if estimate and estimate.taps[row].any():
                view = view_of(estimate, row, self._found_in.samplerate, self._setup.settings.taps)
                self.arrivals[row] = estimate.shown.start + view.position
        self.auto.reset()
        self.filters, self.meters = {}, {}
        self.configure(self._setup)

    @property
    def due(self) -> int:
        """How much audio must have arrived before the next hop can run."""
        return self.auto.position + self.auto.bank.hop + self._lead()

    def audio_until(self, stop: int) -> Audio:
        """The audio as it was when this much had arrived."""
        return self._found_in.until(max(stop, self._found_in.known.stop))

    def advance(self) -> list[Samples]:
        """Process every whole hop that has arrived. Each part has a row for each algorithm."""
        auto, end = self.auto, self._found_in.history.end
        parts: list[Samples] = []
        audio = self.audio_until(end)
        while True:
            hop, lead = auto.bank.hop, self._lead()
            stop = min(auto.position + (end - lead - auto.position) // hop * hop, auto.tick_end)
            if stop <= auto.position:
                return parts
            parts.append(self._run(audio, stop, stop, stop))
            if stop == auto.tick_end:
                predicting = auto.known.estimate
                powers = auto.review(self.audio_until(stop + lead))
                self.timeline.tick(stop, predicting, powers, self.meters)
                self._microphone_dc = auto.bank.significant_dc()
                for running in self.filters.values():
                    running.aligned.follow(auto.alignment)
                for meter in self.meters.values():
                    meter.tick(auto.active)
                if not (auto.active and auto.known.estimate):
                    self._inspect_if_unheard()

    def finish(self) -> list[Samples]:
        """Predict the last samples. Their reference is incomplete, so nothing learns from them."""
        auto, end = self.auto, self._found_in.history.end
        hops = -(-(end - auto.position) // auto.bank.hop)
        if hops <= 0:
            return []
        whole_hops = auto.position + hops * auto.bank.hop
        return [self._run(self.audio_until(end), whole_hops, end, end - self._lead(), learn=False)]

    def inspection(self, known: Knowledge, estimate: Estimate, end: int) -> tuple[Inspection, ...]:
        """Of each path as it was last heard, once `end` samples have come in."""
        heard = self._heard(known, estimate)
        if self._inspected and self._inspected[0] == heard.stop:
            return self._inspected[1].outcome()
        return inspect(self.audio_until(end), estimate, heard)

    def _heard(self, known: Knowledge, estimate: Estimate) -> range:
        start = known.start if estimate is known.estimate else estimate.stop - estimate.fit.samples
        return range(start, min(estimate.stop, self.meters[AUTO.name].active_until))

    def _inspect_if_unheard(self) -> None:
        known, now = self.auto.known, self.auto.position
        if estimate := known.estimate or known.previous:
            heard = self._heard(known, estimate)
            done = self._inspected and self._inspected[0] == heard.stop
            if not done and now - heard.stop > self._found_in.samples(_UNHEARD_S):
                work = partial(inspect, self.audio_until(now), estimate, heard)
                self._inspected = heard.stop, self._setup.timing.solver.start(work, now, 0)

    def _lead(self) -> int:
        alignment = self.auto.alignment
        return lead(alignment.clock, alignment.lags.start, self.auto.tick_end)

    def _run(
        self, audio: Audio, whole_hops: int, stop: int, complete: int, learn: bool = True
    ) -> Samples:
        """The residuals up to `stop`. Up to `complete` they have had all their reference."""
        auto, start = self.auto, self.auto.position
        rows = {
            name: f.run(audio, start, stop, self._microphone_dc, learn and not auto.frozen)
            for name, f in self.filters.items()
        }
        rows[AUTO.name] = auto.run(audio, whole_hops, learn)[: stop - start]
        for name, meter in self.meters.items():
            meter.residual.append(rows[name][: max(complete - start, 0)])
        if not self.filters:
            return rows[AUTO.name][None]
        return np.array([rows[name] for name in self._setup.settings.algorithms])
