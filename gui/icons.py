"""The toolbar's icons, drawn in the theme's colours."""

from PySide6.QtCore import QByteArray
from PySide6.QtGui import QIcon, QPixmap

_SOLID = 'fill="{0}"'
_OUTLINE = 'fill="none" stroke="{0}" stroke-width="1.4" stroke-linecap="round"'
_SHAPES = {
    "start": (_SOLID, "M4 2.5 13 8 4 13.5z"),
    "stop": (_SOLID, "M3.5 3.5h9v9h-9z"),
    "freeze": (_SOLID, "M4 3h3v10H4zM9.5 3h3v10h-3z"),
    "record": (_SOLID, "M3.5 8a4.5 4.5 0 0 0 9 0 4.5 4.5 0 0 0-9 0z"),
    "reset": (_OUTLINE, "M3.5 6A5 5 0 1 1 3.3 9.5M3 2.5V6h3.5"),
    "keep": (_OUTLINE, "M4.5 2.5h7v11L8 10.5l-3.5 3z"),
    "export": (_OUTLINE, "M8 2.5v7.5M5 7l3 3 3-3M3 11v2.5h10V11"),
    "picture": (_OUTLINE, "M2 3.5h12v9H2zM2.5 11.5 6 7.5l3 3 2-1.5 2.5 2.5"),
    "enlarge": (_OUTLINE, "M9.5 2.5h4v4M13.5 2.5l-4 4M6.5 13.5h-4v-4M2.5 13.5l4-4"),
    "shrink": (_OUTLINE, "M13.5 6.5h-4v-4M14 2 9.5 6.5M2.5 9.5h4v4M2 14l4.5-4.5"),
    "rtflms": (_OUTLINE, "M1 10h3l1.5-8L7 14l1.5-7L10 11.5 11.5 9l1 1H15"),
}
_SIZE_PX = 64


def icon(name: str, colour: str) -> QIcon:
    """One of the shapes above."""
    paint, outline = _SHAPES[name]
    drawing = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_SIZE_PX}" height="{_SIZE_PX}" '
        f'viewBox="0 0 16 16"><path {paint.format(colour)} d="{outline}"/></svg>'
    )
    pixmap = QPixmap()
    pixmap.loadFromData(QByteArray(drawing.encode()))
    return QIcon(pixmap)
