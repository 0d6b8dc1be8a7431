"""The Help menu's two pages."""

from PySide6.QtWidgets import QMessageBox, QWidget

from .menus import MENUS

_MOUSE = {
    "Wheel": "Zoom a plot sideways; over the y axis, or with Shift, up and down",
    "Drag": "Pan, in the same way",
    "Double-click": "Fit a plot to its curves again",
    "Point": "Read every curve's value there",
    "Drop files": "Replay audio, open a preset or a project, or load a response as a trace",
}


def show_keys(parent: QWidget) -> None:
    entries = (entry for menu in MENUS.values() for entry in menu if entry and entry.shortcut)
    keys = {entry.shortcut: entry.tip or entry.text.replace("&", "") for entry in entries}
    rows = (f"<tr><td><b>{key}</b>&nbsp;&nbsp;<td>{text}" for key, text in (_MOUSE | keys).items())
    QMessageBox.about(parent, "Mouse and keys", f"<table>{''.join(rows)}</table>")


def show_about(parent: QWidget) -> None:
    from importlib.metadata import version

    QMessageBox.about(
        parent,
        "About rtflms",
        f"<b>rtflms {version('rtflms')}</b>"
        "<p>Identifies an echo path in real time with Feature-LMS, while you watch.</p>"
        "<p>MIT licence. The window uses Qt for Python (LGPL) and pyqtgraph.</p>",
    )
