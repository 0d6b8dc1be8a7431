import numpy as np
import pytest

from rtflms.identification.alignment.peak import strongest

K = np.arange(400)


def arrival(at):
    return np.sinc(K - at) * np.exp(-(((K - at) / 40) ** 2))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("at", [100, 100.25, 100.5, 100.9])
def test_a_peak_between_taps(at, sign):
    assert strongest(sign * arrival(at), 0) == (pytest.approx(at, abs=0.02), sign)


def test_the_largest_tap_need_not_be_the_strongest_arrival():
    taps = 0.8 * arrival(100) - arrival(250.5)
    assert np.argmax(abs(taps)) == 100
    assert strongest(taps, 0) == (pytest.approx(250.5, abs=0.02), -1)


@pytest.mark.parametrize("shift", np.arange(10) / 10)
def test_a_lobe_counts_though_the_next_has_a_larger_tap(shift):
    taps = 0.7 * arrival(98.6 + shift) - arrival(100 + shift) + 0.8 * arrival(101.45 + shift)
    assert strongest(taps, 0) == (pytest.approx(100 + shift, abs=0.1), -1)


def test_of_equal_arrivals_the_first_counts_whatever_the_noise(rng):
    taps = arrival(100) + arrival(250) + 0.003 * rng.standard_normal(400)
    assert strongest(taps, 0.003) == (pytest.approx(100, abs=0.1), 1)


@pytest.mark.parametrize("tilt", [-0.002, 0.002])
def test_equal_and_opposite_lobes_give_one_delay_and_no_polarity(tilt):
    t = (K - 200) / 30
    taps = t * np.exp(-t * t) * (1 + tilt * np.sign(t))
    assert strongest(taps, 0) == (pytest.approx(200, abs=0.5), 0)


@pytest.mark.parametrize(("taps", "at"), [([-1.0], 0), ([-1.0, 0, 0], 0), ([0, 0, -1.0], 2)])
def test_a_peak_at_an_end(taps, at):
    assert strongest(np.array(taps), 0) == (pytest.approx(at), -1)
