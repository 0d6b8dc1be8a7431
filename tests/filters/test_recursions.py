import numpy as np
import pytest
from filters import oracle
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from rtflms.filters import LMS, NLMS, PLMS, FeatureLMS, features


def signals(taps, samples=150):
    rng = np.random.default_rng(taps)
    return *rng.standard_normal((2, samples)), 0.2 * rng.standard_normal(taps)


def own_matrix(taps):
    rng = np.random.default_rng(0)
    return rng.standard_normal((7, taps)) * (rng.random((7, taps)) < 0.3)


# Each gives, for a length, the product's feature and the dense matrix that it should be.
CASES = {
    "lowpass": lambda n: (features.lowpass(), oracle.differences(n)),
    "highpass by 2": lambda n: (features.highpass(2), oracle.differences(n, 1, 2)),
    "lowpass by 4": lambda n: (features.lowpass(4), oracle.differences(n, -1, 4)),
    "lowpass by 11": lambda n: (features.lowpass(11), oracle.differences(n, -1, 11)),
    "highpass by 70": lambda n: (features.highpass(70), oracle.differences(n, 1, 70)),
    "nested": lambda n: (features.lowpass(nested=2), oracle.differences(n, nested=2)),
    "nested by 3": lambda n: (features.highpass(3, 1), oracle.differences(n, 1, 3, 1)),
    "bandpass": lambda n: (features.bandpass(1000, 8000), oracle.resonator(n, 1 / 8)),
    "linear phase": lambda n: (features.linear_phase(), oracle.mirror(n, -1)),
    "antisymmetric": lambda n: (features.antisymmetric(), oracle.mirror(n, 1)),
    "dense": lambda n: (own_matrix(n), own_matrix(n)),
    "sparse": lambda n: (sparse.csc_array(own_matrix(n)), own_matrix(n)),
}
# Shorter than a vector, on either side of whole vectors, and longer than any stencil.
LENGTHS = (1, 2, 3, 7, 8, 9, 15, 16, 17, 32, 33, 40, 71, 100, 161)


def assert_same(adaptive, x, d, expected, tolerance=1e-10):
    errors, w = expected
    np.testing.assert_allclose(adaptive.process(x, d), errors, rtol=0, atol=tolerance)
    np.testing.assert_allclose(adaptive.weights, w, rtol=0, atol=tolerance)


@pytest.mark.parametrize("case", CASES)
def test_l0_flms_follows_the_dense_recursion_at_every_length(case):
    for taps in LENGTHS:
        (x, d, w), (feature, matrix) = signals(taps), CASES[case](taps)
        expected = oracle.feature_lms(x, d, w, 0.004, 0.05, lambda k, f=matrix: [(1, f)], 0.005)
        assert_same(FeatureLMS(taps, 0.004, 0.05, feature, 0.005, weights=w), x, d, expected)


@pytest.mark.parametrize("penalty", ["l1", "reweighted", "l0"])
def test_each_penalty_on_several_weighted_features(penalty):
    x, d, w = signals(37)
    names, weights = ("lowpass", "antisymmetric", "dense", "nested"), (1, 0.5, 0.25, 0.1)
    parts, matrices = zip(*(CASES[name](37) for name in names), strict=True)
    feature = parts[0] + 0.5 * parts[1] + features.matrix(parts[2]) * 0.25 + 0.1 * parts[3]
    terms = list(zip(weights, matrices, strict=True))
    expected = oracle.feature_lms(x, d, w, 0.01, 0.01, lambda k: terms, 0, 5, penalty)
    adaptive = FeatureLMS(37, 0.01, 0.01, feature, beta=5, weights=w, penalty=penalty)
    assert_same(adaptive, x, d, expected)


@pytest.mark.parametrize("case", ["lowpass", "highpass by 2", "lowpass by 4", "linear phase"])
@pytest.mark.parametrize("start", [0.0, -0.0])
def test_the_sign_of_zero_is_zero(case, start):
    x, d, _ = signals(40)
    feature, matrix = CASES[case](40)
    w = np.tile([start, 0.0], 20)
    expected = oracle.feature_lms(x, d, w, 2**-7, 2**-4, lambda k: [(1, matrix)], 0.005)
    assert_same(FeatureLMS(40, 2**-7, 2**-4, feature, 0.005, weights=w), x, d, expected)


