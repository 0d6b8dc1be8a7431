"""Each control, worked while the real engine runs a simulation."""

from itertools import product

import numpy as np
import pytest
from msgspec import structs
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication

from rtflms.files import presets
from rtflms.settings import Settings
from rtflms_gui.controls.form import FIELDS


def recent(hands, name, seconds=0.5):
    """The mean of a power curve's last stretch, as drawn."""
    x, db = hands.drawn(hands.error, name)
    return db[x > x[-1] - seconds].mean()


def taps_of(hands, name="auto"):
    return next(series.y for series in hands.taps.series if series.name == name)


def test_the_plotted_taps_converge_on_the_plotted_true_path(running):
    running.listen(2)
    x, y = running.drawn(running.taps, "auto")
    truth = np.interp(x, *running.drawn(running.taps, "True path"), left=0, right=0)
    assert np.sum((y - truth) ** 2) < 1e-3 * np.sum(truth**2)
    assert recent(running, "auto") < recent(running, "Microphone") - 30


def test_the_curves_reach_the_screen_in_every_plot(running):
    ink = QColor(running.display.theme.inks["auto"])
    for tab in ("response", "feature"):
        running.press(tab)
        running.listen(1)
        for plot in (plot for plot in running.display.plots if plot.isVisible()):
            middle = round(plot.pixel(np.median(running.drawn(plot, "auto")[0])))
            picture = plot.grab().toImage()
            spots = product(range(middle - 3, middle + 4), range(picture.height()))
            colours = (picture.pixelColor(*spot) for spot in spots)
            assert any(abs(c.hue() - ink.hue()) < 15 and c.saturation() > 80 for c in colours)


def test_in_the_first_window_f_lms_is_drawn_closer_to_the_path_than_nlms(open_window):
    hands = open_window(**structs.asdict(presets.load("demo")) | {"speed": 4})
    hands.listen(3)
    plot = hands.display.power.misalignment
    assert list(plot.lines) == ["auto", "NLMS", "F-LMS", "l0-F-LMS"]
    latest = {name: np.interp(np.linspace(2, 3), *hands.drawn(plot, name)) for name in plot.lines}
    assert latest["F-LMS"].mean() < latest["NLMS"].mean() - 3
    depth = hands.taps.layers.lines.index
    assert depth(hands.taps.lines["F-LMS"]) > depth(hands.taps.lines["NLMS"])


def test_stop_keeps_the_result_and_start_begins_again(running):
    running.press("start")
    running.until_stopped()
    ended = running.snapshot.seconds
    assert taps_of(running).any()
    assert running.window.menus.actions["start"].iconText() == "Start"
    running.type("speed", "0.5")
    running.qtbot.keyClick(running.window, Qt.Key.Key_F5)
    running.until(lambda: running.snapshot.state == "running")
    assert running.snapshot.seconds < ended


def test_freeze_holds_the_taps_and_reset_forgets_them(running):
    running.press("freeze")
    running.until(lambda: running.snapshot.frozen)
    running.listen(0.5)
    held = taps_of(running)
    running.listen(1)
    np.testing.assert_array_equal(taps_of(running), held)
    assert "Frozen" in running.window.menus.status.text()
    running.press("reset")
    running.until(lambda: not taps_of(running).any())
    running.press("freeze")
    running.until(lambda: abs(taps_of(running)).max() > abs(held).max() / 2)
    assert [mark.text for mark in running.error.marks] == ["frozen", "reset", "adapting"]


def test_filters_change_and_are_compared_with_no_break_in_the_run(running):
    boxes, before = running.editors["compare"].boxes, running.snapshot.seconds
    for name in ("nlms", "flms", "l0-flms"):
        running.click(boxes[name])
    assert not boxes["lms"].isEnabled()
    running.pick(running.editors["algorithm"].combo, "F-LMS")
    running.type("taps", "400")
    running.pick(running.editors["feature"].combo, "lowpass:nested=1")
    running.type("step", "0,3")
    running.until(lambda: running.snapshot.settings.step == 0.3)
    running.listen(3)
    assert list(running.error.lines) == ["F-LMS", "auto", "NLMS", "l0-F-LMS", "Microphone"]
    for name in ("F-LMS", "auto", "NLMS", "l0-F-LMS"):
        assert len(taps_of(running, name)) == 400
        assert recent(running, name) < recent(running, "Microphone") - 20
    running.until(lambda: running.display.tiles.feature.detail.text() == "nested=1")
    assert running.error.marks[0].seconds >= before
    assert not running.snapshot.dropouts


