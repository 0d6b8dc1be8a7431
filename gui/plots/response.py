"""Magnitude, phase and coherence on a logarithmic frequency axis."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QComboBox, QVBoxLayout, QWidget

from rtflms.analysis.spectrum import LOWEST_HZ, Column, frequency_response, log_grid
from rtflms.analysis.uncertainty import measured_at, ribbon_db, uncertainty_db
from rtflms.engine.snapshot import Snapshot

from ..shown import Shown
from ..theme import faded
from .axes import Axis, FrequencyAxis, Range
from .line import Series, Values
from .plot import Plot, share_x
from .ribbon import Ribbon

SMOOTHINGS = {"Unsmoothed": None} | {f"1/{n} octave": n for n in (48, 24, 12, 6, 3, 1)}
NOT_MEASURED = "not measured"
_FIRST_SMOOTHING = "1/12 octave"
_DEEPEST_DB = 70.0
"""How far below the peak the magnitude axis follows the data by itself."""
_PATIENCE_S = 0.008
"""How long one frame may spend on transforms while a run is going."""
_VEIL_OPACITY = 0.78
_OUTER_LIMITS = (0.0, 6.0)
"""1 Hz to 1 MHz, in the axis's own coordinate."""


class FrequencyPlot(Plot):
    """Curves against log frequency, faded where the path was not measured."""

    def __init__(self, y_title: str, y_format: str, y_axis: Axis | None = None) -> None:
        super().__init__(
            y_title,
            y_format,
            lambda x: f"{10**x:,.{int(x < 3)}f} Hz",
            x_axis=FrequencyAxis("bottom"),
            y_axis=y_axis,
        )
        self.unmeasured: list[Range] = []
        self.view.setLimits(xMin=_OUTER_LIMITS[0], xMax=_OUTER_LIMITS[1], minXRange=0.02)

    def thin(self, x: Values, y: Values, column_width: float) -> tuple[Values, Values]:
        """About one point to a column. These curves are smooth, and the phase has no extremes."""
        stride = max(int(column_width / (x[1] - x[0])), 1)
        return x[::stride], y[::stride]

    def notes_at(self, x: float) -> list[str]:
        return [NOT_MEASURED for low, high in self.unmeasured if low <= x <= high]

    def annotate(self, painter: QPainter, area: QRectF) -> None:
        painter.setPen(QColor(self.theme.muted))
        for low, high in self.unmeasured:
            band = QRectF(area)
            band.setLeft(max(self.pixel(low), area.left()))
            band.setRight(min(self.pixel(high), area.right()))
            if band.width() > 0:
                painter.fillRect(band, faded(self.theme.window, _VEIL_OPACITY))
            if band.width() > painter.fontMetrics().horizontalAdvance(NOT_MEASURED):
                painter.drawText(band, Qt.AlignmentFlag.AlignCenter, NOT_MEASURED)


class _Magnitude(FrequencyPlot):
    def __init__(self) -> None:
        super().__init__("Magnitude (dB)", "{:.2f} dB")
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
    def joins(self, y: Values) -> Any:
        """A wrap from one edge to the other is not a slope, so it is left open."""
        return np.append(abs(np.diff(y)) < 180, False)


@dataclass(frozen=True)
class _Spectrum:
    """A response with what it was made from, so that one which stands still is not made again."""

    taps: Values
    recipe: tuple[int, int, int | None, float | None]
    made: float
    columns: tuple[Column, ...]


