"""Several inputs, whose taps are stacked under one error."""

import copy

import numpy as np
import pytest
from filters import block_oracle, oracle
from scipy import signal
from scipy.linalg import block_diag

from rtflms.errors import DivergenceError, InputError
from rtflms.filters import LMS, NLMS, PLMS, RLS, AffineProjection, FeatureLMS, create, features
from rtflms.settings import FilterSettings


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def heard(x, paths, rng, noise=0.01):
    echo = signal.fftconvolve(x, paths, axes=1).sum(axis=0)[: x.shape[1]]
    return echo + noise * rng.standard_normal(len(echo))


def signals(rng, inputs, taps, length=2200):
    """Inputs of unlike levels, long enough for their lines to wrap, and taps to start from."""
    x = rng.standard_normal((inputs, length)) * np.linspace(1, 0.4, inputs)[:, None]
    paths, start = 0.2 * rng.standard_normal((2, inputs, taps))
    return x, heard(x, paths, rng), start


def in_pieces(adaptive, x, d, rng):
    cuts = np.sort(rng.integers(0, len(d), 9))
    return np.concatenate(list(map(adaptive.process, np.split(x, cuts, 1), np.split(d, cuts))))


def assert_follows(adaptive, x, d, expected, rng, tolerance=1e-9):
    np.testing.assert_allclose(in_pieces(adaptive, x, d, rng), expected[0], rtol=0, atol=tolerance)
    w = expected[1].reshape(adaptive.inputs, adaptive.taps)
    np.testing.assert_allclose(adaptive.weights, w, rtol=0, atol=tolerance)


def miss_db(adaptive, paths):
    miss, size = (np.linalg.norm(one, axis=1) for one in (adaptive.weights - paths, paths))
    return 20 * np.log10(miss / size)


@pytest.mark.parametrize(("inputs", "taps"), [(2, 40), (3, 17), (8, 1), (2, 8), (2, 71)])
def test_every_shape_of_feature_acts_on_each_inputs_taps_alone(rng, inputs, taps):
    x, d, w = signals(rng, inputs, taps)
    own = rng.standard_normal((3, taps))
    feature = features.lowpass() + features.highpass(30) + features.antisymmetric()
    matrices = oracle.differences(taps), oracle.differences(taps, 1, 30), oracle.mirror(taps, 1)
    terms = [(1, block_diag(*[f] * inputs)) for f in (*matrices, own)]
    expected = oracle.feature_lms(x, d, w.ravel(), 0.004, 0.01, lambda k: terms, 0.001)
    feature += features.matrix(own)
    ours = FeatureLMS(taps, 0.004, 0.01, feature, 0.001, weights=w, inputs=inputs)
    assert_follows(ours, x, d, expected, rng)


def test_nlms_divides_by_the_stacked_energy(rng):
    x, d, w = signals(rng, 3, 19)
    expected = oracle.recurse(x, d, w.ravel(), lambda k, w, u, e: 0.7 * e * u / (0.1 + u @ u))
    assert_follows(NLMS(19, 0.7, eps=0.1, weights=w, inputs=3), x, d, expected, rng)


def test_plms_shares_its_step_among_all_taps(rng):
    x, d, w = signals(rng, 2, 19)

    def change(k, w, u, e):
        return 0.005 * e * (0.5 + 0.5 * abs(w) / abs(w).mean()) * u

    expected = oracle.recurse(x, d, w.ravel(), change)
    assert_follows(PLMS(19, 0.005, weights=w, inputs=2), x, d, expected, rng)


def test_the_baselines_follow_their_dense_recursions(rng):
    (x, d, w), terms = signals(rng, 2, 11), {"alpha": 0.01, "lam": 1e-5}
    f = block_diag(*[oracle.differences(11)] * 2)
    expected = oracle.affine_projection(x, d, w.ravel(), 0.4, 3, 0.01, f=f, **terms)
    ours = AffineProjection(11, 0.4, 3, eps=0.01, weights=w, inputs=2, **terms)
    assert_follows(ours, x, d, expected, rng)
    expected = oracle.least_squares(x, d, w.ravel(), 0.98, 0.5, f=f, **terms)
    assert_follows(RLS(11, 0.98, delta=0.5, weights=w, inputs=2, **terms), x, d, expected, rng)


