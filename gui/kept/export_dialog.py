"""Asking which traces to export, how and where."""

from pathlib import Path

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QWidget,
)

from rtflms.analysis.trace import MOST_DELAY_MS
from rtflms.files.exports import FORMATS

from .. import dialogs
from ..names import number
from ..widgets import DecimalBox, label

_LABELS = dict(zip(FORMATS, ("WAV", "FRD", "CSV", ".npy"), strict=True))
_FOLDER_CHARACTERS = 40


class ExportDialog(QDialog):
    """It keeps its answers from one export to the next."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export traces")
        self.which = QComboBox()
        self.which.addItems(["", ""])
        self.place, browse = QLineEdit(str(Path.cwd() / "traces")), QPushButton("Browse…")
        self.place.setToolTip("A folder, which is made if it does not exist")
        self.place.setMinimumWidth(_FOLDER_CHARACTERS * self.fontMetrics().horizontalAdvance("0"))
        self.kinds = {kind: QCheckBox(text) for kind, text in _LABELS.items()}
        for kind in ("wav", "frd"):
            self.kinds[kind].setChecked(True)
        self.rooms = QCheckBox("room.csv, in the bands of the Room tab")
        self.from_lag = QCheckBox("at the lag")
        self.from_lag.setToolTip("Otherwise they all start at the earliest tap of any")
        self.lag = DecimalBox("The lag of the first sample", " ms", MOST_DELAY_MS, 3, 1)
        self.lag.setEnabled(False)
        self._phase = label(role="muted")
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        self._ok = buttons.button(kinds.Ok)
        self._ok.setText("Export")
        form = QFormLayout(self)
        form.addRow("Traces", self.which)
        form.addRow("Folder", _row(self.place, browse))
        form.addRow("Formats", _row(*self.kinds.values()))
        form.addRow("Taps start", _row(self.from_lag, self.lag))
        form.addRow("Room figures", self.rooms)
        form.addRow(self._phase)
        form.addRow(buttons)
        browse.setAutoDefault(False)
        browse.clicked.connect(self._browse)
        self.from_lag.toggled.connect(self.lag.setEnabled)
        for signal in (self.place.textChanged, *(box.toggled for box in self.kinds.values())):
            signal.connect(
                lambda: self._ok.setEnabled(bool(self.formats and self.place.text().strip()))
            )
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)

    def ask(self, shown: int, selected: int, reference_ms: float) -> bool:
        """Whether the user wants to go on."""
        self.which.setItemText(0, f"All that are shown ({shown})")
        self.which.setItemText(1, f"Those that are selected ({selected})")
        delay = number(reference_ms, ".3f", "ms")
        self._phase.setText(f"All share one time axis. FRD and CSV have {delay} taken out.")
        return bool(self.exec())

    @property
    def folder(self) -> Path:
        # Windows's "Copy as path" puts it in quotes.
        return Path(self.place.text().strip().strip('"')).expanduser()

    @property
    def formats(self) -> list[str]:
        return [kind for kind, box in self.kinds.items() if box.isChecked()]

    @property
    def start_ms(self) -> float | None:
        return self.lag.value() if self.from_lag.isChecked() else None

    def _browse(self) -> None:
        if folder := dialogs.folder(self, "Export the traces to a folder"):
            self.place.setText(str(folder))


def _row(*widgets: QWidget) -> QHBoxLayout:
    row = QHBoxLayout()
    for widget in widgets:
        row.addWidget(widget)
    return row
