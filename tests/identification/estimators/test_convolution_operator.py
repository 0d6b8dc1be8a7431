"""The operator against the dense matrix that it stands for."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

from rtflms.identification.estimators.convolution_operator import ConvolutionOperator, Weights

SHAPES = [(1, 1, 16), (7, 3, 128), (300, 100, 128), (1000, 2, 120), (129, 37, 360)]


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=2e-5 * abs(expected).max())


@pytest.mark.parametrize(("taps", "blocks", "block"), SHAPES)
@pytest.mark.parametrize("rows", [1, 3])
def test_every_product(rng, rows, taps, blocks, block):
    x = np.float32(rng.standard_normal((rows, blocks * block + taps - 1)) + 0.3)
    w, e = (
        np.float32(rng.standard_normal((rows, taps))),
        np.float32(rng.normal(1, 1, (blocks, block))),
    )
    weights = Weights(np.float32(rng.uniform(0.1, 2, blocks)))
    operator = ConvolutionOperator(x, taps, blocks, block)
    matrix = np.hstack([sliding_window_view(v - v.mean(dtype=float), taps)[:, ::-1] for v in x])
    diagonal = np.repeat(weights.blocks, block).astype(float)

    def transposed(v):
        return matrix.T @ (diagonal * (v - np.average(v, weights=diagonal)))

    assert_close(operator.predict(w).ravel(), matrix @ w.ravel())
    assert_close(operator.correlate(e, weights).ravel(), transposed(e.ravel()))
    assert_close(operator.normal(w, weights).ravel(), transposed(matrix @ w.ravel()))


def test_a_hole_hides_its_sample(rng):
    operator = ConvolutionOperator(np.float32(rng.standard_normal((1, 6400 + 49))), 50, 50, 128)
    e, holes = np.float32(rng.standard_normal((50, 128))), np.array([0, 2500, 6399])
    weights = Weights(np.ones(50, np.float32), holes)
    before = operator.correlate(e, weights)
    e.ravel()[holes] = 1e6
    assert np.array_equal(operator.correlate(e, weights), before)


def test_the_information_is_the_spectrum_of_the_normal_matrix(rng):
    x = np.float32(signal.lfilter([1, 0.6], [1], rng.standard_normal(400 * 128 + 63)))
    weights = np.repeat(np.float32([4, 0, 1, 0.5]), 100)
    matrix = sliding_window_view(x, 64)[:, ::-1].astype(float)
    expected = matrix[:, :4].T @ (np.repeat(weights, 128) * matrix[:, 0])
    spectrum = ConvolutionOperator(x[None], 64, 400, 128).information(weights, 128)[0, 0]
    np.testing.assert_allclose(np.fft.irfft(spectrum)[:4], expected, atol=0.02 * expected[0])


def test_a_part_is_the_operator_of_its_own_taps(rng):
    x = rng.standard_normal((2, 99 + 30 * 16)).astype(np.float32)
    part = ConvolutionOperator(x, 100, 30, 16).part(7, 80)
    alone, w = ConvolutionOperator(x[:, 13:-7], 80, 30, 16), x[:, :80].copy()
    weights = Weights(rng.random(30, np.float32))
    assert part.x.shape == alone.x.shape
    assert np.ptp(part.predict(w) - alone.predict(w)) < 1e-3
    assert np.allclose(part.normal(w, weights), alone.normal(w, weights), atol=0.01)
