"""The box of values that follows the mouse over a plot."""

from collections.abc import Iterable, Sequence
from html import escape

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QLabel, QWidget

_GAP_PX = 14
_MOST_ROWS = 20


class CursorLabel(QLabel):
    """It lies on the window and not on its plot, since it may be taller than a small plot."""

    def __init__(self, plot: QWidget) -> None:
        super().__init__(plot)
        self._plot = plot
        self.setObjectName("cursor")
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()

    def present(
        self, place: str, notes: Sequence[str], rows: Iterable[tuple[str, str, Sequence[str]]]
    ) -> None:
        """Show a place on the x axis, remarks on it, and each curve's colour, name and values."""
        rows = [*rows]
        rest = f"and {len(rows) - _MOST_ROWS} more" * (len(rows) > _MOST_ROWS)
        table = "".join(
            f"<tr><td><font color='{colour}'>■</font> {escape(name)}"
            + "".join(f"<td align=right>&nbsp;&nbsp;{one.replace('-', '−')}" for one in values)
            for colour, name, values in rows[:_MOST_ROWS]
        )
        remarks = "".join(f"<br>{escape(note)}" for note in notes)
        self.setText(f"<b>{place}</b>{remarks}<table>{table}</table>{rest}")

    def follow(self, pointer: QPoint) -> None:
        """Appear beside a point on the plot, on the side that has room."""
        window = self._plot.window()
        if self.parent() is not window:
            self.setParent(window)
        self.adjustSize()
        corner = self._plot.mapTo(window, pointer)
        fits = pointer.x() + _GAP_PX + self.width() <= self._plot.width()
        x = corner.x() + (_GAP_PX if fits else -_GAP_PX - self.width())
        self.move(max(x, 0), min(corner.y() + _GAP_PX, window.height() - self.height()))
        self.show()
        self.raise_()
