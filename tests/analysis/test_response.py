import numpy as np
import pytest

from rtflms import InputError, Response, analysis, identify


@pytest.mark.parametrize(("length", "offset"), [(1, 0), (2, 7), (1000, -300), (5003, 48_000)])
def test_at_is_the_transform_with_time_counted_from_lag_0(length, offset):
    taps = np.random.default_rng(length).normal(size=length).astype(np.float32)
    hz = np.linspace(0, 24_000, 700)
    wanted = np.exp(-2j * np.pi * np.outer(hz, offset + np.arange(length)) / 48_000) @ taps
    np.testing.assert_allclose(Response(taps, 48_000, offset).at(hz), wanted, atol=1e-7)


def test_at_keeps_the_shape_of_its_argument():
    quarter_period = Response([1], 8000, 2)
    assert quarter_period.at(1000) == pytest.approx(-1j)
    assert quarter_period.at([[0], [2000]]) == pytest.approx(np.array([[1], [-1]]))
    assert quarter_period.at([]).shape == (0,)


def test_a_sum_keeps_each_at_its_own_lags():
    total = Response([1, 2], 8000, 3) + Response([5, 0, 0, 0, 0, 1], 8000, -2)
    assert (total.taps.tolist(), total.offset, total.samplerate) == (
        [5, 0, 0, 0, 0, 2, 2],
        -2,
        8000,
    )


def test_two_rates_cannot_be_summed():
    with pytest.raises(InputError, match="8000 Hz and 16000 Hz"):
        Response([1], 8000) + Response([1], 16_000)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (([], 8000), "taps"),
        (([[1, 2]], 8000), "taps"),
        (([[1, 2], 3], 8000), "taps"),
        (([1j], 8000), "taps"),
        (([1], 0), "samplerate"),
        (([1], None), "samplerate"),
        (([1], 8000, 0.5), "offset"),
    ],
)
def test_what_is_no_response_is_refused(arguments, named):
    with pytest.raises(InputError, match=named):
        Response(*arguments)


@pytest.mark.parametrize(
    ("taps", "offset", "expected"),
    [([0, 3, 4], 9, 0), ([3], 10, 16 / 25), ([3, 4, 5], 10, 1), ([3, 4], -50, 2), ([0], 0, 1)],
)
def test_misalignment_counts_missing_and_extra_taps(taps, offset, expected):
    truth = Response([3, 4], 8000, 10)
    assert analysis.misalignment(Response(taps, 8000, offset), truth) == pytest.approx(expected)


def test_a_result_gives_its_response_with_the_delay_in_it():
    reference = np.random.default_rng(0).normal(0, 0.1, 24_000)
    result = identify(reference, 0.5 * np.pad(reference, (802, 0))[:24_000], 8000)
    assert result.response.at(1000) == pytest.approx(-0.5j, abs=0.01)
