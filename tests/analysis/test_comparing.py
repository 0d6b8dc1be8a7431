"""Alignment, gates, windows, calibration and the arithmetic between traces."""

from dataclasses import replace

import numpy as np
import pytest
from loudspeakers import crossover, db

from rtflms import InputError, Response, analysis
from rtflms.analysis import Curve
from rtflms.analysis.gate import Gate
from rtflms.analysis.trace import Trace, combined, followed, joined
from rtflms.analysis.uncertainty import Bands

RATE = 16000
HZ = np.array([125.0, 1000, 4000])
BOUNCE = Response(np.r_[1, np.zeros(95), 0.7], RATE, 160)  # at 10 ms, and 6 ms later
MICROPHONE = Curve(np.array([20.0, 1000, 8000]), np.array([-3.0, 0, 6]), np.array([20.0, 0, -30]))


@pytest.mark.parametrize("form", ["taps", "curve", "another rate"])
def test_align_undoes_a_delay_and_an_inversion(rng, form):
    hz, sign, late_ms = rng.uniform(60, 2000), rng.choice([-1, 1]), rng.uniform(-30, 30)
    main = Response(crossover("high", hz, RATE), RATE, 700)
    other = Response(sign * crossover("low", hz, RATE), RATE, 700).delayed(late_ms)
    other = {"curve": analysis.curve_of(other), "another rate": other.resampled(44100)}.get(
        form, other
    )
    move = analysis.align(main, other)
    assert (move.delay_ms, move.polarity) == (pytest.approx(-late_ms, abs=5 / hz), sign)
    assert move.crossover_hz == pytest.approx(hz, rel=0.1)
    both = analysis.total(main, other.delayed(move.delay_ms).scaled(move.polarity))
    assert abs(db(both.at(hz * np.array([0.5, 1, 2])))).max() < 0.1


def test_what_has_no_phase_or_no_sound_cannot_be_aligned():
    with pytest.raises(InputError, match="no phase"):
        analysis.align(BOUNCE, analysis.power_average(BOUNCE, BOUNCE))
    with pytest.raises(InputError, match="no frequency"):
        analysis.align(BOUNCE, Response([0.0], RATE))


def test_a_gate_is_flat_inside_and_leaves_the_reflection_out():
    np.testing.assert_allclose(BOUNCE.gated(9.5, 15).at(HZ), Response([1], RATE, 160).at(HZ))
    np.testing.assert_allclose(BOUNCE.gated(9.5, 300).at(HZ), BOUNCE.at(HZ))
    assert abs(BOUNCE.gated(12, 17, taper=0.4).at(0)) == pytest.approx(0.35)
    assert Gate(8, 15).lowest_hz(10) == 200


@pytest.mark.parametrize(("ends", "cause"), [((15, 8), "end after"), ((40, 50), "holds no tap")])
def test_a_useless_gate_is_refused(ends, cause):
    with pytest.raises(InputError, match=cause):
        BOUNCE.gated(*ends)


def test_a_window_of_cycles_is_the_gaussian_that_it_claims_to_be():
    curve = analysis.windowed(BOUNCE, 6)
    hz = curve.frequencies_hz
    weight = 0.5 ** ((0.006 * hz / 3) ** 2)  # half at three cycles from the arrival
    expected = np.exp(-2j * np.pi * hz * 0.01) * (
        1 + 0.7 * weight * np.exp(-2j * np.pi * hz * 0.006)
    )
    np.testing.assert_allclose(curve.at(hz), expected, atol=2e-3)


def test_a_calibration_is_taken_out_of_level_and_phase_by_either_route():
    expected = BOUNCE.at(HZ) / MICROPHONE.at(HZ) * -2 * np.exp(-2j * np.pi * HZ * 0.0013)
    trace = Trace("", BOUNCE, calibration=MICROPHONE, delay_ms=1.3, gain_db=6.0206, inverted=True)
    np.testing.assert_allclose(trace.result.at(HZ), expected, rtol=3e-3)
    np.testing.assert_allclose(trace.curve().at(HZ), expected, rtol=3e-3)


@pytest.mark.parametrize("fraction", [None, 6])
def test_phase_and_group_delay_count_from_the_reference(fraction):
    late = Response([1.0], RATE, 160)
    curve = analysis.curve_of(late, fraction)
    np.testing.assert_allclose(curve.phase(8, unwrapped=True), -0.72 * curve.frequencies_hz)
    for path in (late, curve):
        np.testing.assert_allclose(analysis.group_delay_ms(path, fraction), 10)


def test_the_group_delay_of_a_filter_is_its_phases_slope():
    woofer = Response(crossover("low", 100, RATE), RATE)
    hz = analysis.curve_of(woofer).frequencies_hz[:500]
    slope = -np.angle(woofer.at(hz + 0.01) / woofer.at(hz)) / (2 * np.pi * 0.01)
    np.testing.assert_allclose(analysis.group_delay_ms(woofer)[:500], 1000 * slope, rtol=0.01)


def test_averages_and_ratios():
    one, other = Response([1.0], RATE), Response([0.5], RATE, 8)  # opposed at 1 kHz
    assert abs(analysis.vector_average(one, other).at(1000)) == pytest.approx(0.25)
    power = analysis.power_average(one, other)
    assert power.phase_degrees is None
    np.testing.assert_allclose(power.magnitude_db, 10 * np.log10(0.625))
    assert analysis.ratio(other, one).at(1000) == pytest.approx(-0.5, abs=1e-3)


def test_smoothing_counts_every_row_of_a_dense_curve():
    hz = np.arange(1000.0, 8000)
    comb = Curve(hz, np.where(hz % 2, 0.0, -100))
    assert abs(analysis.curve_of(comb, 3).magnitude_db[50:] + 3).max() < 1


def test_responses_too_far_apart_are_refused_before_any_memory_is_taken():
    with pytest.raises(InputError, match="limit"):
        BOUNCE + BOUNCE.delayed(3e6)


def test_a_sum_follows_its_operands_until_one_is_deleted():
    bands = Bands(np.array([0, 8000.0]), np.ones(2), np.ones(2, bool), np.full(2, 0.03))
    traces = joined((), [Trace("a", BOUNCE, bands=bands), Trace("A", BOUNCE, bands=bands)])
    traces = a, b, both = joined(traces, [combined("sum", traces)])
    assert both.name == "a + A (2)"
    np.testing.assert_allclose(both.bands.uncertainty, 0.03 * np.sqrt(2))
    moved = followed((a, replace(b, gain_db=-200), both), traces)
    np.testing.assert_allclose(moved[2].result.at(HZ), BOUNCE.at(HZ))
    _, orphan = followed(moved[::2], moved)
    assert (orphan.formula, orphan.source) == (None, moved[2].source)
    assert joined(traces, traces)[5].formula.operands == (4, 5)
