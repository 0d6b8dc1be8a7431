"""The feature vector Fw, in which a path's hidden sparsity shows."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QVBoxLayout, QWidget

from rtflms.engine.snapshot import Snapshot
from rtflms.errors import InputError
from rtflms.filters import features
from rtflms.filters.feature_matrix import Predictors
from rtflms.identification import Result
from rtflms.settings import LEARNED, is_learned

from ..controls.form import FEATURES
from ..shown import Shown
from ..widgets import label
from .coefficients import CoefficientPlot, positions
from .line import Series, Values

IN_USE = "in use"
_NO_ROWS = "There is no feature to show. Choose a matrix above."
_NOT_LEARNED = "No filter has learned a feature. F-LMS without μ does."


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
        self.row_plot = CoefficientPlot("Learned F", "{:.0f} taps back".format)
        self.row_plot.x_axis.set_title("Taps back, in its row at the peak")
        self.row_plot.hide()
        self.plots = (self.plot, self.row_plot)
        self.options = self.plot.scale_switch
        self.matrix = QComboBox()
        self.matrix.addItems([IN_USE, LEARNED, *FEATURES])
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
        column.addWidget(self.plot, 2)
        column.addWidget(self.row_plot, 1)
        self.matrix.currentIndexChanged.connect(self.changed)
        self.plot.fitted.connect(self.changed)

    def present(self, paths: Sequence[Shown], snapshot: Snapshot) -> None:
        """Draw Fw of each path that shares the first one's sample rate."""
        chosen = (trace.result.feature for trace in snapshot.traces)
        in_use = next(filter(None, chosen), None)
        asked = snapshot.settings.feature
        first = in_use or (FEATURES[0] if is_learned(asked) else asked)
        learner = next((t.result for t in snapshot.traces if t.result.learned_feature), None)
        self.matrix.setItemText(0, f"{IN_USE if in_use else 'not in use'}: {first[-24:]}")
        name = self.matrix.currentText() if self.matrix.currentIndex() else first
        learner = learner if is_learned(name) else None
        self._draw_row(learner)
        self.plot.placeholder = ""
        try:
            series = self._apply(name, learner, paths) if paths else []
        except InputError as error:
            self.plot.placeholder, series = str(error), []
        if series and not len(series[0].y):
            self.plot.placeholder, series = _NO_ROWS, []
        self.plot.draw_whole(series, 1)

    def _draw_row(self, learner: Result | None) -> None:
        """The learned F changes along the path. This is its row at the strongest tap."""
        self.row_plot.setVisible(learner is not None)
        series = []
        if learner and learner.learned_feature:
            rows = learner.learned_feature.terms[0].rows
            assert isinstance(rows, Predictors)
            row = rows.filters[np.argmax(abs(learner.impulse_response)) // rows.segment]
            series = [Series("F", learner.algorithm, positions(0, len(row), 1.0), row)]
        self.row_plot.draw_whole(series, 1)

    def _apply(self, name: str, learner: Result | None, paths: Sequence[Shown]) -> list[Series]:
        main, learned = paths[0], learner.learned_feature if learner else None
        if is_learned(name) and not learned:
            raise InputError(_NOT_LEARNED)
        feature = learned or features.parse(name, main.response.samplerate)
        return [
            Series(path.name, path.ink, positions(0, len(values), 1.0), values, path.stroke)
            for path in paths
            if path.response.samplerate == main.response.samplerate
            for values in (feature.apply(_over_lags_of(main, path)),)
        ]
