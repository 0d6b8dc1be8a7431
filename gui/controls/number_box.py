"""A box for a number of any size, which may also be left empty. Channels take a list."""

import math
import operator
import re

from msgspec import inspect
from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QAbstractSpinBox

from rtflms.schema import Setting
from rtflms.settings import spelt

_DECADES = tuple(m * 10.0**power for power in range(-9, 10) for m in (1, 2, 5))
_OCTAVES = tuple(1 << power for power in range(21))
_RATES = (8000, 16000, 22050, 32000, 44100, 48000, 88200, 96000, 176400, 192000)
_LADDERS = {"taps": _OCTAVES, "frames": (0, *_OCTAVES[4:]), "Hz": _RATES}
"""The values that the arrows step through, by unit."""
_STRIDES = {"dBFS": 1, "dB": 5, "ms": 5, "ppm": 10}


class NumberBox(QAbstractSpinBox):
    """Reports a value only on Enter, on leaving, or on an arrow: "-3" is not yet "-30"."""

    edited = Signal(object)
    """A number, None for an empty box, or what was typed, for the settings to check."""

    def __init__(self, field: Setting, first: float) -> None:
        super().__init__()
        self._field, self._first = field, first
        self._value: float | tuple[int, ...] | None = None
        self._whole = isinstance(field.kind, inspect.IntType)
        self._text = ""
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.editingFinished.connect(self._commit)

    def minimumSizeHint(self) -> QSize:
        return QSize(40, super().minimumSizeHint().height())

    def present(self, value: float | tuple[int, ...] | None) -> None:
        self._value = value
        if value is None or isinstance(value, tuple):
            self._text = spelt(value)
        else:
            self._text = f"{value:.10g} {self._field.unit}".rstrip()
        self.lineEdit().setText(self._text)
        self.update()

    def stepEnabled(self) -> QAbstractSpinBox.StepEnabledFlag:
        flags = self.StepEnabledFlag
        several = isinstance(self._value, tuple)
        return flags.StepNone if several else flags.StepUpEnabled | flags.StepDownEnabled

    def stepBy(self, steps: int) -> None:
        if isinstance(self._value, tuple):
            return
        value = self._first if self._value is None else self._next(self._value, steps > 0)
        bounds = {test: getattr(self._field.kind, test) for test in ("ge", "gt", "le", "lt")}
        if all(b is None or getattr(operator, test)(value, b) for test, b in bounds.items()):
            self.edited.emit(value)

    def wheelEvent(self, event: QWheelEvent) -> None:
        # Scrolling the panel must not change whatever passes under the pointer.
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()

    def _next(self, value: float, up: bool) -> float:
        field = self._field
        if field.unit not in _LADDERS and (self._whole or field.unit in _STRIDES):
            return value + _STRIDES.get(field.unit, 1) * (1 if up else -1)
        ladder = [r for r in _LADDERS.get(field.unit, _DECADES) if not math.isclose(r, value)]
        if up:
            return min((rung for rung in ladder if rung > value), default=value)
        return max((rung for rung in ladder if rung < value), default=value)

    def _commit(self) -> None:
        if self.text() == self._text:
            return
        typed = self.text().strip().removesuffix(self._field.unit).strip()
        if self._field.most > 1:
            self.edited.emit(typed or None)
            return
        # In a whole number a comma can only mark thousands; elsewhere it is a decimal comma.
        mark = r"[, ](?=\d{3}\b)" if self._whole else ","
        self.edited.emit(re.sub(mark, "" if self._whole else ".", typed) or None)
