"""The feature vector Fw, in which a path's hidden sparsity shows."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QVBoxLayout, QWidget

from rtflms.engine.snapshot import Snapshot
from rtflms.errors import InputError
from rtflms.filters import features

from ..controls.form import FEATURES
from ..shown import Shown
from ..widgets import label
from .coefficients import CoefficientPlot, positions
from .line import Series, Values

IN_USE = "in use"
_NO_ROWS = "There is no feature to show. Choose a matrix above."


def _over_lags_of(main: Shown, path: Shown) -> Values:
    """A path's taps at the main filter's lags, so that each row of F means the same for both."""
    taps = np.zeros(len(main.response.taps), path.response.taps.dtype)
    shift = path.response.offset - main.response.offset
    start, stop = max(shift, 0), min(shift + len(path.response.taps), len(taps))
    if start < stop:
        taps[start:stop] = path.response.taps[start - shift : stop - shift]
    return taps


class FeaturePage(QWidget):
    """One feature matrix applied to every path on show."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.plot = CoefficientPlot("Fw", "row {:.0f}".format)
        self.plot.x_axis.set_title("Row of F")
        self.plots = (self.plot,)
        self.options = self.plot.scale_switch
        self.matrix = QComboBox()
        self.matrix.addItems([IN_USE, *FEATURES])
        self.matrix.setToolTip("The matrix to look through; choosing one here changes no filter")
        self.matrix.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.note = label("Values near zero are the sparsity that F-LMS exploits.", "muted")
        self.note.setWordWrap(True)
        row = QHBoxLayout()
        row.setSpacing(8)
        row.addWidget(label("Matrix F"))
        row.addWidget(self.matrix, 1)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 4, 0, 0)
        column.setSpacing(4)
        column.addLayout(row)
        column.addWidget(self.note)
        column.addWidget(self.plot, 1)
        self.matrix.currentIndexChanged.connect(self.changed)
        self.plot.fitted.connect(self.changed)

    def present(self, paths: Sequence[Shown], snapshot: Snapshot) -> None:
        """Draw Fw of each path that shares the first one's sample rate."""
        chosen = (trace.result.feature for trace in snapshot.traces)
        in_use = next(filter(None, chosen), None)
        first = in_use or snapshot.settings.feature
        self.matrix.setItemText(0, f"{IN_USE if in_use else 'not in use'}: {first[-24:]}")
        name = self.matrix.currentText() if self.matrix.currentIndex() else first
        self.plot.placeholder = ""
        try:
            series = self._apply(name, paths) if paths else []
        except InputError as error:
            self.plot.placeholder, series = str(error), []
        if series and not len(series[0].y):
            self.plot.placeholder, series = _NO_ROWS, []
        self.plot.draw_whole(series, 1)

    def _apply(self, name: str, paths: Sequence[Shown]) -> list[Series]:
        main = paths[0]
        feature = features.parse(name, main.response.samplerate)
        return [
            Series(path.name, path.ink, positions(0, len(values), 1.0), values, path.stroke)
            for path in paths
            if path.response.samplerate == main.response.samplerate
            for values in (feature.apply(_over_lags_of(main, path)),)
        ]
