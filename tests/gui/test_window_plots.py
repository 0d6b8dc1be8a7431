"""What the plots draw for snapshots whose content is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PySide6.QtCore import QPoint, QPointF, Qt

from rtflms import Response
from rtflms.analysis.trace import Trace
from rtflms.engine.snapshot import Mark
from rtflms.identification.result import Bands
from rtflms.reports.plotting import envelope
from rtflms_gui.plots.axes import steady_range

TAPS = np.array([0, 0.5, -0.25, 0.125, 0, 0, 0, 0, 0, 0])
FOUR = ("auto", "nlms", "flms", "l0-flms")


def test_taps_are_drawn_against_lag_in_either_unit(idle, snapshot_of):
    idle.show(snapshot_of(TAPS))
    x, y = idle.drawn(idle.taps, "auto")
    np.testing.assert_allclose(x, (80 + np.arange(10)) / 8)
    np.testing.assert_array_equal(y, TAPS)
    idle.click(idle.display.taps.unit.buttons["Samples"])
    np.testing.assert_array_equal(idle.drawn(idle.taps, "auto")[0], 80 + np.arange(10))


def test_taps_in_db_stay_finite_at_zero(idle, snapshot_of):
    idle.show(snapshot_of(TAPS))
    idle.click(idle.taps.scale_switch.buttons["dB"])
    y = idle.drawn(idle.taps, "auto")[1]
    np.testing.assert_allclose(y[1:4], [-6.02, -12.04, -18.06], atol=0.01)
    assert np.isfinite(y).all()
    assert idle.taps.view.viewRange()[1][0] > -130


def test_a_long_filter_costs_pixels_and_zooms_to_single_taps(idle, snapshot_of):
    taps = np.random.default_rng(0).normal(0, 0.01, 65536).astype(np.float32)
    taps[[30001, 50000]] = 0.9, -0.7
    idle.show(snapshot_of(taps))
    y = idle.drawn(idle.taps, "auto")[1]
    assert len(y) < 3 * idle.taps.width()
    assert (y.max(), y.min()) == (taps[30001], taps[50000])

    idle.zoom(idle.taps, 30081 / 8, 25)
    x, y = idle.drawn(idle.taps, "auto")
    assert idle.taps.lines["auto"].dotted
    assert len(y) < 70
    np.testing.assert_array_equal(y, taps[np.rint(x * 8).astype(int) - 80])
    assert idle.taps.grab().width()


def test_zoom_outlasts_new_data_and_a_change_of_unit_until_a_double_click(idle, snapshot_of):
    idle.show(snapshot_of(np.ones(800)))
    whole = idle.taps.view.viewRange()[0]
    idle.zoom(idle.taps, 50, 4)
    zoomed = np.array(idle.taps.view.viewRange()[0])
    idle.show(snapshot_of(np.ones(800) / 2))
    idle.click(idle.display.taps.unit.buttons["Samples"])
    np.testing.assert_allclose(idle.taps.view.viewRange()[0], 8 * zoomed)
    idle.qtbot.mouseDClick(idle.taps.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(200, 50))
    np.testing.assert_allclose(idle.taps.view.viewRange()[0], 8 * np.array(whole))


def test_shift_zooms_the_height_and_fit_undoes_it(idle, snapshot_of):
    idle.show(snapshot_of(TAPS))
    x_range, y_range = idle.taps.view.viewRange()
    idle.zoom(idle.taps, 10.5, 3, Qt.KeyboardModifier.ShiftModifier)
    idle.show(snapshot_of(TAPS))
    assert idle.taps.view.viewRange()[0] == x_range
    assert np.ptp(idle.taps.view.viewRange()[1]) < np.ptp(y_range) / 2
    idle.press("fit")
    assert idle.taps.view.viewRange()[1] == pytest.approx(y_range)


def test_the_true_path_shows_always_and_the_unpenalised_taps_on_request(idle, snapshot_of):
    idle.show(snapshot_of(TAPS, truth=2 * TAPS, result={"unpenalised": TAPS + 0.01}))
    assert list(idle.taps.lines) == ["auto", "True path"]
    np.testing.assert_array_equal(idle.drawn(idle.taps, "True path")[1], 2 * TAPS)
    idle.click(idle.display.taps.unpenalised)
    np.testing.assert_array_equal(idle.drawn(idle.taps, "Unpenalised")[1], TAPS + 0.01)


def test_power_and_misalignment_have_a_curve_for_each_algorithm(idle, snapshot_of):
    snapshot = snapshot_of(TAPS, FOUR, truth=TAPS)
    idle.show(snapshot)
    misalignment = idle.display.power.misalignment
    for name, trace in zip(("auto", "NLMS", "F-LMS", "l0-F-LMS"), snapshot.traces, strict=True):
        np.testing.assert_array_equal(idle.drawn(idle.error, name)[1], trace.error_power.db)
        np.testing.assert_array_equal(idle.drawn(misalignment, name)[1], trace.misalignment.db)
    assert set(idle.drawn(idle.error, "Microphone")[1]) == {-35}
    assert len({line.colour for line in idle.error.lines.values()}) == 5

    idle.zoom(idle.error, 2, 3)
    assert misalignment.view.viewRange()[0] == pytest.approx(idle.error.view.viewRange()[0])
    idle.show(snapshot_of(TAPS))
    assert not misalignment.isVisible()


def test_marks_are_drawn_and_named_under_the_cursor(idle, snapshot_of):
    idle.show(snapshot_of(TAPS))
    spot = (round(idle.error.pixel(2.5)), idle.error.height() // 2)
    before = idle.error.grab().toImage().pixelColor(*spot)
    marks = (Mark(1.0, "setting", "taps 64"), Mark(2.5, "dropout", "256 frames lost"))
    idle.show(snapshot_of(TAPS, marks=marks))
    after = idle.error.grab().toImage().pixelColor(*spot)
    assert after.red() - after.blue() > before.red() - before.blue() + 50
    assert "256 frames lost" in idle.point(idle.error, 2.5)
    assert "taps 64" in idle.point(idle.error, 1.0)
    assert "taps 64" not in idle.point(idle.error, 4.0)


def test_the_response_of_an_inverted_tap(idle, snapshot_of):
    idle.show(snapshot_of([0, 0, -0.5, 0]))
    page = idle.display.tabs.response
    x, db = idle.drawn(page.magnitude, "auto")
    assert (10 ** x[0], 10 ** x[-1]) == pytest.approx((10, 4000), rel=0.01)
    np.testing.assert_allclose(db, -6.02, atol=0.01)
    np.testing.assert_allclose(abs(idle.drawn(page.phase, "auto")[1]), 180, atol=0.01)
    x, coherence = idle.drawn(page.coherence, "auto")
    np.testing.assert_allclose(coherence, 1 - 10**x / 8000)


def test_smoothing_fills_the_notches_of_a_comb(idle, snapshot_of):
    idle.show(snapshot_of(np.r_[1, np.zeros(79), 0.9]))
    page, depths = idle.display.tabs.response, []
    for smoothing in ("Unsmoothed", "1/3 octave"):
        idle.pick(page.options, smoothing)
        x, db = idle.drawn(page.magnitude, "auto")
        depths.append(np.ptp(db[x > 3]))
    assert depths[0] > 20
    assert depths[1] < 2


def test_a_ribbon_spans_the_uncertainty_around_the_magnitude(idle, snapshot_of):
    hz = np.array([0, 1, 90, 110, 4000.0])
    bands = Bands(hz, np.ones(5), np.ones(5, bool), np.where(hz < 100, 0.25, 0.001))
    snapshot = snapshot_of([0, 0, 0.5, 0])
    trace = replace(snapshot.traces[0], result=replace(snapshot.traces[0].result, bands=bands))
    plot = idle.display.tabs.response.magnitude
    idle.show(snapshot)
    plot.repaint()  # so that a ribbon left over from this frame would show
    idle.show(replace(snapshot, traces=(trace,)))
    picture = plot.grab().toImage()

    def is_tinted(frequency_hz, db):
        point = plot.view.mapViewToScene(QPointF(np.log10(frequency_hz), db))
        colour = picture.pixelColor((point * picture.devicePixelRatio()).toPoint())
        return colour.green() - colour.red() > 20

    assert [is_tinted(35, db) for db in (-1.5, -3.5, -9, -11)] == [False, True, True, True]
    assert not is_tinted(700, -9)


def test_bands_that_were_not_measured_are_faded(idle, snapshot_of):
    idle.show(snapshot_of([0.5]))
    plot = idle.display.tabs.response.magnitude
    ((low, high),) = plot.unmeasured
    assert (10**low, 10**high) == pytest.approx((2025, 4000), rel=0.01)
    picture = plot.grab().toImage()

    def darkest(hz):
        column = round(plot.pixel(np.log10(hz)))
        return min(picture.pixelColor(column, y).lightness() for y in range(8, plot.height() - 8))

    assert darkest(2500) > darkest(1500) + 60
    assert "not measured" in idle.point(plot, np.log10(2500))


def test_fw_shows_the_sparsity_hidden_in_a_stepped_path(idle, snapshot_of):
    steps = np.repeat([0.5, -0.25], 20)
    idle.show(snapshot_of(steps, truth=steps[:30], result={"feature": "lowpass"}))
    idle.press("feature")
    page = idle.display.tabs.feature
    assert np.flatnonzero(idle.drawn(page.plot, "auto")[1]).tolist() == [19]
    assert np.flatnonzero(idle.drawn(page.plot, "True path")[1]).tolist() == [19, 29]
    idle.pick(page.matrix, "highpass")
    assert np.count_nonzero(idle.drawn(page.plot, "auto")[1]) == 39
    idle.click(page.options.buttons["dB"])
    assert idle.drawn(page.plot, "auto")[1][0] == pytest.approx(0)


def test_with_no_feature_in_use_another_can_still_be_looked_through(open_window):
    hands = open_window(algorithm="flms", feature="none")
    hands.listen(1)
    hands.press("feature")
    page = hands.display.tabs.feature
    hands.until(lambda: "no feature" in page.plot.placeholder)
    assert not page.plot.series
    page.matrix.setCurrentText("lowpass")
    assert page.plot.series[0].y.any()


def test_a_feature_that_cannot_be_applied_is_explained_in_its_plot(idle, snapshot_of):
    idle.show(snapshot_of(TAPS, result={"feature": "no-such.npy"}))
    idle.press("feature")
    plot = idle.display.tabs.feature.plot
    assert "no-such.npy" in plot.placeholder
    assert not plot.lines


def test_every_plot_reads_out_under_the_cursor(idle, snapshot_of):
    idle.show(snapshot_of(TAPS, ("auto", "nlms"), truth=TAPS))
    tabs = idle.display.tabs
    for plot, x, words in (
        (idle.taps, 10.26, ("10.250 ms, sample 82", "−0.25", "NLMS", "−0.125")),
        (idle.error, 2.0, ("2.00 s", "−48.0 dBFS", "−47.0 dBFS", "−35.0 dBFS")),
        (idle.display.power.misalignment, 2.0, ("−12.0 dB", "−11.0 dB")),
        (tabs.response.magnitude, np.log10(20), (" Hz", "−8.52 dB", "−14.54 dB")),
        (tabs.response.phase, np.log10(11), (" Hz", "0.0°")),
        (tabs.response.coherence, 3, ("1,000 Hz", "0.875")),
    ):
        text = idle.point(plot, x)
        assert all(word in text for word in words), text
    idle.press("feature")
    assert all(word in idle.point(tabs.feature.plot, 1) for word in ("row 1", "0.75"))


def test_a_trace_can_be_hidden_from_every_plot(idle, snapshot_of):
    idle.show(snapshot_of(TAPS, FOUR))
    plots = (idle.taps, idle.error, idle.display.tabs.response.magnitude)
    idle.click(idle.display.legend.rows["NLMS"].box)
    assert not any("NLMS" in plot.lines for plot in plots)
    idle.click(idle.display.legend.rows["NLMS"].box)
    assert all("NLMS" in plot.lines for plot in plots)


@pytest.mark.parametrize("taps", [[0.0], [1.0], np.zeros(100), [3e38, -3e38], [1e-42, 0]])
def test_odd_taps_are_drawn_without_harm(idle, snapshot_of, taps):
    snapshot = snapshot_of(taps)
    for tab in ("response", "feature"):
        idle.press(tab)
        for shown in (snapshot, replace(snapshot, traces=())):
            idle.show(shown)
            idle.window.grab()
            for plot in idle.display.plots:
                assert np.isfinite(plot.view.viewRange()).all()
                assert all(np.isfinite(line.points).all() for line in plot.lines.values())


def test_a_diverged_filter_is_drawn_through_a_zoomed_axis(idle, snapshot_of):
    idle.show(snapshot_of(TAPS))
    idle.zoom(idle.taps, 10.5, 20, Qt.KeyboardModifier.ShiftModifier)
    idle.show(snapshot_of([1e30, -1e30] * 5))
    idle.press("keep")
    picture, ink = idle.taps.grab().toImage(), idle.display.theme.card
    middle = (picture.pixelColor(x, 60).name() for x in range(80, picture.width() - 20))
    assert len(set(middle) - {ink, idle.display.theme.grid}) > 0


@settings(max_examples=40)
@given(st.integers(2, 5000), st.floats(1.5, 300), st.integers(0, 99))
def test_the_envelope_keeps_both_extremes(count, column_width, seed):
    y = np.random.default_rng(seed).standard_normal(count)
    x, kept = envelope(np.arange(float(count)), y, column_width)
    assert (kept.min(), kept.max()) == (y.min(), y.max())
    assert len(x) <= 2 * np.ceil(count / column_width)


@settings(max_examples=60)
@given(st.floats(-1e6, 1e6), st.floats(0, 1e6))
def test_an_axis_holds_its_data_and_then_stays_still(low, span):
    data = (low, low + span)
    shown = steady_range((0.0, 1.0), data, 0.0, 0.1)
    assert shown[0] <= data[0] <= data[1] <= shown[1]
    assert steady_range(shown, data, 0.0, 0.1) == shown


def test_the_learned_feature_is_shown_with_what_it_makes_sparse(open_window):
    hands = open_window(algorithm="flms", path="subwoofer", stimulus="white", taps=1024)
    hands.listen(1)
    hands.press("feature")
    page = hands.display.tabs.feature
    hands.until(lambda: page.row_plot.series and abs(page.row_plot.series[0].y.sum()) < 0.1)
    assert page.row_plot.isVisible()
    assert page.matrix.itemText(0) == "in use: auto"
    page.matrix.setCurrentText("lowpass")
    hands.until(lambda: not page.row_plot.isVisible())


def test_lines_that_stand_still_look_the_same_from_their_picture(idle):
    def pixels():
        picture = idle.taps.grab().toImage()
        return np.frombuffer(picture.constBits(), np.uint8).astype(int)

    for taps in (TAPS, TAPS[::-1], np.negative(TAPS)):
        idle.window.work.add("", [Trace("Seat", Response(taps, 8000, 80))])
    for change in (
        lambda: None,
        idle.window.work.history.undo,
        lambda: idle.zoom(idle.taps, 11, 2),
    ):
        change()
        first, *_, settled = (pixels() for _ in range(4))
        assert abs(settled - first).max() <= 3
        idle.taps.layers.lines = ()
        assert abs(pixels() - first).max() > 100
        idle.display.refresh()
