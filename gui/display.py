"""Everything that shows a snapshot: the read-outs, the plots and their key."""

import time
from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QVBoxLayout, QWidget

from rtflms.algorithms import AUTO
from rtflms.engine import Snapshot

from . import shown
from .overlays import Overlays
from .plots.power import PowerCard
from .plots.tabs import TabsCard
from .plots.taps import TapsCard
from .readouts.banner import Banner
from .readouts.findings import Findings
from .readouts.legend import Legend
from .readouts.tiles import Tiles
from .shown import Shown
from .theme import LIGHT, Theme
from .widgets import GAP

_CALM_INTERVAL_S = 0.15
"""Figures that change faster than this cannot be read, so they and the side plots wait."""
_CALM_SHARE = 0.08
"""The most of the window's time that working those out may take; long filters make them rarer."""
_SHARES = {"plots": [4400, 5600], "columns": [6350, 3650]}


def _splitter(orientation: Qt.Orientation, *widgets: QWidget) -> QSplitter:
    splitter = QSplitter(orientation)
    splitter.setHandleWidth(GAP)
    splitter.setChildrenCollapsible(False)
    for widget in widgets:
        splitter.addWidget(widget)
    return splitter


def _column(owner: QWidget, widgets: Sequence[QWidget], stretched: QWidget) -> None:
    column = QVBoxLayout(owner)
    column.setContentsMargins(0, 0, 0, 0)
    column.setSpacing(GAP)
    for widget in widgets:
        column.addWidget(widget, int(widget is stretched))


class Display(QWidget):
    """Draws the snapshot it was last given, with the overlays."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__()
        self.snapshot = snapshot
        self.theme = LIGHT
        self.overlays = Overlays()
        self._calm_due = 0.0
        self._calm_shown = snapshot
        self.banner, self.tiles = Banner(), Tiles()
        self.taps, self.power, self.tabs = TapsCard(), PowerCard(), TabsCard()
        self.legend, self.findings = Legend(), Findings()
        self.plots = (*self.taps.plots, *self.power.plots, *self.tabs.plots)

        self.side = QWidget()
        _column(self.side, (self.legend, self.tabs, self.findings), self.tabs)
        main = _splitter(Qt.Orientation.Vertical, self.taps, self.power)
        columns = _splitter(Qt.Orientation.Horizontal, main, self.side)
        self.splitters = {"plots": main, "columns": columns}
        self.share_out()
        _column(self, (self.banner, self.tiles, columns), columns)
        for card in (self.taps, self.power, self.tabs, self.legend):
            card.changed.connect(self.refresh)
        self.legend.discarded.connect(self.remove_overlay)

    def share_out(self) -> None:
        """Give each plot its standard share of the room."""
        for name, shares in _SHARES.items():
            self.splitters[name].setSizes(shares)

    @property
    def main(self) -> Shown | None:
        """The main algorithm's estimate."""
        return next(iter(shown.estimates(self.snapshot)), None)

    def present(self, snapshot: Snapshot) -> None:
        """Draw what is new. Call this for every frame."""
        if snapshot is not self.snapshot:
            self.snapshot = snapshot
            self.draw_curves()
        due = time.perf_counter() >= self._calm_due or snapshot.state != self._calm_shown.state
        if due and snapshot is not self._calm_shown:
            self._draw_calm()

    def refresh(self) -> None:
        """Draw everything now."""
        self.draw_curves()
        self._draw_calm()

    def draw_curves(self) -> None:
        """Draw what moves with every frame: the taps, the power curves and the meters."""
        snapshot, paths = self.snapshot, self._visible_paths()
        self.taps.present(
            paths, snapshot.samplerate or (paths[0].response.samplerate if paths else 1000)
        )
        self.power.present(paths, snapshot)
        self.tiles.meter.present(snapshot.reference_meter, snapshot.microphone_meter)

    def fit(self) -> None:
        """Undo all zooming."""
        for plot in self.plots:
            plot.view.following = [True, True]
        self.refresh()

    def say(self, placeholder: str) -> None:
        """Set the words that stand in the taps' place while there are none."""
        if placeholder != self.taps.plot.placeholder:
            self.taps.plot.placeholder = placeholder
            self.taps.plot.viewport().update()

    def add_overlay(self, path: Shown) -> None:
        self.overlays.add(path)
        self.refresh()

    def remove_overlay(self, name: str) -> None:
        self.overlays.remove(name)
        self.legend.hidden.discard(name)
        self.refresh()

    def clear_overlays(self) -> None:
        for path in self.overlays.paths:
            self.remove_overlay(path.name)

    def set_theme(self, theme: Theme) -> None:
        self.theme = self.tiles.meter.theme = theme
        self.power.set_theme(theme)
        for plot in self.plots:
            plot.set_theme(theme)
        self.refresh()

    def _paths(self) -> list[Shown]:
        snapshot = self.snapshot
        before_penalty = shown.unpenalised(snapshot) if self.taps.unpenalised.isChecked() else []
        return [
            *shown.estimates(snapshot),
            *before_penalty,
            *self.overlays.paths,
            *shown.true_path(snapshot),
        ]

    def _visible_paths(self) -> list[Shown]:
        return [path for path in self._paths() if path.name not in self.legend.hidden]

    def _draw_calm(self) -> None:
        began = time.perf_counter()
        snapshot = self._calm_shown = self.snapshot
        self.tiles.present(snapshot, self.theme)
        self.taps.unpenalised.setEnabled(AUTO.name in snapshot.settings.algorithms)
        self.legend.present(self._paths(), snapshot.source == "simulate", self.theme)
        self.findings.present(snapshot, self.theme)
        if not self.side.isHidden():
            self.tabs.page.present(self._visible_paths(), snapshot)
        took = time.perf_counter() - began
        self._calm_due = began + max(_CALM_INTERVAL_S, took / _CALM_SHARE)
