"""The commands that read and write files."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from msgspec import structs
from PySide6.QtCore import QCoreApplication, QEvent
from PySide6.QtWidgets import QWidget

from rtflms.engine import Record
from rtflms.errors import InputError
from rtflms.files import atomic, presets
from rtflms.files.pairs import role
from rtflms.files.project import SUFFIX
from rtflms.files.responses import is_audio_name
from rtflms.files.sidecar import recorded_settings
from rtflms.files.stimuli import save_stimulus
from rtflms.files.traces import holds_taps
from rtflms.reports import write_results
from rtflms.reports.contents import NAMES
from rtflms.settings import Settings

from . import dialogs
from .background import Background
from .display import Display
from .kept.commands import TraceCommands
from .memory import DEVICE_SETTINGS
from .plan import Plan
from .projects import Projects
from .runner import Runner

_ORDER_OF_ROLES = {True: 0, None: 1, False: 2}
"""A file named as a reference, one whose name says nothing, one named as a microphone."""


def save_picture(window: QWidget, file: Path) -> None:
    """Write the window as it looks now, in the format that the file's extension names."""
    # A label whose text has just changed still has its old size.
    QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
    with atomic.replacing(file) as draft:
        if not window.grab().save(str(draft), None if file.suffix else "PNG"):
            raise InputError(f"Cannot write {file} as a picture. Try a name that ends in .png.")


def _dated(suffix: str) -> str:
    return f"rtflms-{datetime.now():%Y%m%d-%H%M%S}{suffix}"


class Documents:
    """Each command raises an RtflmsError for a bad file, which the window then shows."""

    def __init__(
        self, window: QWidget, plan: Plan, runner: Runner, display: Display, projects: Projects
    ) -> None:
        self._window, self._plan, self._runner, self._display = window, plan, runner, display
        self.exports = Background(lambda error: display.banner.warn(str(error)))
        self.traces, self._projects = TraceCommands(window, plan, display, self.exports), projects

    def open_recording(self) -> None:
        title = "Open a recording, or a reference and a microphone file"
        if files := dialogs.files_to_open(self._window, title, dialogs.AUDIO, several=True):
            self.replay(files)

    def replay(self, files: Sequence[Path]) -> None:
        """Play one recording, as it was made if it says how, or a pair of files."""
        if len(files) > 2:
            raise InputError(
                f"That is {len(files)} files. Give one recording, or a reference and a microphone."
            )
        before = self._plan.settings_of["replay"]
        settings = structs.replace(before, input_channel=None, reference_channel=None)
        if len(files) == 1 and (recorded := recorded_settings(files[0])):
            settings = structs.replace(recorded, speed=before.speed)
        reference_first = sorted(files, key=lambda file: _ORDER_OF_ROLES[role(file)[1]])
        self._plan.replay(reference_first, settings)
        self._runner.start()

    def take_dropped(self, files: Sequence[Path]) -> None:
        """Open presets and projects, replay audio, and load responses as traces."""
        recordings = []
        for file in files:
            if file.suffix.lower() == ".toml":
                self.use_preset(file)
            elif file.suffix.lower() == SUFFIX:
                self._projects.open_file(file)
            elif is_audio_name(file) and not holds_taps(file):
                recordings.append(file)
            else:
                self.traces.load(file)
        if recordings:
            self.replay(recordings)

    def open_preset(self) -> None:
        for file in dialogs.files_to_open(self._window, "Open a preset", dialogs.PRESETS):
            self.use_preset(file)

    def use_preset(self, name_or_file: str | Path) -> None:
        """Take a preset's settings. The devices stay as they are unless it names others."""
        plan = self._plan
        kept = {key: getattr(plan.settings, key) for key in DEVICE_SETTINGS}
        if plan.source != "live":
            del kept["samplerate"]
        settings = presets.load(name_or_file, Settings(**kept))
        if plan.source == "live" and self._runner.active:
            self._runner.stop()
            self._display.banner.tell("Stopped for the preset. Check its level, then press Start.")
        plan.adopt(settings)

    def save_preset(self) -> None:
        if file := dialogs.file_to_save(self._window, "Save a preset", "preset.toml"):
            presets.save(self._plan.settings, file)
            self._display.banner.tell(f"The preset is in {file}.")

    def save_stimulus(self) -> None:
        """Write the test signal of the settings in the form."""
        settings = self._plan.settings
        if file := dialogs.file_to_save(self._window, "Save the test signal", "test-signal.wav"):
            atomic.check_writable([file], True, presets.files_named(settings))
            self.exports.submit(lambda: save_stimulus(settings, file), self._display.banner.tell)

    def toggle_recording(self) -> None:
        if self._runner.armed or self._runner.snapshot.recording:
            self._runner.record(Record(None))
        elif file := dialogs.file_to_save(self._window, "Record", _dated(".wav")):
            # If the file exists, the dialog has asked.
            self._runner.record(Record(file, overwrite=file.exists()))

    def export(self) -> None:
        """Write the results as they stood when the user asked."""
        snapshot = self._display.snapshot
        calibration = self._display.inputs.calibrations(snapshot)
        if not (folder := dialogs.folder(self._window, "Export the results to a folder")):
            return
        taken = [name for name in NAMES if (folder / name).exists()]
        question = f"{folder} already holds {', '.join(taken)}. Replace them?"
        if taken and not dialogs.confirm(self._window, "Export", question):
            return
        self.exports.submit(
            lambda: write_results(snapshot, folder, bool(taken), calibration),
            lambda place: self._display.banner.tell(f"The results are in {place}."),
        )

    def picture(self) -> None:
        if file := dialogs.file_to_save(self._window, "Save a picture", _dated(".png")):
            save_picture(self._window, file)
            self._display.banner.tell(f"The picture is in {file}.")
