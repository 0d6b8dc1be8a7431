"""Magnitude, phase and coherence on a logarithmic frequency axis, and on one time axis."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Signal
from PySide6.QtGui import QPainter, QResizeEvent
from PySide6.QtWidgets import QComboBox, QVBoxLayout, QWidget

from rtflms.analysis.curve import Column, Curve
from rtflms.analysis.spectrum import LOWEST_HZ, log_grid
from rtflms.analysis.trace import Trace
from rtflms.analysis.uncertainty import measured_at, ribbon_db
from rtflms.engine.snapshot import Snapshot

from ..names import number
from ..shown import Scene, Shown
from ..work import Work
from .axes import Axis, Range
from .frequency import FrequencyPlot
from .line import Series, Values
from .plot import share_cursor, share_x
from .response_tools import GROUP_DELAY, UNWRAPPED, WRAPPED, ResponseTools
from .ribbon import Ribbon

SMOOTHINGS = {"Unsmoothed": None} | {f"1/{n} octave": n for n in (48, 24, 12, 6, 3, 1)}
_FIRST_SMOOTHING = "1/12 octave"
_DEEPEST_DB = 70.0
"""How far below the peak the magnitude axis follows the data, and a trace has a phase."""
_PHASE_MARGIN_DB = 6.0
"""A gain must stand this far above its uncertainty for its phase to be known within 30°."""
_PATIENCE_S = 0.008
"""How long one frame may spend on transforms while a run is going."""
_WRAPPED_RANGE = (-195.0, 195.0)
_USUAL_PERCENT = (2, 98)
"""A group delay has a spike at every notch, and the axis leaves those out."""
_TOP_HZ = 24000


class _Magnitude(FrequencyPlot):
    def __init__(self) -> None:
        super().__init__("Magnitude (dB)", "{:.2f} dB")
        self.least_y_span = 12.0
        self.ribbon: Ribbon | None = None
        # The ribbon is part of the background, which pyqtgraph would otherwise draw only once.
        self.setCacheMode(self.CacheModeFlag.CacheNone)

    def drawBackground(self, painter: QPainter, exposed: QRectF) -> None:
        super().drawBackground(painter, exposed)
        if self.ribbon:
            self.ribbon.paint(painter, self.view, self.theme)

    def thin(self, x: Values, y: Values, column_width: float) -> tuple[Values, Values]:
        """Every point, so that no narrow peak or notch is missed."""
        return x, y

    def wanted_y(self, heights: Sequence[Values]) -> Range:
        low, high = super().wanted_y(heights)
        return max(low, high - _DEEPEST_DB), high


class _Phase(FrequencyPlot):
    def __init__(self) -> None:
        super().__init__("Phase (°)", "{:.1f}°", Axis("left", step=90))
        self.kind, self.fixed_y = WRAPPED, _WRAPPED_RANGE

    def show_as(self, kind: str) -> None:
        if kind != self.kind:
            self.kind, lags = kind, kind == GROUP_DELAY
            self.fixed_y = _WRAPPED_RANGE if kind == WRAPPED else None
            self.y_format, self.least_y_span = ("{:.3f} ms", 0.1) if lags else ("{:.1f}°", 90.0)
            self.y_axis.step = None if lags else 90
            self.y_axis.setLabel("Group delay (ms)" if lags else "Phase (°)")
            self.view.following[1] = True

    def joins(self, y: Values) -> Any:
        """A wrap from one edge to the other is not a slope, so it is left open."""
        return np.append(abs(np.diff(y)) < 180, False) if self.kind == WRAPPED else super().joins(y)

    def wanted_y(self, heights: Sequence[Values]) -> Range:
        if self.kind == GROUP_DELAY:
            heights = [np.percentile(y, _USUAL_PERCENT) for y in heights]
        return super().wanted_y(heights)


@dataclass(frozen=True)
class _Spectrum:
    """A trace's curves with what they were made from, so that they are not made again."""

    recipe: tuple[Trace, int | None, bool]
    made: float
    curve: Curve
    error_db: Column | None
    group_delay_ms: Column | None
    drawn: dict[tuple[object, ...], tuple[list[Series], ...]] = field(default_factory=dict)
    """The latest series of it, under all else that they depend on."""


