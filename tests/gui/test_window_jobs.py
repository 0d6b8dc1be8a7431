"""Whole jobs on kept traces, done with the mouse and the keys."""

import json
import re

import numpy as np
import pytest
import soundfile
from loudspeakers import crossover, db, decay
from PySide6.QtCore import QModelIndex, QPoint, Qt
from PySide6.QtWidgets import QAbstractButton, QLabel

from rtflms import InputError
from rtflms.analysis import Harmonics
from rtflms.settings import Settings
from rtflms_gui.plots.response_tools import parse_markers

RATE = 8000
BOUNCE = np.r_[np.zeros(16), 1, np.zeros(31), 0.7, np.zeros(200)]  # at 12 ms, and 4 ms later


@pytest.fixture
def keep(idle, snapshot_of):
    """Measure some taps, keep them and name them."""

    def measure(name, taps, **facts):
        idle.show(snapshot_of(taps, result=facts))
        idle.press("keep")
        idle.rename(name)

    return measure


def test_a_subwoofer_is_aligned_to_a_main_and_exported(idle, keep, tmp_path):
    keep("Main", np.pad(crossover("high", 80, RATE), (45, 0)))
    keep("Sub", crossover("low", 80, RATE))
    page, around = idle.response, [40, 80, 160]

    def apart():
        main, sub = (idle.level(page.phase, name, 80)[0] for name in ("Main", "Sub"))
        return abs((main - sub + 180) % 360 - 180)

    assert apart() == pytest.approx(162, abs=2)
    idle.select("Main", "Sub")
    idle.press("sum")
    assert idle.level(page.magnitude, "Main + Sub", 80) < -14
    idle.select("Main", "Sub")
    idle.click(idle.window.column.kept.buttons["align"])
    assert re.match(r"Delay Sub by 5.6[23] ms and keep its polarity", idle.message)
    assert (idle.kept, idle.form.delay.value()) == (["Main", "Sub", "Main + Sub"], 5.625)
    assert apart() < 2
    np.testing.assert_allclose(idle.level(page.magnitude, "Main + Sub", around), 0, atol=0.1)
    idle.click(idle.form.inverted)
    assert idle.level(page.magnitude, "Main + Sub", 80) < -20
    idle.press("undo")

    def fill_in(dialog):
        dialog.place.setText(str(tmp_path / "new" / "folder"))
        dialog.rooms.setChecked(True)
        dialog.accept()

    idle.answer(fill_in)
    idle.press("export_traces")
    idle.until(lambda: "The traces are in" in idle.message)
    main, sub = (soundfile.read(tmp_path / f"new/folder/{name}.wav")[0] for name in ("Main", "Sub"))
    assert abs(db(np.fft.rfft(main + sub))).max() < 0.1
    assert "\nSub,63," in (tmp_path / "new/folder/room.csv").read_text("utf-8")


def test_three_seats_are_averaged_and_set_against_a_target(idle, keep, tmp_path):
    seats = [f"Seat {number}" for number in (1, 2, 3)]
    for name, lag, gain in zip(seats, (0, 4, 8), (1, 1, 0.5), strict=True):
        keep(name, np.r_[np.zeros(lag), gain])
    for command, name, level in (
        ("power-average", "Power average of 3", np.sqrt(0.75)),
        ("vector-average", "Vector average of 3", 0.5 / 3),
    ):
        idle.select(*seats)
        idle.press(command)
        assert idle.level(idle.response.magnitude, name, 1000) == pytest.approx(db(level), abs=0.1)
    assert "Power average of 3" not in idle.response.phase.lines
    idle.select("Seat 2", "Seat 1")
    idle.press("ratio")
    assert idle.level(idle.response.phase, "Seat 2 / Seat 1", 500) == pytest.approx(-90, abs=0.5)
    idle.select(*seats)
    idle.press("line_up")
    assert idle.level(idle.response.magnitude, name, 1000) == pytest.approx(db(2.5 / 3), abs=0.01)
    (tmp_path / "house.txt").write_text("20 80\n4000 80\n")
    idle.answer(tmp_path / "house.txt")
    idle.press("target")
    assert idle.level(idle.response.magnitude, "house", 1000) == pytest.approx(db(0.5), abs=0.1)


