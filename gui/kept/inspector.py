"""The form of the selected trace."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QCheckBox,
    QColorDialog,
    QGridLayout,
    QMenu,
    QPlainTextEdit,
    QPushButton,
    QWidget,
)

from rtflms.analysis import Response
from rtflms.analysis.gate import Gate
from rtflms.analysis.spectrum import CYCLES
from rtflms.analysis.trace import MOST_DELAY_MS, MOST_GAIN_DB, Trace
from rtflms.files.text_curve import read_calibration

from .. import dialogs
from ..theme import LIGHT, kept_ink
from ..widgets import DecimalBox, label, plain_tip
from ..work import Work

_FIRST_GATE_MS = (-1.0, 5.0)
"""About the arrival. A loudspeaker on a stand has its first reflection about that much later."""
_FIRST_CYCLES = 15
_NOTE_LINES = 3.2


def with_gate(trace: Trace, wanted: bool) -> Trace:
    """With a gate around its arrival, or with none."""
    ends = (round(trace.arrival_ms + ms, 2) for ms in _FIRST_GATE_MS)
    return replace(trace, gate=Gate(*ends) if wanted else None)


class Inspector(QWidget):
    """Each box changes the trace at once, as a step that can be undone."""

    def __init__(self, work: Work) -> None:
        super().__init__()
        self._work, self.theme = work, LIGHT
        self.delay = DecimalBox("Delay", " ms", MOST_DELAY_MS, 3, 0.1)
        self.gain = DecimalBox("Gain", " dB", MOST_GAIN_DB, 1, 0.5)
        self.inverted, self.target = QCheckBox("Invert"), QCheckBox("Target")
        self.gated, self.windowed = QCheckBox("Gate"), QCheckBox("Window")
        self.start = DecimalBox(
            "The gate's first lag, before any delay", " ms", MOST_DELAY_MS, 2, 0.1
        )
        self.stop = DecimalBox(
            "The gate's last lag, before any delay", " ms", MOST_DELAY_MS, 2, 0.1
        )
        self.taper = DecimalBox("The share of the gate that fades out", " %", 100, 0, 5, least=1)
        self.cycles = DecimalBox("The window's width", " cycles", CYCLES[1], 0, 1, least=CYCLES[0])
        self.microphone, self.colour = QPushButton(), QPushButton("Colour…")
        self.note, self.facts = QPlainTextEdit(), label(role="muted")
        self._taper_label = label("Taper")
        self._describe()
        self._lay_out()
        self._connect()

    def _describe(self) -> None:
        self.inverted.setToolTip("Invert the polarity")
        self.target.setToolTip("Draw it dashed, as a level to aim for")
        self.gated.setToolTip("Keep only these lags. Drag the gate's edges on the taps")
        self.windowed.setToolTip("A frequency-dependent window: long in the bass, short at the top")
        self.note.setPlaceholderText("Note")
        self.note.setTabChangesFocus(True)
        self.note.setFixedHeight(round(_NOTE_LINES * self.fontMetrics().lineSpacing()))
        self.facts.setWordWrap(True)
        self.facts.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        menu = QMenu(self.microphone)
        menu.addAction("From a file…", self._calibrate)
        menu.addAction("None", partial(self._set, "calibration", "calibration", None))
        self.microphone.setMenu(menu)

    def _lay_out(self) -> None:
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(4)
        rows: tuple[tuple[QWidget, ...], ...] = (
            (label("Delay"), self.delay, self.inverted),
            (label("Gain"), self.gain, self.target),
            (self.gated, self.start, self.stop),
            (self._taper_label, self.taper),
            (self.windowed, self.cycles, self.colour),
            (label("Calibration"), self.microphone),
        )
        for row, widgets in enumerate(rows):
            for column, widget in enumerate(widgets):
                grid.addWidget(widget, row, column, 1, 2 if widget is self.microphone else 1)
        for row, wide in enumerate((self.note, self.facts), len(rows)):
            grid.addWidget(wide, row, 0, 1, 3)
        grid.setColumnStretch(1, 1)
        grid.setColumnStretch(2, 1)

    def _connect(self) -> None:
        self.delay.valueChanged.connect(partial(self._set, "delay", "delay_ms"))
        self.gain.valueChanged.connect(partial(self._set, "gain", "gain_db"))
        self.inverted.toggled.connect(partial(self._set, "polarity", "inverted"))
        self.target.toggled.connect(partial(self._set, "style", "target"))
        self.gated.toggled.connect(lambda on: self._edit("gate", partial(with_gate, wanted=on)))
        for box in (self.start, self.stop, self.taper):
            box.valueChanged.connect(lambda: self._edit("gate's shape", self._with_typed_gate))
        for signal in (self.windowed.toggled, self.cycles.valueChanged):
            signal.connect(lambda: self._set("window", "cycles", self._typed_cycles))
        self.colour.clicked.connect(self._choose_colour)
        self.note.textChanged.connect(lambda: self._set("note", "note", self.note.toPlainText()))
        self._work.changed.connect(self._present)
        self._work.selected.connect(self._present)

    @property
    def _typed_cycles(self) -> float | None:
        return self.cycles.value() if self.windowed.isChecked() else None

    def _with_typed_gate(self, trace: Trace) -> Trace:
        gate = Gate(self.start.value(), self.stop.value(), self.taper.value() / 100)
        return replace(trace, gate=gate)

    def _edit(self, text: str, edited: Callable[[Trace], Trace]) -> None:
        self._work.edit(text, self._work.current, edited)

    def _set(self, text: str, key: str, value: Any) -> None:
        self._edit(text, lambda trace: replace(trace, **{key: value}))

    def _calibrate(self) -> None:
        if files := dialogs.files_to_open(self, "Microphone calibration", dialogs.CALIBRATIONS):
            self._edit("calibration", lambda one: one.with_calibration(read_calibration(files[0])))

    def _choose_colour(self) -> None:
        if trace := self._work.current:
            chosen = QColorDialog.getColor(QColor(self.theme.colour(kept_ink(trace))), self)
            if chosen.isValid():
                self._set("colour", "colour", chosen.name())

    def _present(self) -> None:
        trace = self._work.current
        self.setEnabled(trace is not None)
        if trace is None:
            self.facts.setText("Select a trace.")
            return
        has_taps = isinstance(trace.source, Response)
        gate = trace.gate or with_gate(trace, True).gate
        assert gate
        values = {
            self.delay: trace.delay_ms,
            self.gain: trace.gain_db,
            self.start: gate.start_ms,
            self.stop: gate.stop_ms,
            self.taper: 100 * gate.taper,
            self.cycles: trace.cycles or _FIRST_CYCLES,
        }
        for box, value in values.items():
            box.present(value)
        ticks = {
            self.inverted: trace.inverted,
            self.target: trace.target,
            self.gated: trace.gate is not None,
            self.windowed: trace.cycles is not None,
        }
        for tick, on in ticks.items():
            with QSignalBlocker(tick):
                tick.setChecked(on)
        for widget in (self.gated, self.windowed):
            widget.setEnabled(has_taps)
        for part in (self.start, self.stop, self.taper, self._taper_label):
            part.setEnabled(has_taps and trace.gate is not None)
        self.cycles.setEnabled(has_taps and trace.cycles is not None)
        self._present_words(trace)

    def _present_words(self, trace: Trace) -> None:
        names = ", ".join(trace.calibrations) or "None"
        room = 17 * self.fontMetrics().horizontalAdvance("0")
        short = self.fontMetrics().elidedText(names, Qt.TextElideMode.ElideMiddle, room)
        self.microphone.setText(short.replace("&", "&&"))
        self.microphone.setToolTip(plain_tip(f"The microphone taken out of this trace: {names}"))
        if self.note.toPlainText() != trace.note:
            with QSignalBlocker(self.note):
                self.note.setPlainText(trace.note)
        lines = [f"Valid above {trace.lowest_hz:,.0f} Hz"] if trace.lowest_hz else []
        if trace.formula:
            operands = (t.name for t in self._work.traces if t.number in trace.formula.operands)
            lines.append(f"Follows {', '.join(operands)}")
        lines += [f"Input: {trace.input}"] if trace.input else []
        self.facts.setText("\n".join(lines + [f"{code}: {text}" for code, text in trace.findings]))
