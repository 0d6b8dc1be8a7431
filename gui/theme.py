"""The window's colours, on a light desktop and on a dark one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from PySide6.QtGui import QColor, QFont, QPalette
from PySide6.QtWidgets import QApplication

from rtflms.algorithms import ALGORITHMS, AUTO, FLMS, L0_FLMS, LMS, NLMS, PLMS
from rtflms.analysis.trace import Trace

Stroke = Literal["solid", "dashed", "broad", "faint"]
_SERIES_INKS = 8


@dataclass(frozen=True)
class Theme:
    """Every colour in the window, by its role."""

    window: str
    card: str
    field: str
    button: str
    border: str
    grid: str
    text: str
    muted: str
    accent: str
    good: str
    warning: str
    danger: str
    inks: Mapping[str, str]
    """The colour of each curve. Algorithms differ in lightness as well as in hue, so that they
    stay apart for colour-blind eyes; an algorithm has the same colour in every plot."""

    def colour(self, ink: str) -> str:
        """An ink is a key of `inks`, or a colour that the user chose."""
        spare = [name for name in ALGORITHMS if name not in self.inks]
        ink = series_ink(-1 - spare.index(ink)) if ink in spare else ink
        return self.inks.get(ink, ink)


DARK = Theme(
    window="#0f1216",
    card="#191d24",
    field="#2a303b",
    button="#232933",
    border="#303743",
    grid="#272d37",
    text="#e3e7ed",
    muted="#97a1b0",
    accent="#2f74d0",
    good="#3fc9a0",
    warning="#f0b040",
    danger="#ff6b5e",
    inks={
        AUTO.name: "#52f0c0",
        FLMS.name: "#4da3ff",
        L0_FLMS.name: "#e8609a",
        NLMS.name: "#f0a020",
        LMS.name: "#f5f07a",
        PLMS.name: "#cfc0ff",
        "truth": "#565f6d",
        "microphone": "#97a1b0",
        "unpenalised": "#3d8f7c",
        "series-0": "#ff7b6b",
        "series-1": "#6aa9ff",
        "series-2": "#e3e7ed",
        "series-3": "#e8c04a",
        "series-4": "#c08cf5",
        "series-5": "#f590c8",
        "series-6": "#58c7dd",
        "series-7": "#aec45a",
    },
)

LIGHT = Theme(
    window="#eceef2",
    card="#ffffff",
    field="#ffffff",
    button="#f6f7f9",
    border="#d0d5dd",
    grid="#e9ecf0",
    text="#1b2029",
    muted="#5c6675",
    accent="#0a62d0",
    good="#00866c",
    warning="#a86200",
    danger="#c62f22",
    inks={
        AUTO.name: "#009e80",
        FLMS.name: "#0a62d0",
        L0_FLMS.name: "#9c1a5c",
        NLMS.name: "#d47c00",
        LMS.name: "#6b4a00",
        PLMS.name: "#9a86e0",
        "truth": "#c3c9d2",
        "microphone": "#6f7987",
        "unpenalised": "#7cc7b5",
        "series-0": "#d0342c",
        "series-1": "#2f6fdb",
        "series-2": "#1b2029",
        "series-3": "#b07d00",
        "series-4": "#8a4fc4",
        "series-5": "#cf5a9b",
        "series-6": "#2b8ba3",
        "series-7": "#6f7f14",
    },
)

_STYLE = """
QToolBar {{ border: 0; spacing: 4px; padding: 4px 6px 4px 6px; background: {window}; }}
QToolBar::separator {{ background: {border}; width: 1px; margin: 5px 6px; }}
QToolButton {{ border: 1px solid transparent; border-radius: 4px; padding: 3px 6px; }}
QToolButton:hover {{ background: {button}; border-color: {border}; }}
QToolButton:focus {{ border-color: {accent}; }}
QToolButton:checked, QToolButton:pressed {{ background: {border}; }}
QToolButton#primary {{ background: {accent}; color: white; font-weight: bold; }}
QToolButton#primary:disabled {{ background: {button}; color: {muted}; }}
QToolButton#option {{ padding: 1px 4px; color: {muted}; }}
QToolButton#option:checked {{ color: {text}; }}
QFrame#card, QFrame#banner {{ background: {card}; border: 1px solid {border}; border-radius: 6px; }}
QFrame#banner {{ border-color: {accent}; }}
QFrame#banner[trouble="true"] {{ border-color: {danger}; }}
QScrollArea, QWidget#clear {{ background: transparent; border: 0; }}
QListWidget, QTableWidget, QHeaderView {{ background: {card}; }}
QListWidget::item {{ padding: 2px 0; }}
QListWidget::item:selected, QTableWidget::item:selected {{ background: {border}; color: {text}; }}
QHeaderView::section {{
    background: {card}; color: {muted}; padding: 0 6px;
    border: 0; border-bottom: 1px solid {border};
}}
QHeaderView::section:vertical {{ border: 0; }}
QTableCornerButton::section {{ background: {card}; border: 0; }}
QToolButton::menu-indicator {{ image: none; }}
QLabel#title {{ font-weight: bold; }}
QLabel#muted {{ color: {muted}; }}
QLabel#cursor, QToolTip {{
    background: {window}; color: {text}; border: 1px solid {border}; padding: 4px;
}}
QTabBar::tab {{
    color: {muted}; font-weight: bold; padding: 3px 0; margin-right: 14px;
    border-bottom: 2px solid transparent;
}}
QTabBar::tab:selected {{ color: {text}; border-color: {accent}; }}
QScrollBar:vertical {{ background: transparent; width: 9px; margin-left: 3px; }}
QScrollBar::handle:vertical {{ background: {border}; border-radius: 3px; min-height: 24px; }}
QScrollBar:horizontal {{ background: transparent; height: 9px; margin-top: 3px; }}
QScrollBar::handle:horizontal {{ background: {border}; border-radius: 3px; min-width: 24px; }}
QScrollBar::handle:vertical:hover, QScrollBar::handle:horizontal:hover {{ background: {muted}; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
QSplitter::handle {{ background: transparent; }}
"""


def series_ink(index: int) -> str:
    """The inks for curves that are no algorithm's, in turn."""
    return f"series-{index % _SERIES_INKS}"


def kept_ink(trace: Trace) -> str:
    """The user's colour, or else one that goes with either theme."""
    return trace.colour if QColor.isValidColorName(trace.colour) else series_ink(trace.number - 1)


def style_sheet(theme: Theme) -> str:
    """The rules for frames and flat buttons. Input fields keep Qt's drawing and use the palette."""
    return _STYLE.format_map(vars(theme))


def palette(theme: Theme) -> QPalette:
    """The theme as Qt's widgets take it."""
    role = QPalette.ColorRole
    colours = QPalette(QColor(theme.button), QColor(theme.window))
    for colour, roles in (
        (theme.text, (role.WindowText, role.Text, role.ButtonText)),
        (theme.field, (role.Base,)),
        (theme.muted, (role.PlaceholderText,)),
        (theme.accent, (role.Highlight, role.Accent)),
        ("white", (role.HighlightedText,)),
    ):
        for each in roles:
            colours.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        colours.setColor(QPalette.ColorGroup.Disabled, each, faded(theme.muted, 0.6))
    return colours


def faded(colour: str, opacity: float) -> QColor:
    """A colour that lets what is behind it show through."""
    result = QColor(colour)
    result.setAlphaF(opacity)
    return result


def scaled_font(factor: float) -> QFont:
    """The desktop's font, larger or smaller."""
    font = QApplication.font()
    font.setPointSizeF(font.pointSizeF() * factor)
    return font
