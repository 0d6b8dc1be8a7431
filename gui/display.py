"""Everything that shows a snapshot: the read-outs, the plots and their key."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QVBoxLayout, QWidget

from rtflms.algorithms import AUTO
from rtflms.analysis.trace import Trace
from rtflms.engine import Snapshot
from rtflms.settings import Layout

from . import shown
from .choice import Choice, Ends
from .icons import icon
from .inputs import Inputs
from .plots.power import PowerCard
from .plots.tabs import FIRST_PAGES, PAGES, TabsCard
from .plots.taps import TapsCard
from .readouts.banner import Banner
from .readouts.findings import Findings
from .readouts.grid import PathGrid
from .readouts.legend import Legend
from .readouts.offer import Offer
from .readouts.tiles import Tiles
from .shown import RunPaths, Scene, Shown
from .theme import LIGHT, Theme
from .widgets import GAP, Card, option
from .work import Work

_CALM_INTERVAL_S = 0.15
"""Figures that change faster than this cannot be read, so they and the side plots wait."""
_CALM_SHARE = 0.08
"""The most of the window's time that working those out may take; long filters make them rarer."""
_MANY_PATHS, _CURVES_SHARE = 8, 0.6
"""With more chosen paths than this, frames are left out to keep to this share of a processor."""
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
    """Draws the snapshot it was last given, with the kept traces."""

    def __init__(self, snapshot: Snapshot, work: Work, inputs: Inputs) -> None:
        super().__init__()
        self.snapshot = snapshot
        self.theme = LIGHT
        self.work, self.inputs = work, inputs
        self.lists_kept = True
        """Whether the legend names the kept traces, as it must while their own list is away."""
        self.wants_side = True
        self.full: Card | None = None
        """The card that fills the window."""
        self._hidden: set[str] = set()
        self.choice = Choice()
        self.choice.follow(snapshot)
        self._run = RunPaths(self.choice, inputs.calibration_of)
        self._drawn, self._drawn_at = snapshot, (0.0, 0.0)
        self._gated: set[int] = set()
        self._calm_due = 0.0
        self._calm_shown = snapshot
        self.banner, self.offer, self.tiles = Banner(), Offer(), Tiles()
        self.taps, self.power, self.tabs = TapsCard(work), PowerCard(), TabsCard(work)
        self.legend, self.findings, self.grid = Legend(), Findings(), PathGrid(self.choice)
        self.plots = (*self.taps.plots, *self.power.plots, *self.tabs.plots)

        self.side = QWidget()
        _column(self.side, (self.legend, self.tabs, self.findings), self.tabs)
        main = _splitter(Qt.Orientation.Vertical, self.taps, self.power)
        self._left = QWidget()
        _column(self._left, (self.grid, main), main)
        columns = _splitter(Qt.Orientation.Horizontal, self._left, self.side)
        columns.setCollapsible(0, True)
        self.splitters = {"plots": main, "columns": columns}
        self.share_out()
        _column(self, (self.banner, self.offer, self.tiles, columns), columns)
        cards = (self.taps, self.power, self.tabs, self.grid)
        tip = "Fill the window with this plot, or go back (F11)"
        self.fillers = {card: option("", tip) for card in cards}
        for card in cards:
            card.heading.addWidget(button := self.fillers[card])
            button.setAccessibleName("Fill the window")
            button.clicked.connect(partial(self.toggle_fill, card))
        for part in (self.taps, self.power, self.tabs, self.choice):
            part.changed.connect(self.refresh)
        self.legend.toggled.connect(self._toggle)
        work.changed.connect(self._follow_work)
        work.selected.connect(self.refresh)

    def share_out(self) -> None:
        """Give each plot its standard share of the room."""
        for name, shares in _SHARES.items():
            self.splitters[name].setSizes(shares)

    def fill(self, card: Card | None) -> None:
        """Give one card all the room, or with None each its own."""
        self.full, self.grid.fills = card, card is self.grid
        for one, button in self.fillers.items():
            button.setIcon(icon("shrink" if one is card else "enlarge", self.theme.muted))
        self.taps.plot.keyed = self.power.error.keyed = card is not None
        self.tabs.response.magnitude.keyed = card is not None
        self.refresh()

    def toggle_fill(self, card: Card | None = None) -> None:
        """With no card named, it is the one under the mouse, or else the response's."""
        card = card or next((one for one in self.fillers if one.underMouse()), self.tabs)
        self.fill(None if self.full else card)

    def show_page(self, key: str, *, fill: bool = False) -> None:
        """Bring a side plot to the front. The later ones need the whole window."""
        self.tabs.turn_to(key)
        if fill or self.full or not self.wants_side or [*PAGES].index(key) >= FIRST_PAGES:
            self.fill(self.tabs)

    @property
    def spectra(self) -> list[Shown]:
        """The paths on show that have a response, which an estimate with no path has not."""
        return [p for p in self._visible_paths() if p.kept or p.response.taps.any()]

    @property
    def reference_ms(self) -> float:
        """The lag from which every phase is counted."""
        locked = self.work.project.reference_ms
        return shown.own_reference_ms(self._visible_paths()) if locked is None else locked

    def as_chosen(self, measured: Mapping[Ends, Trace], layout: Layout) -> list[Trace]:
        """A run's traces, with those of the paths that are not plotted hidden."""
        plotted = self.choice.places if layout == self.choice.layout else measured
        return [replace(trace, visible=ends in plotted) for ends, trace in measured.items()]

    def present(self, snapshot: Snapshot) -> None:
        """Draw what is new. Call this for every frame."""
        self.tabs.room.jobs.poll()
        self.snapshot = snapshot
        self.choice.follow(snapshot)
        if snapshot is not self._drawn and self._has_rested():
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
        self._drawn, self._drawn_at = self.snapshot, (time.perf_counter(), time.thread_time())
        snapshot = self.choice.focus(self.snapshot)
        paths = [path for path in self._visible_paths() if path.has_taps]
        self._arrange()
        if not self.taps.isHidden():
            rate = snapshot.samplerate or (paths[0].response.samplerate if paths else 1000)
            self.taps.present(paths, rate, self._selected(paths))
        if not self.power.isHidden():
            self.power.present(paths, snapshot)
        self.tiles.meter.present(snapshot, self.choice.current)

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

    def set_theme(self, theme: Theme) -> None:
        self.theme = self.tiles.meter.theme = theme
        self.power.set_theme(theme)
        for plot in self.plots:
            plot.set_theme(theme)
        self.fill(self.full)

    def _has_rested(self) -> bool:
        if len(self.choice.places) <= _MANY_PATHS:
            return True
        began, spent = self._drawn_at
        return time.thread_time() - spent <= _CURVES_SHARE * (time.perf_counter() - began)

    def _arrange(self) -> None:
        """Show the cards that have room. Kept traces alone need none of a run's."""
        snapshot, several = self.snapshot, len(self.snapshot.paths) > 1
        if self.full is self.grid and snapshot.traces and not several:
            self.fill(None)
        full = self.full
        run = bool(snapshot.traces) or snapshot.state != "finished" or not self.work.traces
        curves = not self.work.traces or any(path.trace for path in self._visible_paths())
        wanted = {
            self.taps: full in (None, self.taps),
            self.power: full is self.power or (run and curves and not full),
            self._left: full is not self.tabs,
            self.side: full is self.tabs or (self.wants_side and not full),
            self.legend: not full and (run or self.lists_kept),
            self.findings: run and not full,
            self.tiles: run and not full,
            self.grid: full is self.grid or (several and not full),
            self.splitters["plots"]: full is not self.grid,
        }
        for widget, visible in wanted.items():
            if widget.isHidden() == visible:
                widget.setVisible(visible)

    def _follow_work(self) -> None:
        self.refresh()
        current = self.work.current
        if current and current.gate and current.whole and current.number not in self._gated:
            if not self.splitters["columns"].sizes()[0]:  # they were dragged out of sight
                self.share_out()
            self.taps.zoom_to_gate(current)
        self._gated = {trace.number for trace in self.work.traces if trace.gate}

    def _toggle(self, name: str) -> None:
        if trace := next((one for one in self.work.traces if one.name == name), None):
            self.work.show(trace, not trace.visible)
        else:
            self._hidden ^= {name}
            self.refresh()

    def _paths(self) -> list[Shown]:
        unpenalised, kept = self.taps.unpenalised.isChecked(), shown.kept(self.work.traces)
        return [*self._run.of(self.snapshot, unpenalised, {path.name for path in kept}), *kept]

    def _visible_paths(self) -> list[Shown]:
        return [p for p in self._paths() if p.subject.visible and p.name not in self._hidden]

    def _selected(self, paths: Sequence[Shown]) -> Shown | None:
        current = self.work.current
        return next((path for path in paths if path.subject is current), None)

    def _draw_calm(self) -> None:
        began, spent = time.perf_counter(), time.thread_time()
        self._calm_shown = self.snapshot
        snapshot, chosen_paths = self.choice.focus(self.snapshot), self.choice.among(self.snapshot)
        self.tiles.present(snapshot, next(iter(chosen_paths), None), self.theme)
        if chosen_paths:
            self.grid.present(snapshot, self.theme)
        self.taps.unpenalised.setEnabled(AUTO.name in snapshot.settings.algorithms)
        listed = [path for path in self._paths() if self.lists_kept or not path.kept]
        hidden = self._hidden | {path.name for path in listed if not path.subject.visible}
        simulated = snapshot.source == "simulate" and not (listed and listed[0].kept)
        self.legend.present(listed, hidden, simulated, self.theme)
        self.findings.present(snapshot, self.theme)
        if not self.side.isHidden():
            paths, project = self.spectra, self.work.project
            chosen = self._selected(paths) or next(iter(paths), None)
            locked = project.reference_ms is not None
            self.tabs.present(
                Scene(snapshot, paths, chosen, self.reference_ms, locked, project.markers_hz)
            )
        # Time spent waiting for the processor, as while the worker compiles, is not their cost.
        took = time.thread_time() - spent
        self._calm_due = began + max(_CALM_INTERVAL_S, took / _CALM_SHARE)
