"""A plot of coefficients, on a linear scale or in dB. The taps and Fw both use it."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from ..widgets import Switch
from .axes import Range, steady_range
from .line import Series, Values
from .plot import Plot

_FLOOR_DB = -200.0
"""Where a coefficient of exactly zero is drawn."""
_DEEPEST_DB = 100.0
"""How far below the peak the axis follows the data by itself."""
_X_MARGIN = 0.02


@lru_cache(maxsize=64)
def positions(first: int, count: int, step: float) -> Values:
    """The x value of each coefficient. They seldom change, and long ones are slow to make."""
    return np.arange(first, first + count, dtype=float) * step


class CoefficientPlot(Plot):
    """Zooms down to single coefficients, which it draws as dots."""

    def __init__(self, quantity: str, describe_x: Callable[[float], str]) -> None:
        super().__init__(quantity, "{:.4g}", describe_x)
        self.discrete = True
        self._quantity = quantity
        self.scale_switch = Switch(
            {"Linear": "Show each value with its sign", "dB": "Show each value's size in dB"}
        )
        self.scale_switch.changed.connect(self._rescale)
        self._decibels = False

    def _rescale(self) -> None:
        self._decibels = self.scale_switch.choice == "dB"
        self.y_format = "{:.1f} dB" if self._decibels else "{:.4g}"
        self.least_y_span = 40.0 if self._decibels else 0.0
        self.y_axis.setLabel(f"{self._quantity} (dB)" if self._decibels else self._quantity)
        self.view.following[1] = True
        self.draw(self.series)

    def draw_whole(self, series: Sequence[Series], step: float) -> None:
        """Show curves whose points lie `step` apart, from end to end unless the user has zoomed."""
        ends = [float(s.x[end]) for s in series if len(s.x) for end in (0, -1)]
        if not ends:
            self.draw(series)
            return
        if self.view.state["limits"]["xRange"][0] != 4 * step:
            self.view.setLimits(minXRange=4 * step)
        shown = tuple(self.view.viewRange()[0])
        self.draw(series, steady_range(shown, (min(ends), max(ends)), 8 * step, _X_MARGIN))

    def shape(self, y: Values) -> Values:
        return 20 * np.log10(np.maximum(abs(y), 10 ** (_FLOOR_DB / 20))) if self._decibels else y

    def thin(self, x: Values, y: Values, column_width: float) -> tuple[Values, Values]:
        x, y = super().thin(x, y, column_width)
        return (x[::2], np.maximum(abs(y[::2]), abs(y[1::2]))) if self._decibels else (x, y)

    def wanted_y(self, heights: Sequence[Values]) -> Range:
        low, high = super().wanted_y(heights)
        return (max(low, high - _DEEPEST_DB), high) if self._decibels else (low, high)
