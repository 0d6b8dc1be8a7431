"""Asking the user for a file."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from rtflms.files.audio import EXTENSIONS

AUDIO = f"Audio and video (*.{' *.'.join(sorted(EXTENSIONS))});;All files (*)"
RESPONSES = "Impulse responses (*.wav *.flac *.aiff *.npy *.txt *.csv);;All files (*)"
TRACES = (
    "Responses and projects (*.wav *.flac *.aiff *.npy *.txt *.csv *.frd *.rtflms);;All files (*)"
)
CALIBRATIONS = "Calibrations (*.txt *.cal *.frd *.omm *.csv *.mic);;All files (*)"
PROJECTS = "Projects (*.rtflms)"
MATRICES = "Feature matrices (*.npy)"
PRESETS = "Presets (*.toml)"


def _ask(dialog: QFileDialog) -> list[Path]:
    chosen = dialog.selectedFiles() if dialog.exec() else []
    dialog.deleteLater()
    return [Path(name) for name in chosen]


def files_to_open(parent: QWidget, title: str, kinds: str, *, several: bool = False) -> list[Path]:
    """Files that exist; none if the user cancels."""
    dialog = QFileDialog(parent, title, filter=kinds)
    modes = QFileDialog.FileMode
    dialog.setFileMode(modes.ExistingFiles if several else modes.ExistingFile)
    return _ask(dialog)


def file_to_save(parent: QWidget, title: str, name: str) -> Path | None:
    """A file that is new, or that the user agreed to replace. `name` is the suggestion."""
    suffix = Path(name).suffix
    dialog = QFileDialog(parent, title, filter=f"{suffix[1:].upper()} (*{suffix})")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.selectFile(name)
    file = next(iter(_ask(dialog)), None)
    if file is None or file.suffix[1:].isalpha():
        return file
    # Not left to the dialog: those of some desktops add the extension after their own question.
    file = file.with_name(file.name + suffix)
    if file.exists() and not confirm(parent, title, f"{file} exists. Replace it?"):
        return None
    return file


def folder(parent: QWidget, title: str) -> Path | None:
    """A folder, or None if the user cancels."""
    dialog = QFileDialog(parent, title)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    return next(iter(_ask(dialog)), None)


def confirm(parent: QWidget, title: str, question: str) -> bool:
    """Whether the user says yes. Enter and Esc both say no."""
    buttons = QMessageBox.StandardButton
    box = QMessageBox(QMessageBox.Icon.Question, title, question, buttons.Yes | buttons.No, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(buttons.No)
    answer = box.exec()
    box.deleteLater()
    return answer == buttons.Yes