def test_a_step_that_is_too_large_is_shown_diverging(open_window):
    hands = open_window(algorithm="lms")
    hands.listen(1)
    assert not hands.editors["alpha"].isVisible()
    hands.type("mu", "1000")
    assert hands.editors["alpha"].isVisible()
    assert not hands.editors["step"].isEnabled()
    hands.until(lambda: "LMS</b> The filter diverged" in hands.display.findings.text.text())
    assert hands.window.runner.active


def test_noise_level_and_talker_move_the_power_curves(running):
    microphone = recent(running, "Microphone", 1.5)
    running.type("level", "-40")
    running.type("snr", "20 dB")
    running.until(lambda: running.snapshot.settings.snr == 20)
    running.listen(4)
    assert recent(running, "Microphone", 1.5) == pytest.approx(microphone - 10, abs=2)
    assert recent(running, "auto", 1.5) == pytest.approx(microphone - 30, abs=3)
    began = running.snapshot.seconds
    running.click(running.editors["talker"].tick)
    running.listen(6)
    x, db = running.drawn(running.error, "auto")
    assert db[x > began].max() > microphone - 15


def test_the_path_changes_under_the_running_filter(running):
    steps = taps_of(running, "True path")
    running.pick(running.editors["path"].combo, "hybrid")
    running.type("delay", "20")
    running.until(lambda: running.snapshot.settings.delay == 20)
    running.listen(0.5)
    assert len(taps_of(running, "True path")) != len(steps)
    assert running.drawn(running.taps, "True path")[0][0] == pytest.approx(20, abs=0.2)
    assert "path hybrid" in [mark.text for mark in running.error.marks]


def test_time_slows_down(running):
    running.type("speed", "0.001")
    running.until(lambda: running.snapshot.settings.speed == 0.001)
    before = running.snapshot.seconds
    running.qtbot.wait(200)
    assert running.snapshot.seconds - before < 0.05
    assert "0.001×" in running.window.menus.status.text()


def test_dropouts_are_counted_and_marked(running):
    running.click(running.window.panel.source.more)
    running.type("dropout_every", "1")
    running.until(lambda: running.display.tiles.dropouts.figure.text() not in "0")
    assert "dropout" in {mark.kind for mark in running.error.marks}


def test_a_new_rate_and_stimulus_start_the_run_again(running):
    running.type("samplerate", "16,000")
    running.pick(running.editors["stimulus"].combo, "pink")
    running.until(lambda: running.snapshot.settings.stimulus == "pink" and running.taps.lines)
    assert running.snapshot.samplerate == 16000
    assert np.diff(running.taps.series[0].x)[0] == pytest.approx(1 / 16)


def test_a_notice_undoes_no_setting_and_a_refusal_only_its_own(running):
    plan = running.window.plan
    # With no event between them, these all wait for their answers at once.
    for key, value in (("level", -3), ("path", "cathedral"), ("snr", 25)):
        plan.edit(key, value)
    running.until(lambda: running.snapshot.settings == plan.settings)
    assert (plan.settings.level, plan.settings.path, plan.settings.snr) == (-3, "steps", 25)
    assert "not -3" in running.message
    assert "cathedral" in running.message


def test_a_path_that_the_engine_refuses_is_a_message_and_the_run_goes_on(running):
    for _ in range(2):
        running.window.banner.clear()
        running.type("path", "cathedral")
        running.until(lambda: "cathedral" in running.message)
        assert running.editors["path"].combo.currentText() == "steps"
    running.listen(0.5)