class ResponsePage(QWidget):
    """The three plots, on one frequency axis."""

    changed = Signal()

    def __init__(self, work: Work) -> None:
        super().__init__()
        self.magnitude, self.phase = _Magnitude(), _Phase()
        self.coherence = FrequencyPlot("Coherence", "{:.3f}", Axis("left", step=0.5))
        self.plots = (self.magnitude, self.phase, self.coherence)
        self.coherence.fixed_y = (-0.05, 1.08)
        self.options = QComboBox()
        self.options.addItems(list(SMOOTHINGS))
        self.options.setCurrentText(_FIRST_SMOOTHING)
        self.options.setToolTip("Smoothing of magnitude and phase, as a fraction of an octave")
        self.options.currentIndexChanged.connect(self.changed)
        self.tools = ResponseTools(work)
        self.tools.changed.connect(self.changed)
        self.tools.hide()
        self._spectra: dict[str, _Spectrum] = {}
        self._stacked: list[FrequencyPlot] = []

        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.tools)
        share_x(self.plots)
        share_cursor(self.plots)
        for plot, height in zip(self.plots, (14, 9, 10), strict=True):
            column.addWidget(plot, height)
            plot.fitted.connect(self.changed)
        self._column = column
        self._stack([*self.plots])

    def resizeEvent(self, event: QResizeEvent) -> None:
        roomy = self.width() >= self.tools.minimumSizeHint().width()
        self.tools.setVisible(roomy)
        # With room to spare, the coherence needs less of it than the other two.
        for plot, height in zip(self.plots, (16, 12, 7) if roomy else (14, 9, 10), strict=True):
            self._column.setStretchFactor(plot, height)

    def present(self, scene: Scene) -> None:
        """Draw each path's response."""
        self.tools.present(scene)
        self.phase.show_as(self.tools.phase.currentText())
        self._transform(scene.paths, scene.snapshot.state == "running")
        paths = [path for path in scene.paths if path.name in self._spectra]
        # Kept traces each have bands of their own, which one veil over the plot cannot show.
        apart = any(path.kept for path in paths)
        curves = [self._drawn(path, scene.reference_ms, apart) for path in paths]
        top_hz = max(
            (self._spectra[p.name].curve.frequencies_hz[-1] for p in paths), default=_TOP_HZ
        )
        veiled = not apart and any(path.trace for path in paths)
        self._caption(scene, paths)
        self.magnitude.ribbon = self._ribbon([scene.chosen, *paths] if scene.chosen else paths)
        self.magnitude.limits = [(hz, p.ink) for p in paths if (hz := p.subject.lowest_hz)]
        for index, plot in enumerate(self.plots):
            plot.unmeasured = _unmeasured(scene.snapshot) if veiled else []
            plot.front = scene.chosen.name if scene.chosen else ""
            plot.markers_hz = () if plot is self.coherence else scene.markers_hz
            series = [one for parts in curves for one in parts[index]]
            plot.draw(series, (float(np.log10(LOWEST_HZ)), float(np.log10(top_hz))))
        ticked = zip(self.plots, self.tools.parts, strict=True)
        useless = [self.coherence] if apart and not self.coherence.series else []
        self._stack([plot for plot, part in ticked if part.isChecked() and plot not in useless])

    def _stack(self, plots: list[FrequencyPlot]) -> None:
        """Only the lowest carries the frequency axis's text."""
        plots = plots or [self.magnitude]
        if plots != self._stacked:
            self._stacked = plots
            for plot in self.plots:
                plot.setVisible(plot in plots)
                plot.x_axis.set_title("Frequency (Hz)" if plot is plots[-1] else None)

    def _caption(self, scene: Scene, paths: Sequence[Shown]) -> None:
        names = dict.fromkeys(name for path in paths for name in path.subject.calibrations)
        counts = [bool(path.subject.calibrations) for path in paths if not path.subject.target]
        some = "" if all(counts) else f", on {sum(counts)} of {len(counts)} traces"
        self.magnitude.caption = f"Calibration: {', '.join(names)}{some}" if names else ""
        locked = ", locked" if scene.locked else ""
        reference = f"Time reference {number(scene.reference_ms, '.2f', 'ms')}{locked}"
        self.phase.caption = reference if paths else ""

    def _drawn(self, path: Shown, reference_ms: float, apart: bool) -> tuple[list[Series], ...]:
        drawn, key = (
            self._spectra[path.name].drawn,
            (path.ink, reference_ms, apart, self.phase.kind),
        )
        if key not in drawn:
            drawn.clear()
            drawn[key] = self._curves(path, reference_ms, apart)
        return drawn[key]

    def _curves(self, path: Shown, reference_ms: float, apart: bool) -> tuple[list[Series], ...]:
        """A path's series for each plot. With `apart`, what is not known is faint or left out."""
        spectrum, bands = self._spectra[path.name], path.subject.bands
        curve, error_db = spectrum.curve, spectrum.error_db
        hz, db = curve.frequencies_hz, curve.magnitude_db
        x, valid = np.log10(hz), hz >= (path.subject.lowest_hz or 0)
        phased = valid
        if apart:
            valid = valid & (
                measured_at(hz, bands.frequencies_hz, bands.measured) if bands else True
            )
            floor = db.max() - _DEEPEST_DB if error_db is None else error_db + _PHASE_MARGIN_DB
            phased = valid & (db > floor)

        def series(y: Column | None, known: NDArray[np.bool_] | bool = True) -> list[Series]:
            if y is None:
                return []
            return [Series(path.name, path.ink, x, np.where(known, y, np.nan), path.stroke)]

        magnitudes = series(db, valid)
        if not valid.all():
            magnitudes.append(Series(f"{path.name}\nwhole", path.ink, x, db, "faint"))
        reference_ms = path.subject.counted_from(reference_ms)
        if self.phase.kind != GROUP_DELAY:
            turn = curve.phase(reference_ms, unwrapped=self.phase.kind == UNWRAPPED)
        else:
            lags = spectrum.group_delay_ms
            turn = None if lags is None else lags - reference_ms
        phases = series(None if path.subject.target else turn, phased)
        return magnitudes, phases, series(bands.coherence_at(hz) if bands else None)

    def _ribbon(self, paths: Sequence[Shown]) -> Ribbon | None:
        """The uncertainty of the first that has one. Several ribbons would hide each other."""
        for path in paths:
            if (spectrum := self._spectra.get(path.name)) and spectrum.error_db is not None:
                hz, db = spectrum.curve.frequencies_hz, spectrum.curve.magnitude_db
                return Ribbon(path.ink, np.log10(hz), *ribbon_db(db, spectrum.error_db))
        return None

    def _transform(self, paths: Sequence[Shown], hurried: bool) -> None:
        """Bring the responses up to date, the stalest first. In a hurry, some wait their turn."""
        fraction, lags = SMOOTHINGS[self.options.currentText()], self.phase.kind == GROUP_DELAY
        known = {path.name: self._spectra.get(path.name) for path in paths}
        self._spectra = {name: spectrum for name, spectrum in known.items() if spectrum}
        began = time.thread_time()
        for path in sorted(paths, key=lambda path: getattr(known[path.name], "made", 0.0)):
            trace, old = path.subject, known[path.name]
            late = hurried and time.thread_time() - began > _PATIENCE_S
            if (old and old.recipe == (trace, fraction, lags)) or (late and not path.kept):
                continue
            curve = trace.curve(fraction)
            self._spectra[path.name] = _Spectrum(
                (trace, fraction, lags),
                time.perf_counter(),
                curve,
                trace.error_db(curve.frequencies_hz, fraction),
                trace.group_delay_ms(fraction) if lags else None,
            )


def _unmeasured(snapshot: Snapshot) -> list[Range]:
    """The stretches of the frequency axis where the main algorithm did not measure the path."""
    hz = log_grid(snapshot.samplerate)
    bands = snapshot.traces[0].result.bands
    weak = ~measured_at(hz, bands.frequencies_hz, bands.measured)
    edges = np.flatnonzero(np.diff(weak, prepend=False, append=False))
    x = np.log10(np.append(hz, snapshot.samplerate / 2))
    return [(x[start], x[stop]) for start, stop in edges.reshape(-1, 2)]
