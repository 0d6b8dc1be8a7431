"""Several loudspeakers and microphones: the grid, and all that follows the chosen paths."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from PySide6.QtCore import Qt

from rtflms.engine.snapshot import EchoPath, Meter
from rtflms.files.project import read_project
from rtflms.identification.result import Finding
from rtflms.settings import Layout, Settings

STEREO = Layout((1, 2), (3, 4))
NAMES = [f"Speaker {ends[0]} to mic {ends[1]}" for ends in product(*STEREO)]
CONTROL = Qt.KeyboardModifier.ControlModifier


def taps_of(loudspeaker, microphone):
    """One tap, whose lag tells the microphone, and whose size and sign the loudspeaker."""
    return np.eye(20, dtype=np.float32)[microphone] * (-0.5) ** (loudspeaker - 1)


@pytest.fixture
def run_of(snapshot_of):
    """Makes a snapshot of several paths. `facts(loudspeaker, microphone)` changes their results."""

    def make(layout=STEREO, facts=lambda *ends: {}, algorithms=("auto",), clipped=(), **fields):
        paths = []
        for ends in product(*layout):
            result = {"polarity": 1 if ends[0] % 2 else -1} | facts(*ends)
            taps = taps_of(*ends) * (result.get("delay", 0) is not None)
            one = snapshot_of(taps, algorithms, result=result, **fields)
            paths.append(EchoPath(*ends, one.traces, one.microphone_power, one.true_path))
        meters = {
            "reference_meters": tuple(Meter(-20 - n) for n in layout.loudspeakers),
            "microphone_meters": tuple(Meter(-40 - n, 0, n in clipped) for n in layout.microphones),
        }
        return replace(one, layout=layout, **meters).with_paths(tuple(paths))

    return make


def choose(hands, *paths, keys=Qt.KeyboardModifier.NoModifier):
    """Click the first of these cells, and Ctrl-click the others."""
    grid = hands.display.grid
    for index, ends in enumerate(paths):
        grid.table.scrollToItem(grid.cell(ends))
        place = grid.table.visualItemRect(grid.cell(ends)).center()
        held = CONTROL if index else keys
        hands.qtbot.mouseClick(grid.table.viewport(), Qt.MouseButton.LeftButton, held, place)


def test_the_grid_is_there_only_for_several_paths(idle, run_of, snapshot_of):
    grid = idle.display.grid
    idle.show(run_of())
    assert grid.isVisible()
    assert grid.cell((1, 3)).text().split() == ["10.38", "ms", "0.0", "dB", "normal"]
    assert grid.cell((2, 4)).text().split() == ["10.50", "ms", "−6.0", "dB", "inverted"]
    assert list(idle.taps.lines) == list(idle.display.legend.rows) == NAMES
    assert len({line.colour for line in idle.taps.lines.values()}) == 4
    assert list(idle.error.lines) == ["Error at mic 3", "Error at mic 4", "Microphone"]
    idle.click(idle.display.fillers[grid])
    assert not idle.taps.isVisible()
    idle.show(snapshot_of([1.0]))
    assert (grid.isVisible(), idle.taps.isVisible()) == (False, True)
    assert list(idle.taps.lines) == ["auto"]
    assert idle.display.tiles.delay.heading.text() == "Delay"


def test_the_plots_and_the_read_outs_follow_the_choice(idle, run_of):
    tiles = idle.display.tiles
    idle.show(run_of(algorithms=("auto", "nlms")))
    colour = idle.taps.lines[NAMES[3]].colour
    choose(idle, (2, 4), (1, 4))
    assert list(idle.taps.lines) == [NAMES[1], "NLMS", NAMES[3]]
    assert list(idle.response.magnitude.lines)[:2] == [NAMES[1], "NLMS"]
    assert idle.taps.lines[NAMES[3]].colour == colour
    np.testing.assert_array_equal(idle.drawn(idle.taps, NAMES[3])[1], taps_of(2, 4))
    np.testing.assert_array_equal(idle.drawn(idle.taps, "NLMS")[1], taps_of(1, 4) / 2)
    assert tiles.delay.heading.text() == "Delay, speaker 1 to mic 4"
    assert [side.meters[side.current].rms_dbfs for side in tiles.meter.sides] == [-21, -44]

    choose(idle, (1, 4), keys=CONTROL)
    assert tiles.delay.detail.text() == "84.0 samples, inverted"
    choose(idle, (2, 4), keys=CONTROL)  # the last one stays
    idle.show(run_of())
    assert list(idle.taps.lines) == [NAMES[3]]
    assert idle.display.grid.table.selectedItems() == [idle.display.grid.cell((2, 4))]
    idle.qtbot.keyClick(idle.display.grid.table, Qt.Key.Key_Left)
    assert list(idle.taps.lines) == [NAMES[2]]


def test_what_is_missing_or_clips_is_named_whichever_path_is_chosen(idle, run_of):
    def facts(loudspeaker, microphone):
        dead = {"delay": None, "findings": (Finding("dead-microphone", "Plug <it> in."),)}
        return {2: dead, 3: {"delay": None} if loudspeaker == 2 else {}}.get(microphone, {})

    idle.show(run_of(Layout.counted(2, 3), facts, clipped=(3,)))
    cells = [idle.display.grid.cell((2, n)).text().split() for n in (2, 3)]
    assert cells == [["dead", "mic"], ["searching…"]]
    assert "Plug &lt;it&gt; in." in idle.display.grid.cell((1, 2)).toolTip()
    assert list(idle.taps.lines) == ["Speaker 1 to mic 1"]
    assert "Mic 2: Plug &lt;it&gt; in." in idle.display.findings.text.text()
    assert idle.display.tiles.meter.heading == "Clipped: mic 3"
    choose(idle, (1, 2))
    idle.press("keep")
    assert "among those chosen" in idle.message


def test_the_largest_grid_fits_the_window_and_all_of_it_can_be_plotted(idle, run_of):
    size = idle.window.size()
    idle.show(run_of(Layout.counted(8, 16)))
    choose(idle, (8, 16))
    assert idle.display.grid.cell((8, 16)).text() == "12.00\n−42.1 Ø"
    idle.qtbot.keyClick(idle.display.grid.table, Qt.Key.Key_A, CONTROL)
    assert len(idle.taps.lines) == 128
    assert "and 108 more" in idle.point(idle.taps, 11)
    assert idle.window.size() == size


def test_the_chosen_paths_are_kept_and_a_project_loses_none_of_the_others(idle, run_of, tmp_path):
    idle.show(run_of())
    choose(idle, (1, 4), (2, 3))
    idle.press("keep")
    assert idle.kept == [f"{name} at 5.0 s" for name in NAMES[1:3]]
    idle.press("delete")
    choose(idle, (1, 3))
    idle.answer(tmp_path / "hall")
    idle.press("save_project")
    traces = read_project(tmp_path / "hall.rtflms").traces
    assert [(trace.name, trace.visible) for trace in traces] == [
        (f"{NAMES[1]} at 5.0 s", True),
        ("Last measurement, speaker 1 to mic 3", True),
        ("Last measurement, speaker 2 to mic 4", False),
    ]
    assert traces[2].input == "Default input, channel 4"
    idle.window.work.rename(idle.window.work.traces[0], NAMES[0])
    assert list(idle.taps.lines)[:2] == [f"{NAMES[0]} in this run", NAMES[0]]


def test_every_path_outlasts_quitting(open_window, run_of):
    hands = open_window(start=False)
    hands.show(run_of())
    choose(hands, (1, 3))
    hands.window.finish()
    hands = open_window(start=False)
    hands.click(hands.display.offer.restore)
    for trace, ends in zip(hands.window.work.traces, product(*STEREO), strict=True):
        np.testing.assert_array_equal(trace.source.taps, taps_of(*ends))


def test_each_microphone_has_its_own_calibration(open_window, run_of, tmp_path):
    (file := tmp_path / "umik.txt").write_text("20 3\n20000 3\n")
    hands = open_window("live", start=False, input_channel="3,4")
    hands.show(run_of(settings=Settings(input_channel=(3, 4))))
    choose(hands, (1, 3), (1, 4))
    hands.answer(file)
    hands.press("calibrate")
    assert "channel 4 is calibrated" in hands.message
    levels = [hands.level(hands.response.magnitude, name, 1000)[0] for name in NAMES[:2]]
    assert levels == pytest.approx([0, -3], abs=1e-3)


def test_channels_are_typed_as_lists_and_remembered(open_window):
    hands = open_window("live", start=False)
    hands.type("input_channel", "1-3, 120")
    hands.type("output_channel", "2,1")
    assert hands.editors["input_channel"].box.text() == "1,2,3,120"
    hands.type("output_channel", "1-9")
    assert "up to 8" in hands.message
    hands.window.finish()
    card = open_window(start=False).window.plan.settings_of["live"]
    assert (card.input_channel, card.output_channel) == ((1, 2, 3, 120), (2, 1))


def test_a_simulated_array_is_identified_exported_and_loaded_again(open_window, tmp_path):
    hands = open_window(samplerate=8000, speed=100.0, taps=None, seconds=4)
    hands.pick(hands.editors["path"].combo, "array")
    hands.until_stopped()
    grid, paths = hands.display.grid, hands.snapshot.paths
    for path in paths:
        shown_ms = float(grid.cell((path.loudspeaker, path.microphone)).text().split()[0])
        assert shown_ms == pytest.approx(path.true_path.peak_ms, abs=0.05)
    assert list(hands.taps.lines) == ["Speaker 1 to mic 1", "True path"]
    (folder := tmp_path / "out").mkdir()
    hands.answer(folder)
    hands.press("export")
    hands.window.documents.exports.finish()
    hands.drop(folder)
    assert hands.kept == [f"out, {path.name}" for path in paths]
    assert len(paths) == 8