def test_a_loudspeaker_is_gated_by_dragging(idle, snapshot_of):
    idle.show(snapshot_of(BOUNCE))
    idle.press("gate")
    (name,), plot, hz = idle.kept, idle.response.magnitude, np.geomspace(400, 1900, 40)
    assert np.ptp(idle.level(plot, name, hz)) > 10
    idle.drag(idle.taps, 17, 15)
    assert idle.form.stop.value() == pytest.approx(15, abs=0.1)
    np.testing.assert_allclose(idle.level(plot, name, hz), 0, atol=0.01)
    assert plot.limits[0][0] == pytest.approx(333, rel=0.04)
    assert np.isnan(idle.level(plot, name, 300))
    assert 0.7 in idle.drawn(idle.taps, name)[1].round(3)
    idle.type_in(idle.form.stop, "5")
    assert "must end after" in idle.message
    assert idle.form.stop.value() > 14
    idle.click(idle.form.gated)
    idle.click(idle.form.windowed)
    idle.type_in(idle.form.cycles, "3")
    assert (
        np.ptp(idle.level(plot, name, hz[-10:])) < 0.1 < np.ptp(idle.level(plot, name, [60, 125]))
    )


def test_traces_are_renamed_hidden_moved_and_deleted_with_undo(idle, keep):
    for name in ("<b>a</b> & b", "auto", "c"):
        keep(name, [0.5])
    first = idle.kept
    assert first == ["<b>a</b> & b", "auto (2)", "c"]
    assert "&lt;b&gt;a" in idle.listing.item(0).toolTip()
    assert "&lt;b&gt;a" in idle.point(idle.response.magnitude, 2)
    idle.press("up")
    idle.listing.model().moveRow(QModelIndex(), 0, QModelIndex(), 3)
    idle.until(lambda: [trace.name for trace in idle.window.work.traces] == first[::-1])
    box = idle.listing.visualItemRect(idle.listing.item(0)).topLeft() + QPoint(9, 9)
    idle.qtbot.mouseClick(idle.listing.viewport(), Qt.MouseButton.LeftButton, pos=box)
    assert "c" not in idle.taps.lines
    idle.select("auto (2)")
    idle.press("delete")
    idle.press("clear")
    assert not idle.window.column.tabs.isVisible()
    for _ in range(5):
        idle.press("undo")
    assert (idle.kept, list(idle.taps.lines)) == (first, ["auto", *first])
    idle.press("redo")
    assert idle.kept[1] == "c"


def test_the_time_reference_follows_until_it_is_locked_or_typed(idle, snapshot_of):
    page = idle.response
    idle.show(snapshot_of([1.0]))
    idle.press("reference")
    idle.click(page.tools.lock)
    idle.show(snapshot_of([0, 1.0]))
    assert page.phase.caption == "Time reference 10.00 ms, locked"
    assert idle.level(page.phase, "auto", 1000) == pytest.approx(-45)
    idle.type_in(page.tools.reference, "8,125")
    idle.pick(page.tools.phase, "Unwrapped")
    assert idle.level(page.phase, "auto", 1000) == pytest.approx(-720)
    idle.pick(page.tools.phase, "Group delay")
    assert idle.level(page.phase, "auto", 1000) == pytest.approx(2)
    reading = idle.point(page.coherence, 3)
    assert all(value in reading for value in ("0.00 dB", "2.000 ms", "0.875"))
    idle.click(page.tools.lock)
    assert page.phase.caption == "Time reference 10.12 ms"
    idle.type_in(page.tools.markers, "1 kHz, 80")
    assert page.magnitude.markers_hz == (80, 1000)


