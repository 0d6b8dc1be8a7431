"""Loaded responses, recordings, exports, pictures and presets, through the real dialogs."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PySide6.QtCore import QTimer
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

from rtflms.files import presets
from rtflms.settings import Settings
from rtflms_gui.application import run_until_closed
from rtflms_gui.plan import Plan

TAPS = np.array([0, 0.5, -0.25, 0.125])


@pytest.fixture
def pair(tmp_path):
    """Two seconds of noise, and the same 100 samples later at half the level."""
    reference = np.random.default_rng(1).normal(0, 0.1, 16000)
    files = tmp_path / "ref.wav", tmp_path / "mic.wav"
    for file, samples in zip(files, (reference, np.pad(reference / 2, (100, 0))), strict=True):
        soundfile.write(file, samples[:16000], 8000, subtype="FLOAT")
    return files


def strongest_tap(hands):
    series = hands.taps.series[0]
    index = np.argmax(abs(series.y))
    return series.x[index], series.y[index]


def hurry(hands):
    hands.type("speed", "100")
    hands.until_stopped()


def test_a_loaded_response_lies_at_its_own_lags(idle, snapshot_of, tmp_path):
    (tmp_path / "theirs.txt").write_text("0.1\n0.2\n0.9\n0.3\n")
    idle.show(snapshot_of(TAPS))
    idle.answer(tmp_path / "theirs.txt")
    idle.press("overlay")
    x, y = idle.drawn(idle.taps, "theirs")
    assert (x[np.argmax(y)], y.max()) == (2 / 8, 0.9)


def test_an_export_comes_back_as_a_trace_at_its_own_lag(idle, snapshot_of, tmp_path):
    (folder := tmp_path / "monday").mkdir()
    idle.show(snapshot_of(TAPS))
    idle.answer(folder)
    idle.press("export")
    idle.until(lambda: str(folder) in idle.message)
    idle.show(snapshot_of(np.roll(TAPS, 2)))
    idle.drop(folder / "impulse_response.wav")
    x, y = idle.drawn(idle.taps, "monday")
    assert x[0] == 10
    np.testing.assert_array_equal(y, TAPS)


def test_an_export_replaces_nothing_unasked(idle, snapshot_of, tmp_path):
    (summary := tmp_path / "summary.json").write_text("mine")
    idle.show(snapshot_of(TAPS))
    idle.answer(tmp_path, "No")
    idle.press("export")
    idle.window.documents.exports.finish()
    assert summary.read_text() == "mine"
    idle.answer(tmp_path, "Yes")
    idle.press("export")
    idle.window.documents.exports.finish()
    assert json.loads(summary.read_text())["delay_samples"] == 81


def test_a_picture_is_saved_and_replaces_nothing_unasked(idle, tmp_path):
    (taken := tmp_path / "taken.png").write_text("mine")
    idle.answer(tmp_path / "new")
    idle.press("picture")
    assert QImage(str(tmp_path / "new.png")).size() == idle.window.size()
    idle.answer(tmp_path / "taken", "No")
    idle.press("picture")
    assert taken.read_text() == "mine"


def test_a_saved_preset_is_what_config_takes_and_opens_again(running, tmp_path):
    saved, file = running.window.plan.settings, tmp_path / "mine.toml"
    running.answer(file)
    running.press("save_preset")
    assert presets.load(file) == saved
    running.type("taps", "300")
    running.until(lambda: len(running.taps.series[0].y) == 300)
    running.answer(file)
    running.press("open_preset")
    running.until(lambda: len(running.taps.series[0].y) == 512)
    assert running.editors["taps"].box.text() == "512 taps"


def test_a_recording_replays_to_the_same_taps_when_dropped(open_window, tmp_path):
    hands, file = open_window(start=False, seconds=2, algorithm="nlms"), tmp_path / "take.wav"
    hands.answer(file)
    hands.press("record")
    hands.press("start")
    hands.until_stopped()
    assert str(file) in hands.message
    made = hands.taps.series[0].y
    hands.drop(file)
    hurry(hands)
    assert hands.snapshot.source == "replay"
    assert made.any()
    np.testing.assert_array_equal(hands.taps.series[0].y, made)


def test_recording_starts_and_stops_within_a_run(running, tmp_path):
    running.answer(tmp_path / "part.wav")
    running.press("record")
    running.until(lambda: "Recording" in running.window.menus.status.text())
    running.listen(1)
    running.press("record")
    running.until(lambda: "part.wav" in running.message)
    running.window.finish()
    assert 1 <= soundfile.info(tmp_path / "part.wav").duration < running.snapshot.seconds - 2


def test_a_dropped_pair_is_sorted_by_name_and_can_be_swapped(idle, pair):
    idle.drop(*reversed(pair))
    hurry(idle)
    assert strongest_tap(idle) == pytest.approx((12.5, 0.5), abs=0.02)
    idle.click(idle.window.panel.swap)
    idle.press("start")
    idle.until_stopped()
    assert strongest_tap(idle) == pytest.approx((-12.5, 2), abs=0.1)


def test_swapping_a_recording_exchanges_the_channels_in_use():
    plan = Plan("replay", Settings(input_channel=1), [Path("take.wav")], Settings())
    plan.swap()
    assert (plan.settings.reference_channel, plan.settings.input_channel) == (1, None)


def test_open_takes_a_pair_from_the_dialog(idle, pair):
    idle.choose_source("Recording")
    idle.answer(" ".join(f'"{file}"' for file in pair))
    idle.click(idle.window.panel.open)
    hurry(idle)
    assert idle.display.tiles.delay.figure.text() == "12.50 ms"


def test_a_simulated_path_comes_from_a_file(running, tmp_path):
    np.save(tmp_path / "two.npy", [0.5, 0.25])
    running.answer(tmp_path / "two.npy")
    running.pick(running.editors["path"].combo, "From a file")
    running.until(lambda: running.taps.series[-1].y.tolist() == [0.5, 0.25])


@pytest.mark.parametrize(
    ("name", "content"),
    [("bad.wav", "not audio"), ("bad.toml", "tapz = 3"), ("bad.txt", "words"), ("bad.npy", "")],
)
def test_a_bad_file_is_a_message_and_costs_no_result(running, tmp_path, name, content):
    (tmp_path / name).write_text(content)
    running.drop(tmp_path / name)
    running.until(lambda: name in running.message)
    assert running.taps.series[0].y.any()


def test_out_holds_the_latest_run_and_keeps_the_earlier(open_window, tmp_path):
    hands = open_window(out=tmp_path / "out", seconds=2)
    hands.until_stopped()
    hands.type("taps", "300")
    hands.press("start")
    hands.until_stopped()
    assert soundfile.info(tmp_path / "out/impulse_response.wav").frames == 300
    assert soundfile.info(tmp_path / "out/run-1/impulse_response.wav").frames == 512
    assert soundfile.info(tmp_path / "out/residual.wav").duration == 2


def test_an_interruption_ends_the_window_even_while_a_dialog_is_open(open_window, tmp_path):
    hands = open_window(out=tmp_path)
    hands.listen(2)
    QTimer.singleShot(0, hands.window.menus.actions["open"].trigger)
    final = run_until_closed(hands.window, lambda: QApplication.activeModalWidget() is not None)
    assert json.loads((tmp_path / "summary.json").read_text())["delay_samples"] is not None
    assert final.state == "finished"


def test_a_run_does_not_start_over_an_existing_file(open_window, tmp_path):
    for name, option in (("summary.json", "out"), ("take.wav", "record")):
        (file := tmp_path / name).write_text("mine")
        hands = open_window(**{option: tmp_path if option == "out" else file})
        hands.until_stopped()
        assert name in hands.message
        assert hands.window.finish().error.exit_status == 2
        assert file.read_text() == "mine"
