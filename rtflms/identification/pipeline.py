"""One alignment feeding every algorithm, from the moment that the path is found."""

import numpy as np

from ..algorithms import AUTO
from ..dsp.arrays import Samples
from ..filters.features import Feature
from ..settings import FilterSettings
from .alignment.audio import Audio, lead
from .auto import Auto
from .diagnosis.meter import Meter
from .diagnosis.timeline import TimelineLog
from .estimate import Estimate
from .estimators.sample_wise import SampleWise
from .estimators.starting_taps import placed
from .inspection import Inspection, inspect
from .solving.job import Knowledge, Request
from .view import LastView, view_of

# A path that has not been heard for this long is inspected, before its audio leaves the history.
_UNHEARD_S = 10.0


class Pipeline:
    """Runs `auto`, which steers the alignment, and beside it the filters that were asked for."""

    def __init__(
        self,
        audio: Audio,
        start: int,
        found: Knowledge,
        request: Request,
        settings: FilterSettings,
        feature: Feature | None,
        show_divergence: bool,
    ) -> None:
        """The path was `found` in this audio, which is gone over again from `start`."""
        self._found_in = audio
        self.auto = Auto(audio, request, start, found)
        self.filters: dict[str, SampleWise] = {}
        self.meters: dict[str, Meter] = {}
        self.timeline = TimelineLog(audio.samplerate, start)
        self.last_view = LastView()
        assert found.estimate
        self.arrival = float(found.estimate.peak)
        """The lag of the strongest arrival at the last reset, which zero taps cannot show."""
        self._inspected: tuple[int, Inspection] | None = None
        self._show_divergence = show_divergence
        self._microphone_dc = self.auto.bank.significant_dc()
        self.configure(request, settings, feature)

    def configure(
        self, request: Request, settings: FilterSettings, feature: Feature | None
    ) -> None:
        """Algorithms that were already running keep their taps."""
        self._settings, self._feature = settings, feature
        auto, audio = self.auto, self._found_in
        if request != auto.request:
            auto.resize(request)
        for running in self.filters.values():
            running.configure(settings, feature, auto.alignment)
        self.filters = {
            name: self.filters.get(name)
            or SampleWise(
                name, settings, feature, audio, auto.alignment, auto.position, self._show_divergence
            )
            for name in settings.algorithms
            if name != AUTO.name
        }
        self.meters = {
            name: self.meters.get(name) or Meter(audio.history, auto.position)
            for name in (AUTO.name, *settings.algorithms)
        }

    def start_from(self, taps: Samples) -> None:
        """Before any audio has been run: give every algorithm these taps in place of zeros."""
        auto, estimate = self.auto, self.auto.known.estimate
        assert estimate
        taps = placed(taps, estimate.cut(estimate.penalised.taps, auto.alignment.lags))
        auto.bank.weights = taps
        for running in self.filters.values():
            running.aligned.estimator.weights = taps

    def reset(self) -> None:
        """Every algorithm starts again from zero taps."""
        estimate = self.auto.known.estimate or self.auto.known.previous
        if estimate and estimate.penalised.taps.any():
            view = view_of(estimate, self._found_in.samplerate, self._settings.taps)
            self.arrival = estimate.shown.start + view.position
        self.auto.reset()
        self.filters, self.meters = {}, {}
        self.configure(self.auto.request, self._settings, self._feature)

    @property
    def due(self) -> int:
        """How much audio must have arrived before the next hop can run."""
        return self.auto.position + self.auto.bank.hop + self._lead()

    def audio_until(self, stop: int) -> Audio:
        """The audio as it was when this much had arrived."""
        history, stop = self._found_in.history, max(stop, self._found_in.known.stop)
        # What came later has pushed nothing out of this range yet.
        oldest = stop - history.microphones.keep + 4 * self.auto.bank.hop + 2 * history.samplerate
        return Audio(history, range(max(oldest, 0), stop), self._found_in.reference_dc)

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

    def inspection(self, known: Knowledge, estimate: Estimate, end: int) -> Inspection:
        """Of a path as it was last heard, once `end` samples have come in."""
        heard = self._heard(known, estimate)
        if self._inspected and self._inspected[0] == heard.stop:
            return self._inspected[1]
        return inspect(self.audio_until(end), estimate, heard)

    def _heard(self, known: Knowledge, estimate: Estimate) -> range:
        start = known.start if estimate is known.estimate else estimate.stop - estimate.fit.samples
        return range(start, min(estimate.stop, self.meters[AUTO.name].active_until))

    def _inspect_if_unheard(self) -> None:
        known, now = self.auto.known, self.auto.position
        if estimate := known.estimate or known.previous:
            stop = self._heard(known, estimate).stop
            if now - stop > self._found_in.samples(_UNHEARD_S):
                self._inspected = stop, self.inspection(known, estimate, now)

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
        return np.array([rows[name] for name in self._settings.algorithms])
