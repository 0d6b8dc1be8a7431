import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtflms.dsp.statistics import (
    centred,
    centred_energy,
    dot,
    energy,
    loud_part,
    mean,
    medians,
    quantile,
    significant_dc,
)


@given(st.integers(1, 10_000))
def test_sums_are_those_of_double_precision(length):
    a, b = np.random.default_rng(length).normal(3, 1, (2, length)).astype(np.float32)
    wide = a.astype(float)
    found = mean(a), energy(a), dot(a, b), centred_energy(a)
    assert found == pytest.approx((wide.mean(), wide @ wide, wide @ b, length * wide.var()), 1e-5)


def test_a_large_offset_hides_nothing_of_a_faint_signal(rng):
    signal = np.float32(0.5 + 1e-5 * rng.standard_normal(1_000_000))
    assert centred_energy(signal) == pytest.approx(1e-4, rel=0.02)
    assert abs(mean(centred(signal))) < 1e-6


@given(st.integers(1, 40))
def test_medians_are_numpy_s(rows):
    values = np.random.default_rng(rows).standard_normal((rows, 3))
    np.testing.assert_allclose(medians(values), np.median(values, axis=0))


def test_the_loud_part_is_found_at_any_level_of_silence():
    signal = np.float32([2, 2.001, 2.5, 1, 3.02, 3.001, 3])
    assert loud_part(signal, 0.01, (2.0, 3.0)) == range(2, 5)
    assert loud_part(0 * signal, 0.01) == range(7)


def test_a_quantile_is_one_of_the_values(rng):
    x = rng.standard_normal(1001).astype(np.float32) + 1
    assert quantile(x, 0.5) == np.median(x)


def test_part_of_a_slow_cycle_is_no_dc_offset():
    bass = np.sin(np.linspace(0, 5 * np.pi, 1000))
    assert significant_dc(bass) == 0
    assert significant_dc(0.01 * bass + 0.3) == pytest.approx(0.3, abs=0.002)
