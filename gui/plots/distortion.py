"""One trace's harmonics, or what its linear path does not explain."""

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from rtflms.reports.distortion import NOISE, distortion_curves

from ..shown import Scene
from ..theme import series_ink
from .frequency import FrequencyPlot
from .line import Series

_NO_CURVES = "Only a measurement knows its distortion.\nSelect one, or start a run."
_FROM_A_SWEEP = "A sweep's harmonics are shown when its run has stopped"


class DistortionPage(QWidget):
    """In dB against the linear response, where −40 is 1 %."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.plot = FrequencyPlot("Against the linear response (dB)", "{:.1f} dB")
        self.plot.x_axis.set_title("Frequency (Hz)")
        self.plot.least_y_span, self.plot.placeholder, self.plot.keyed = 30.0, _NO_CURVES, True
        self.plots = (self.plot,)
        self.options = QWidget()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.plot)
        self.plot.fitted.connect(self.changed)

    def present(self, scene: Scene) -> None:
        chosen = scene.chosen
        title, curves = distortion_curves(chosen.subject) if chosen else ("", {})
        series = [
            Series(name, "microphone", np.log10(hz), db, "dashed")
            if name == NOISE
            else Series(name, series_ink(index), np.log10(hz), db)
            for index, (name, (hz, db)) in enumerate(curves.items())
        ]
        self.plot.caption = ""
        if chosen and series:
            advice = "" if chosen.kept or chosen.subject.harmonics else f". {_FROM_A_SWEEP}"
            self.plot.caption = f"{title} of {chosen.name}{advice}"
        self.plot.markers_hz = scene.markers_hz if series else ()
        self.plot.draw(series, (float(series[0].x[0]), float(series[0].x[-1])) if series else None)
