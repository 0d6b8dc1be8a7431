"""No work is lost: projects, quitting, and being killed."""

import subprocess
import sys

import numpy as np

from rtflms.files.project import read_project

TAPS = np.float32([0, 0.5, -0.25])
KEEP_AND_WAIT = """
import sys
from pathlib import Path
from PySide6.QtCore import QSettings, QTimer
from PySide6.QtWidgets import QApplication
from rtflms.files.project import read_project
from rtflms.settings import Settings
from rtflms_gui.application import open_window

folder = Path(sys.argv[1])
QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(folder / "ini"))
window = open_window("simulate", Settings(level=-21))
window.runner.stop()
window.documents.take_dropped([folder / "stage.npy"])
window.column.kept.inspector.note.setPlainText("left of centre")

def report():
    if any(read_project(file).traces[0].note for file in folder.rglob("[0-9]*.rtflms")):
        print("on disk", flush=True)

timer = QTimer(interval=50)
timer.timeout.connect(report)
timer.start()
QTimer.singleShot(60_000, QApplication.quit)
QApplication.exec()
"""


def restore(hands):
    hands.click(hands.display.offer.restore)


def test_a_killed_programs_work_is_offered_in_place_of_the_demo(open_window, tmp_path):
    np.save(tmp_path / "stage.npy", TAPS)
    command = [sys.executable, "-c", KEEP_AND_WAIT, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "on disk\n"
            assert not open_window(start=False).display.offer.isVisible()  # it is still in use
        finally:
            process.kill()
    hands = open_window(demo=True)
    assert not hands.window.runner.active
    restore(hands)
    np.testing.assert_array_equal(hands.drawn(hands.taps, "stage")[1], TAPS)
    assert hands.form.note.toPlainText() == "left of centre"
    assert hands.window.plan.settings.level == -21
    assert len(list(tmp_path.rglob("*.rtflms"))) == 1


def test_quitting_keeps_the_traces_and_the_measurement_until_they_are_discarded(
    open_window, snapshot_of, tmp_path
):
    hands = open_window(start=False)
    hands.show(snapshot_of(TAPS))
    hands.press("keep")
    hands.show(snapshot_of(-TAPS))
    hands.window.finish()
    open_window(start=False).window.finish()  # one that ignores the offer
    hands = open_window(start=False)
    restore(hands)
    assert hands.kept == ["auto at 5.0 s", "Last measurement"]
    np.testing.assert_array_equal(hands.drawn(hands.taps, "Last measurement")[1], -TAPS)
    hands.press("new_project")
    assert not hands.kept
    hands.press("earlier")
    hands.answer("Yes")
    hands.click(hands.display.offer.discard)
    hands.window.finish()
    assert not list(tmp_path.rglob("*.rtflms"))


def test_a_simulation_that_was_not_kept_is_no_work(idle, snapshot_of, tmp_path):
    idle.show(snapshot_of(TAPS, truth=TAPS))
    idle.window.finish()
    assert not list(tmp_path.rglob("*.rtflms"))


def test_a_saved_project_holds_the_measurement_and_is_offered(open_window, snapshot_of, tmp_path):
    hands = open_window(start=False, level=-25)
    hands.show(snapshot_of(TAPS))
    hands.answer(tmp_path / "hall")
    hands.press("save_project")
    hands.type_in(hands.form.gain, "6")
    hands.press("save_project")
    hands.window.finish()
    assert list(tmp_path.rglob("*.rtflms")) == [tmp_path / "hall.rtflms"]
    assert read_project(tmp_path / "hall.rtflms").traces[0].gain_db == 6
    hands = open_window(demo=True)
    restore(hands)
    hands.window.tick()
    assert (hands.form.gain.value(), hands.window.plan.settings.level) == (6, -25)
    assert hands.window.windowTitle().startswith("hall")


def test_work_that_cannot_be_kept_is_not_closed_unasked(idle, snapshot_of, tmp_path):
    (tmp_path / "ini/rtflms").mkdir(parents=True, exist_ok=True)
    (tmp_path / "ini/rtflms/unsaved").write_text("in the way")
    idle.show(snapshot_of(TAPS))
    idle.press("keep")
    idle.until(lambda: "no copy on disk" in idle.message)
    idle.answer("No")
    idle.press("quit")
    assert idle.window.isVisible()
