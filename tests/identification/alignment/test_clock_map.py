"""The map, and the reference as it is read through one."""

from dataclasses import replace

import numpy as np
import pytest

from rtflms.identification.alignment.clock_map import ClockMap

RAMP = np.arange(1.0, 2001)


def test_a_new_line_passes_through_its_point():
    clock = ClockMap().through(1000, 2.5, 1e-4)
    assert (clock.lag(1000), clock.lag(11000)) == pytest.approx((2.5, 3.5))


def test_drift_is_the_ratio_of_the_two_rates():
    assert ClockMap(slope=1 - 48000 / 48048).drift_ppm == pytest.approx(1000)


def test_only_whole_lags_need_no_resampling():
    assert ClockMap().slipped(10, -3.0, 0).exact
    assert not ClockMap().slipped(10, 0.4, 0).exact
    assert not ClockMap(slope=1e-9).exact


def test_a_forgotten_slip_stays_in_the_line():
    clock = ClockMap().slipped(100, 5.0, 0).slipped(300, -2.0, forget_before=200)
    assert clock.slips == ((300, -2.0),)
    assert clock.current == ClockMap(3.0)


def test_the_reference_has_each_stretch_at_the_lag_that_held_then(audio_of):
    clock = ClockMap().slipped(100, 5.0, 0).slipped(300, -20.0, 0)
    expected = RAMP[:400] - np.repeat([0, 5, -15], [100, 200, 100])
    for start, stop in ((0, 400), (50, 99), (100, 300), (150, 301)):
        seen = audio_of(RAMP, RAMP).reference(clock, start, stop)
        assert np.array_equal(seen, expected[start:stop])


def test_the_reference_follows_a_drifting_line(audio_of):
    x, t, clock = np.sin(0.7 * np.arange(2000)), np.arange(100, 1900), ClockMap(3.3, 1e-3)
    seen = audio_of(x, x).reference(clock, 100, 1900)
    np.testing.assert_allclose(seen, np.sin(0.7 * (t - clock.lag(t))), atol=2e-4)


@pytest.mark.parametrize("clock", [ClockMap(), ClockMap(-40.0), ClockMap(-3.3, 1e-3)])
@pytest.mark.parametrize("first", [-200, 0, 200])
def test_what_is_reachable_does_not_change_with_later_audio(audio_of, clock, first):
    later = audio_of(RAMP, RAMP)
    now = replace(later, known=range(1000))
    stop = now.reachable(clock, first, 1000)
    assert stop > 700
    assert np.array_equal(*(audio.reference(clock, 0, stop - first) for audio in (now, later)))