class ResponsePage(QWidget):
    """The three plots, on one frequency axis."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.magnitude = _Magnitude()
        self.phase = _Phase("Phase (°)", "{:.1f}°", Axis("left", step=90))
        self.coherence = FrequencyPlot("Coherence", "{:.3f}", Axis("left", step=0.5))
        self.plots = (self.magnitude, self.phase, self.coherence)
        self.magnitude.least_y_span = 12.0
        self.phase.fixed_y, self.coherence.fixed_y = (-195.0, 195.0), (-0.05, 1.08)
        self.options = QComboBox()
        self.options.addItems(list(SMOOTHINGS))
        self.options.setCurrentText(_FIRST_SMOOTHING)
        self.options.setToolTip("Smoothing of magnitude and phase, as a fraction of an octave")
        self.options.currentIndexChanged.connect(self.changed)
        self._spectra: dict[str, _Spectrum] = {}

        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        share_x(self.plots)
        for plot, height in zip(self.plots, (14, 9, 10), strict=True):
            column.addWidget(plot, height)
            plot.x_axis.set_title("Frequency (Hz)" if plot is self.coherence else None)
            plot.fitted.connect(self.changed)

    def present(self, paths: Sequence[Shown], snapshot: Snapshot) -> None:
        """Draw each path's response. The main algorithm says which bands were measured."""
        self._transform(
            [path for path in paths if path.response.taps.any()], snapshot.state == "running"
        )
        magnitudes, phases, coherences = [], [], []
        for path in (path for path in paths if path.name in self._spectra):
            hz, db, degrees = self._spectra[path.name].columns
            x = np.log10(hz)
            magnitudes.append(Series(path.name, path.ink, x, db, path.stroke))
            phases.append(Series(path.name, path.ink, x, degrees, path.stroke))
            if path.trace:
                bands = path.trace.result.bands
                share = np.interp(hz, bands.frequencies_hz, bands.coherence)
                coherences.append(Series(path.name, path.ink, x, share))
        rate = max((path.response.samplerate for path in paths), default=48000)
        whole = (float(np.log10(LOWEST_HZ)), float(np.log10(rate / 2)))
        unmeasured = _unmeasured(snapshot) if coherences else []
        self.magnitude.ribbon = self._ribbon(paths)
        for plot, series in zip(self.plots, (magnitudes, phases, coherences), strict=True):
            plot.unmeasured = unmeasured
            plot.draw(series, whole)

    def _ribbon(self, paths: Sequence[Shown]) -> Ribbon | None:
        """The uncertainty of the first estimate on show. Several ribbons would hide each other."""
        for path in paths:
            if path.trace and path.name in self._spectra:
                hz, db, _ = self._spectra[path.name].columns
                bands, fraction = path.trace.result.bands, SMOOTHINGS[self.options.currentText()]
                error_db = uncertainty_db(hz, bands.frequencies_hz, bands.uncertainty, fraction)
                return Ribbon(path.ink, np.log10(hz), *ribbon_db(db, error_db))
        return None

    def _transform(self, paths: Sequence[Shown], hurried: bool) -> None:
        """Bring the responses up to date, the stalest first. In a hurry, some wait their turn."""
        fraction = SMOOTHINGS[self.options.currentText()]
        known = {path.name: self._spectra.get(path.name) for path in paths}
        self._spectra = {name: spectrum for name, spectrum in known.items() if spectrum}
        began = time.thread_time()
        for path in sorted(paths, key=lambda path: getattr(known[path.name], "made", 0.0)):
            response, old = path.response, known[path.name]
            recipe = (response.samplerate, response.offset, fraction, path.delay)
            if old and old.taps is response.taps and old.recipe == recipe:
                continue
            columns = frequency_response(response, fraction, path.delay)
            self._spectra[path.name] = _Spectrum(
                response.taps, recipe, time.perf_counter(), columns
            )
            if hurried and time.thread_time() - began > _PATIENCE_S:
                return


def _unmeasured(snapshot: Snapshot) -> list[Range]:
    """The stretches of the frequency axis where the path was not measured."""
    hz = log_grid(snapshot.samplerate)
    bands = snapshot.traces[0].result.bands
    weak = ~measured_at(hz, bands.frequencies_hz, bands.measured)
    edges = np.flatnonzero(np.diff(weak, prepend=False, append=False))
    x = np.log10(np.append(hz, snapshot.samplerate / 2))
    return [(x[start], x[stop]) for start, stop in edges.reshape(-1, 2)]