def test_the_self_scaled_filter_follows_its_dense_recursion(rng):
    x, d, _ = signals(rng, 2, 150, 960)
    ours = create("l0-flms", FilterSettings(), 150, 8000, "float64", inputs=2)
    expected = block_oracle.block_flms(x, d, 150, ours.block, None, True)
    assert_follows(ours, x, d, expected, rng, 1e-6)
    assert not np.allclose(*(f.matrix(150) for f in ours.learned_features))


@pytest.mark.parametrize("algorithm", ["nlms", "l0-flms"])
def test_an_input_may_start_late_and_one_that_stops_keeps_its_taps(rng, algorithm):
    x, paths = rng.standard_normal((2, 30_000)), 0.1 * rng.standard_normal((2, 256))
    x[0, 18_000:] = x[1, :6000] = 0
    adaptive = create(algorithm, FilterSettings(), 256, 8000, inputs=2)
    adaptive.process(x, heard(x, paths, rng, 0.03))
    assert (miss_db(adaptive, paths) < -28).all()


@pytest.mark.parametrize("algorithm", ["nlms", "l0-flms"])
def test_cuts_copies_histories_and_resets(rng, algorithm):
    x, d, w = signals(rng, 3, 50, 5000)
    adaptive = create(algorithm, FilterSettings(), 50, 8000, inputs=3)
    whole = adaptive.process(x, d)
    twin = copy.copy(adaptive)
    assert np.array_equal(adaptive.process(x, -d), twin.process(x, -d))
    adaptive.reset()
    assert np.array_equal(in_pieces(adaptive, x, d, rng), whole)
    adaptive.weights, adaptive.frozen = w, True
    adaptive.set_history(x[:, :100])
    errors = adaptive.process(x[:, 100:], d[100:])
    np.testing.assert_allclose(errors, (d - heard(x, w, rng, 0))[100:], atol=1e-4)


def test_one_input_may_come_as_one_row(rng):
    x, d, w = signals(rng, 1, 9)
    as_row, plain = NLMS(9, weights=w), NLMS(9, weights=w[0])
    assert np.array_equal(as_row.process(x, d), plain.process(x[0], d))
    assert as_row.weights.shape == (9,)


def test_the_stability_limit_counts_every_inputs_taps(rng):
    x = rng.standard_normal((2, 5000))
    with pytest.raises(DivergenceError, match=r"With 100 taps.*limit is mu < 0.019"):
        LMS(50, 0.03, inputs=2).process(x, x.sum(axis=0))


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda f: f.process(np.ones((5, 2)), np.ones(5)), r"each of 2 inputs.*\(5, 2\)"),
        (lambda f: f.process(np.ones(4), np.ones(2)), "x must have a row for each of 2 inputs"),
        (lambda f: f.process(np.ones((2, 4)), np.ones(5)), "equally long, not 4 and 5"),
        (lambda f: f.process([[1, 1], [1, np.nan]], [1, 1]), r"x\[1, 1\] is nan"),
        (lambda f: f.set_history(np.ones(4)), "x must have a row for each"),
        (lambda f: setattr(f, "weights", np.ones(16)), "weights must have a row for each"),
        (lambda f: setattr(f, "weights", np.ones((2, 7))), "8 taps, but 7 weights"),
        (lambda f: NLMS(8, inputs=0), "inputs must be a whole number from 1 to 8"),
        (lambda f: RLS(1025, inputs=2), "up to 2,048 taps, not 2 times 1,025"),
    ],
)
def test_bad_input_is_named(act, message):
    with pytest.raises(InputError, match=message):
        act(NLMS(8, inputs=2))