@pytest.mark.parametrize("case", ["lowpass", "nested by 3", "highpass by 70", "antisymmetric"])
def test_float32_follows_to_its_precision(case):
    for taps in (9, 41, 100):
        (x, d, w), (feature, matrix) = signals(taps, 40), CASES[case](taps)
        expected = oracle.feature_lms(x, d, w, 0.004, 0.05, lambda k, f=matrix: [(1, f)], 0.005)
        adaptive = FeatureLMS(taps, 0.004, 0.05, feature, 0.005, weights=w, dtype=np.float32)
        assert_same(adaptive, x, d, expected, 2e-5)
        assert adaptive.process(x, d).dtype == adaptive.weights.dtype == np.float32


@pytest.mark.parametrize("nested", [0, 2])
def test_constant_taps_feel_no_pull_from_rounding(nested):
    adaptive = FeatureLMS(40, 0.01, 0.05, features.lowpass(nested=nested), 0.0, weights=[0.4] * 40)
    adaptive.process(np.zeros(9), np.zeros(9))
    assert (adaptive.weights == 0.4).all()


def test_the_feature_can_change_at_every_sample():
    x, d, w = signals(20)
    turns = [CASES[name](20) for name in ("lowpass", "dense", "linear phase")]
    errors, last = oracle.feature_lms(x, d, w, 0.01, 0.05, lambda k: [(1, turns[k % 3][1])], 0.005)
    adaptive = FeatureLMS(20, 0.01, lam=0.005, weights=w)
    for k in range(len(x)):
        adaptive.feature = turns[k % 3][0]
        assert adaptive.process(x[k : k + 1], d[k : k + 1]) == pytest.approx(errors[k], abs=1e-10)
    np.testing.assert_allclose(adaptive.weights, last, atol=1e-10)


def test_the_step_can_change_between_blocks():
    x, d, w = signals(20)
    errors, last = oracle.recurse(x, d, w, lambda k, w, u, e: (0.02 if k < 50 else 0.005) * e * u)
    adaptive = LMS(20, 0.02, weights=w)
    adaptive.process(x[:50], d[:50])
    adaptive.mu = 0.005
    assert_same(adaptive, x[50:], d[50:], (errors[50:], last))


@pytest.mark.parametrize("without", [{"alpha": 0}, {"feature": None}, {"feature": "none"}])
def test_flms_without_its_feature_is_lms(without):
    x, d, _ = signals(20)
    assert np.array_equal(
        FeatureLMS(20, 0.01, **without).process(x, d), LMS(20, 0.01).process(x, d)
    )


@given(taps=st.integers(1, 70), proportion=st.floats(0.1, 0.9), from_zero=st.booleans())
def test_plms_follows_its_recursion(taps, proportion, from_zero):
    x, d, w = signals(taps, 60)
    w *= not from_zero

    def change(k, w, u, e):
        gains = 1 - proportion + proportion * abs(w) / abs(w).mean() if w.any() else 1
        return 0.003 * e * gains * u

    adaptive = PLMS(taps, 0.003, proportion=proportion, weights=w)
    assert_same(adaptive, x, d, oracle.recurse(x, d, w, change))


@pytest.mark.parametrize(
    ("ours", "theirs", "options"),
    [
        (LMS, "FilterLMS", {"mu": 0.01}),
        (NLMS, "FilterNLMS", {"mu": 0.7, "eps": 0.001}),
    ],
)
def test_against_padasip(ours, theirs, options):
    theirs = getattr(pytest.importorskip("padasip.filters"), theirs)
    x, d, _ = signals(33, 5000)  # long enough for the input line to wrap twice
    rows = np.lib.stride_tricks.sliding_window_view(np.r_[np.zeros(32), x], 33)[:, ::-1]
    peer = theirs(33, w="zeros", **options)
    _, errors, _ = peer.run(d, rows)
    assert_same(ours(33, **options), x, d, (errors, peer.w))


def test_the_identity_feature_gives_zero_attracting_lms():
    x, d, w = signals(33, 300)
    expected = oracle.recurse(x, d, w, lambda k, w, u, e: 0.01 * (e * u - 0.05 * np.sign(w)))
    assert_same(FeatureLMS(33, 0.01, 0.05, "identity", weights=w), x, d, expected)