@pytest.mark.parametrize(
    ("typed", "told"), [("30", "-120 to 0"), ("loud", "number"), ("", "level")]
)
def test_a_bad_value_changes_nothing_and_says_what_is_allowed(idle, typed, told):
    idle.type("level", typed)
    assert told in idle.message
    assert idle.window.plan.settings.level == -30
    assert idle.editors["level"].box.text() == "-30 dBFS"


def test_a_level_counts_only_once_it_is_entered(idle):
    box = idle.editors["level"].box
    box.selectAll()
    idle.qtbot.keyClicks(box, "-3")
    QApplication.processEvents()
    assert idle.window.plan.settings.level == -30


@pytest.mark.parametrize(
    ("key", "up", "down"),
    [("level", -29, -31), ("taps", 1024, 256), ("speed", 10, 5), ("snr", 45, 35)],
)
def test_the_arrows_step_as_suits_the_quantity(open_window, key, up, down):
    for arrow, wanted in ((Qt.Key.Key_Up, up), (Qt.Key.Key_Down, down)):
        hands = open_window(start=False)
        hands.qtbot.keyClick(hands.editors[key].box, arrow)
        assert getattr(hands.window.plan.settings, key) == wanted


def test_an_optional_number_can_be_given_up_and_taken_back(idle):
    idle.click(idle.editors["taps"].tick)
    assert idle.window.plan.settings.taps is None
    idle.click(idle.editors["taps"].tick)
    assert idle.window.plan.settings.taps == 512
    idle.type("taps", "")
    assert idle.window.plan.settings.taps is None


def test_every_setting_has_a_control_for_its_sources_with_its_unit_in_the_tip(idle):
    assert set(idle.editors) == set(Settings.__struct_fields__)
    for form in (idle.window.panel.source, idle.window.panel.filters):
        idle.click(form.more)
    for source, text in (("live", "Sound card"), ("replay", "Recording"), ("simulate", "Sim")):
        idle.choose_source(text)
        for key, field in FIELDS.items():
            assert idle.editors[key].isVisible() == (source in field.sources)
            assert field.unit in idle.editors[key].toolTip()


def test_the_papers_constants_reach_the_filter(open_window):
    hands = open_window(algorithm="l0-flms", mu=1.0)
    hands.click(hands.window.panel.filters.more)
    for key, text in (("alpha", "1e-9"), ("lam", "2e-9"), ("beta", "500")):
        hands.type(key, text)
    hands.pick(hands.editors["penalty"].combo, "reweighted")
    hands.until(lambda: hands.snapshot.settings.penalty == "reweighted")
    in_force = hands.snapshot.settings
    assert (in_force.alpha, in_force.lam, in_force.beta) == (1e-9, 2e-9, 500)
    hands.listen(4)
    assert recent(hands, "l0-F-LMS") < recent(hands, "Microphone") - 20


def test_help_lists_the_shortcuts_and_none_is_used_twice(idle):
    keys = [action.shortcut().toString() for action in idle.window.menus.actions.values()]
    assert len(set(filter(None, keys))) == len(list(filter(None, keys)))
    for page, words in (("help", "Ctrl+K"), ("about", "MIT")):
        seen = []
        idle.answer("Ok")
        QApplication.instance().focusChanged.connect(
            note := lambda _, new, seen=seen: seen.append(
                new and getattr(new.window(), "text", str)()
            )
        )
        idle.press(page)
        QApplication.instance().focusChanged.disconnect(note)
        assert any(words in text for text in seen if text)


def test_divergence_in_a_replay_is_a_message_and_leaves_the_last_picture(open_window, echo_files):
    hands = open_window("replay", files=echo_files(seconds=60), algorithm="lms", speed=2)
    hands.listen(1)
    hands.type("mu", "1000")
    runner = hands.window.runner
    hands.until(lambda: not runner.active)
    assert "stability limit" in str(runner.last.error)
    assert not runner.last.traces
    assert runner.snapshot.traces[0].result.delay == pytest.approx(100, abs=0.1)
