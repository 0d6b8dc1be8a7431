"""One aligner feeding every algorithm, from the moment that the path is found."""

import numpy as np

from ..settings import FilterSettings
from .aligner import Aligner
from .auto import Auto
from .meter import Meter
from .placement import Placement
from .result import Samples
from .sample_wise import SampleWise


class Pipeline:
    """Runs `auto`, which steers the aligner, and beside it the filters that were asked for."""

    def __init__(
        self,
        aligner: Aligner,
        start: int,
        found: Placement,
        settings: FilterSettings,
        show_divergence: bool,
    ) -> None:
        self.aligner = aligner
        self.auto = Auto(aligner, start, found, settings.taps)
        self.filters: dict[str, SampleWise] = {}
        self.meters: dict[str, Meter] = {}
        self._show_divergence = show_divergence
        self._microphone_dc = self.auto.tracker.clear_dc()
        self.configure(settings)

    def configure(self, settings: FilterSettings) -> None:
        """Algorithms that were already running keep their taps."""
        self._settings = settings
        self.auto.resize(settings.taps)
        for running in self.filters.values():
            running.configure(settings)
        self.filters = {
            name: self.filters.get(name)
            or SampleWise(name, settings, self.aligner, self.auto, self._show_divergence)
            for name in settings.algorithms
            if name != "auto"
        }
        self.meters = {
            name: self.meters.get(name)
            or Meter(self.aligner.microphone, self.auto.position, self.aligner.samplerate)
            for name in ("auto", *settings.algorithms)
        }

    def reset(self) -> None:
        """Every algorithm starts again from zero taps."""
        self.auto.reset()
        self.filters, self.meters = {}, {}
        self.configure(self._settings)

    @property
    def due(self) -> int:
        """How much audio must have arrived before the next hop can run."""
        return self.auto.position + self.auto.tracker.hop + self.aligner.lead(self.auto.tick_end)

    def advance(self) -> list[Samples]:
        """Process every whole hop that has arrived. Each part has a row for each algorithm."""
        aligner, auto = self.aligner, self.auto
        parts: list[Samples] = []
        while (spare := aligner.reference.end - self.due) >= 0:
            hop = auto.tracker.hop
            stop = min(auto.position + (1 + spare // hop) * hop, auto.tick_end)
            parts.append(self._run(stop, stop))
            if stop == auto.tick_end:
                auto.review()
                self._microphone_dc = auto.tracker.clear_dc()
                for meter in self.meters.values():
                    meter.tick(auto.watch.active)
        return parts

    def finish(self) -> list[Samples]:
        """Predict the last samples. Their reference is incomplete, so nothing learns from them."""
        auto, end = self.auto, self.aligner.microphone.end
        auto.finish()
        hops = -(-(end - auto.position) // auto.tracker.hop)
        return (
            [self._run(auto.position + hops * auto.tracker.hop, end, learn=False)]
            if hops > 0
            else []
        )

    def _run(self, whole_hops: int, stop: int, learn: bool = True) -> Samples:
        start, self.aligner.horizon = self.auto.position, self.aligner.reference.end
        rows = {
            name: f.run(start, stop, self._microphone_dc, learn) for name, f in self.filters.items()
        }
        rows["auto"] = self.auto.run(whole_hops, learn)[: stop - start]
        complete = max(self.aligner.reachable(stop) - start, 0)
        for name, meter in self.meters.items():
            meter.residual.append(rows[name][:complete])
        return np.array([rows[name] for name in self._settings.algorithms])
