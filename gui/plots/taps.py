"""The taps against lag."""

from collections.abc import Sequence

from PySide6.QtCore import Signal

from rtflms.analysis.trace import Trace

from .. import names
from ..shown import Shown
from ..widgets import Card, Switch, option
from ..work import Work
from .coefficients import CoefficientPlot, positions
from .gate import GateRegion
from .line import Series

_AROUND_GATE = (-0.4, 3.0)
"""In lengths of the gate, from its start."""


class TapsCard(Card):
    """Every impulse response on show, on one lag axis."""

    changed = Signal()
    """The user asked for something that needs the data again."""

    def __init__(self, work: Work) -> None:
        super().__init__("Taps")
        self.plot = CoefficientPlot("Gain", self._describe)
        self.gate = GateRegion(work)
        self.plot.view.addItem(self.gate, ignoreBounds=True)
        self.plots = (self.plot,)
        self.unpenalised = option(
            "Unpenalised", "Also show the estimate of auto before any penalty", checkable=True
        )
        self.unit = Switch({"ms": "Lag in milliseconds", "Samples": "Lag in samples"})
        self._samplerate = 1000
        self._in_ms = True
        self.plot.x_axis.set_title("Lag (ms)")
        self.heading.addStretch()
        for widget in (self.unpenalised, self.unit, self.plot.scale_switch):
            self.heading.addWidget(widget)
        self.body.addWidget(self.plot, 1)
        self.unit.changed.connect(self._change_unit)
        self.unpenalised.toggled.connect(self.changed)
        self.plot.fitted.connect(self.changed)

    def present(self, paths: Sequence[Shown], samplerate: int, chosen: Shown | None) -> None:
        """Draw these, and the chosen one's gate. Lags in samples are counted at `samplerate`."""
        self._samplerate = samplerate
        series = [
            Series(
                path.name,
                path.ink,
                positions(
                    path.response.offset,
                    len(path.response.taps),
                    self._per_second / path.response.samplerate,
                ),
                path.response.taps,
                path.stroke,
            )
            for path in paths
        ]
        self.plot.draw_whole(series, self._per_second / samplerate)
        self.gate.present(chosen, self._per_second / 1000, self.plot.theme)

    def zoom_to_gate(self, trace: Trace) -> None:
        """Show a gate, and the reflections that follow it."""
        start, stop = self.gate.ends(trace)
        self.plot.view.following[0] = False
        self.plot.view.setXRange(*(start + share * (stop - start) for share in _AROUND_GATE))

    @property
    def _per_second(self) -> float:
        return 1000 if self._in_ms else self._samplerate

    def _change_unit(self) -> None:
        view = self.plot.view
        seconds = [end / self._per_second for end in view.viewRange()[0]]
        self._in_ms = self.unit.choice == "ms"
        self.plot.x_axis.set_title("Lag (ms)" if self._in_ms else "Lag (samples)")
        view.setLimits(minXRange=None)
        view.setXRange(*(end * self._per_second for end in seconds))
        self.changed.emit()

    def _describe(self, x: float) -> str:
        seconds = x / self._per_second
        sample = names.number(seconds * self._samplerate, ".0f")
        return f"{names.number(seconds * 1000, '.3f', 'ms')}, sample {sample}"
