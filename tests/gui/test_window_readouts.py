"""The figures, meters and findings, and the look of the whole."""

import itertools

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QAbstractButton, QLabel

from rtflms.engine.snapshot import Meter
from rtflms.identification.result import Finding
from rtflms_gui import names, theme

TAPS = [0, -0.5, 0.25]
FOUR = ("auto", "nlms", "flms", "l0-flms")
# What protanopes and deuteranopes see of linear RGB (Machado, Oliveira and Fernandes, 2009).
EYES = {
    "typical": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
}
RGB_TO_XYZ = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])


def words(tile):
    return tile.figure.text(), tile.detail.text()


def test_the_tiles_give_the_main_result(idle, snapshot_of):
    facts = {"delay": 81.5, "polarity": -1, "drift_ppm": -12.34, "drift_measured": True}
    facts |= {"feature": "highpass", "penalty_gain_db": 6.2}
    idle.show(snapshot_of(TAPS, FOUR, result=facts, dropouts=3, lost_frames=512, load=0.93))
    tiles = idle.display.tiles
    assert words(tiles.delay) == ("10.19 ms", "81.5 samples, inverted")
    assert words(tiles.removed) == ("30.0 dB", "by auto")
    assert words(tiles.drift)[0] == "−12.3 ppm"
    assert words(tiles.feature) == ("highpass", "penalty gains 6.2 dB")
    assert words(tiles.dropouts) == ("3", "512 lost")
    assert words(tiles.load) == ("93 %", "too high")


def test_the_tiles_say_what_is_not_known(idle, snapshot_of):
    idle.show(snapshot_of(TAPS, result={"polarity": 0}))
    assert words(idle.display.tiles.delay)[1].endswith("polarity unknown")
    assert words(idle.display.tiles.drift) == (names.NOTHING, "not measured")


def test_no_path_shows_no_figures(idle, snapshot_of):
    tiles, facts = idle.display.tiles, {"delay": None, "polarity": 0}
    idle.show(snapshot_of([0], result=facts))
    assert words(tiles.delay) == (names.NOTHING, "searching…")
    idle.show(snapshot_of([0], result=facts | {"findings": (Finding("no-path", "None."),)}))
    assert words(tiles.delay) == (names.NOTHING, "no path found")
    assert words(tiles.removed)[0] == words(tiles.drift)[0] == names.NOTHING


def test_the_traces_are_compared_in_figures(idle, snapshot_of):
    idle.show(snapshot_of(TAPS, FOUR, truth=TAPS))
    row = idle.display.legend.rows["F-LMS"]
    assert (row.removed.text(), row.misalignment.text()) == ("28.0 dB", "−28.0 dB")


def test_a_clip_light_stays_on_until_it_is_clicked(idle, snapshot_of):
    meter = idle.display.tiles.meter

    def red_pixels():
        picture, red = meter.grab().toImage(), QColor(meter.theme.danger)
        rows = range(picture.height())
        return [y for y in rows if picture.pixelColor(picture.width() - 2, y) == red]

    idle.show(snapshot_of(TAPS, microphone_meter=Meter(-6, 0, True)))
    idle.show(snapshot_of(TAPS, microphone_meter=Meter(-30, -20, False)))
    assert meter.sides[1].meters[1].rms_dbfs == -30
    assert min(red_pixels()) > meter.height() / 2
    idle.click(meter)
    assert not red_pixels()


def test_findings_and_divergence_are_told_in_words(idle, snapshot_of):
    facts = {"findings": (Finding("clipping", "Turn it down <now>."),), "diverged": "mu is over 2."}
    idle.show(snapshot_of(TAPS, ("lms",), result=facts))
    text = idle.display.findings.text.text()
    assert "Turn it down &lt;now&gt;." in text
    assert "LMS</b> mu is over 2." in text
    assert idle.display.legend.rows["LMS"].removed.text() == "diverged"


@pytest.mark.parametrize("source", names.SOURCES.values())
def test_a_busy_window_fits_1280_by_720(idle, snapshot_of, source):
    findings = (Finding("drift", "Some long advice. " * 12),) * 4
    idle.show(snapshot_of(TAPS, FOUR, truth=TAPS, result={"findings": findings}))
    idle.choose_source(source)
    for _ in range(4):
        idle.press("keep")
    idle.window.banner.warn("Something went wrong. " * 12)
    idle.qtbot.wait(20)
    assert idle.window.size().toTuple() == (1280, 720)
    assert idle.window.panel.width() <= idle.window.panel.parent().width()
    for widget in (*idle.window.findChildren(QAbstractButton), *idle.window.findChildren(QLabel)):
        if widget.isVisible() and not getattr(widget, "wordWrap", bool)():
            assert widget.width() >= widget.sizeHint().width(), widget.text()
    cards = (idle.display.taps, idle.display.power, idle.display.tabs)
    taps, power, tabs = (card.width() * card.height() for card in cards)
    assert min(taps, power) > tabs


def test_the_colours_change_with_the_menu(idle, snapshot_of):
    idle.show(snapshot_of(TAPS))
    for key, colours in (("dark", theme.DARK), ("light", theme.LIGHT)):
        idle.press(key)
        assert idle.taps.lines["auto"].colour == colours.inks["auto"]
        assert idle.taps.grab().toImage().pixelColor(1, 1) == QColor(colours.card)
        assert idle.window.grab().toImage().pixelColor(2, 400) == QColor(colours.window)


def _linear(colour):
    rgb = np.array(QColor(colour).getRgbF()[:3])
    return np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)


def _lab(rgb):
    x, y, z = np.cbrt(RGB_TO_XYZ @ np.clip(rgb, 0, 1))
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("colours", [theme.LIGHT, theme.DARK], ids=["light", "dark"])
def test_algorithms_stand_out_and_stay_apart_for_colour_blind_eyes(colours):
    inks = [_linear(colours.inks[name]) for name in names.ALGORITHMS if name in colours.inks]
    for ink in inks:
        dim, bright = sorted(RGB_TO_XYZ[1] @ rgb + 0.05 for rgb in (ink, _linear(colours.card)))
        assert bright / dim >= 3
    for eye, (one, other) in itertools.product(EYES.values(), itertools.combinations(inks, 2)):
        assert np.linalg.norm(_lab(eye @ one) - _lab(eye @ other)) > 15


def test_a_message_goes_with_escape(idle):
    idle.window.banner.warn("Trouble.")
    idle.window.banner.tell("News.")
    assert idle.message == "Trouble.\nNews."
    idle.qtbot.keyClick(idle.window, Qt.Key.Key_Escape)
    idle.until(lambda: not idle.message)