@pytest.mark.parametrize("text", ["1,000", "2,5k", "0", "loud", "1e99"])
def test_a_marker_that_is_no_clear_frequency_is_refused(text):
    with pytest.raises(InputError, match="is no frequency"):
        parse_markers(text)


def test_a_calibration_belongs_to_its_input_is_remembered_and_is_named(
    open_window, snapshot_of, tmp_path
):
    (file := tmp_path / "umik.txt").write_text('"Sens Factor =-1dB"\n20 3\n20000 3\n')
    hands = open_window("live", start=False)
    hands.answer(file)
    hands.press("calibrate")
    hands.window.finish()
    file.unlink()
    hands = open_window("live", start=False)
    hands.show(snapshot_of([1.0], settings=Settings(input_channel=2)))
    assert hands.level(hands.response.magnitude, "auto", 1000) == pytest.approx(0)
    hands.show(snapshot_of([1.0]))
    assert hands.level(hands.response.magnitude, "auto", 1000) == pytest.approx(-3)
    assert hands.response.magnitude.caption == "Calibration: umik.txt"
    (folder := tmp_path / "out").mkdir()
    hands.answer(folder)
    hands.press("export")
    hands.window.documents.exports.finish()
    assert json.loads((folder / "summary.json").read_text())["calibration"] == "umik.txt"
    assert "* Calibration: umik.txt\n" in (folder / "frequency_response.frd").read_text()
    hands.press("uncalibrate")
    hands.drop(folder)
    assert hands.level(hands.response.magnitude, "auto", 1000) == pytest.approx(0)
    assert hands.level(hands.response.magnitude, "out", 1000) == pytest.approx(-3)


def test_the_room_and_the_distortion_of_the_selected_trace(idle, keep):
    hz = np.array([100.0, 1000])
    found = Harmonics(hz, {2: np.full(2, -40.0)}, {2: np.full(2, -70.0)})
    keep("Hall", decay(np.random.default_rng(0), RATE, 1, 40), harmonics=found)
    keep("Cable", [1.0])
    idle.press("distortion")
    tabs = idle.display.tabs
    assert idle.level(tabs.distortion.plot, "Unexplained", 1000) == pytest.approx(-8.45, abs=0.05)
    idle.select("Hall")
    assert [idle.level(tabs.distortion.plot, name, 100) for name in ("H2", "Noise")] == [-40, -70]
    idle.press("room")
    idle.until(lambda: tabs.room.room)
    band, _, t20, t30, *_, reason = (tabs.room.table.item(5, n).text() for n in range(9))
    assert (band, t30, reason) == ("2000", "–", "T30 needs 45 dB of range")
    assert float(t20) == pytest.approx(1, rel=0.1)
    assert "2 kHz" in tabs.room.plot.lines


def test_any_plot_fills_the_window_with_nothing_clipped(idle, keep):
    keep("A name that is a good deal longer than there is room for, anywhere", BOUNCE)
    display = idle.display
    for card, button in display.fillers.items():
        if card is idle.display.grid:  # one path has none
            continue
        before = card.size()
        idle.click(button)
        idle.qtbot.wait(10)
        assert (card.size(), idle.window.size().toTuple()) == (display.size(), (1280, 720))
        for widget in (*idle.window.findChildren(QAbstractButton), *card.findChildren(QLabel)):
            assert not widget.isVisible() or widget.width() >= widget.sizeHint().width()
        idle.press("fill")
        idle.qtbot.wait(10)
        assert card.size() == before


def test_the_test_signal_is_saved_with_the_forms_settings(idle, tmp_path):
    idle.type("level", "-20")
    idle.answer(tmp_path / "signal")
    idle.press("stimulus")
    idle.until(lambda: "20 s of white" in idle.message)
    assert db(soundfile.read(tmp_path / "signal.wav", start=48000)[0].std()) == pytest.approx(
        -20, abs=0.1
    )
