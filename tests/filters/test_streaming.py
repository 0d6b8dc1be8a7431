import copy
import pickle
import sys
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rtflms.errors import DivergenceError, InputError
from rtflms.filters import LMS, NLMS, PLMS, FeatureLMS, create, features
from rtflms.settings import FilterSettings

ALGORITHMS = ("lms", "nlms", "plms", "flms", "l0-flms")
X = np.random.default_rng(1).standard_normal(5000)
D = np.convolve(X, np.full(9, 0.4))[:5000] + 0.1 * X[::-1]


@pytest.mark.parametrize("mu", [None, 0.001])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
@settings(max_examples=25)
@given(taps=st.integers(2, 300), cuts=st.lists(st.integers(0, len(X)), max_size=30))
def test_block_size_changes_no_bit(algorithm, mu, taps, cuts):
    whole, pieces = (create(algorithm, FilterSettings(mu=mu), taps, 8000) for _ in range(2))
    blocks = zip(np.split(X, sorted(cuts)), np.split(D, sorted(cuts)), strict=True)
    errors = np.concatenate([pieces.process(x, d) for x, d in blocks])
    assert np.array_equal(errors, whole.process(X, D))
    assert np.array_equal(pieces.weights, whole.weights)


def read_only(values):
    return np.frombuffer(values.tobytes())


@pytest.mark.parametrize(
    "form",
    [
        list,
        tuple,
        read_only,
        lambda v: v.astype(np.int16),
        lambda v: v.astype(np.float32),
        lambda v: v.astype(">f8"),
        lambda v: np.column_stack([v, v])[:, 1],
        lambda v: v[::-1].copy()[::-1],
        lambda v: np.frombuffer(b"\0" + v.tobytes(), offset=1),
    ],
)
def test_any_real_sequence_gives_the_same_errors(form):
    x, d = np.round(100 * X[:300]), np.round(100 * D[:300])
    assert np.array_equal(NLMS(9).process(form(x), form(d)), NLMS(9).process(x, d))


@pytest.mark.parametrize(
    ("x", "d", "message"),
    [
        ([1, np.nan], [1, 2], r"x\[1\] is nan"),
        ([1, 2, 3], [1, 2, -np.inf], r"d\[2\] is -inf"),
        ([1, 1e39], [1, 2], r"x\[1\] is inf as float32"),
        ([1, 2, 3], [1, 2], "equally long, not 3 and 2"),
        (np.ones((4, 2), np.float32), np.ones(4), r"x must be a 1-D array.*\(4, 2\)"),
        (1.0, 2.0, "x must be a 1-D array"),
        ([[1], [1, 2]], [1, 2], "uneven"),
        ([1j], [1], "real numbers, not complex"),
        ([1], ["1"], "d must hold real numbers"),
        (None, [1], "x must hold real numbers"),
    ],
)
def test_a_bad_block_is_named_and_leaves_the_filter_as_it_was(x, d, message):
    tried, untouched = (LMS(9, 0.01, dtype="float32") for _ in range(2))
    for adaptive in (tried, untouched):
        adaptive.process(X[:50], D[:50])
    with pytest.raises(InputError, match=message):
        tried.process(x, d)
    assert np.array_equal(tried.process(X, D), untouched.process(X, D))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"taps": 0}, "taps must be a whole number from 1"),
        ({"taps": 4.5}, "taps must be a whole number"),
        ({"mu": 0}, "mu must be a finite number above 0"),
        ({"mu": np.nan}, "mu must be"),
        ({"alpha": -1}, "alpha must be"),
        ({"lam": "0.1"}, "lam must be"),
        ({"beta": np.inf}, "beta must be"),
        ({"penalty": "l2"}, "l1, reweighted, l0"),
        ({"dtype": "int16"}, "float32 or float64"),
        ({"weights": [1, 2]}, "8 taps, but 2 weights"),
        ({"weights": [np.nan] * 8}, r"weights\[0\] is nan"),
        ({"feature": np.eye(5)}, "5 columns.*not 8"),
        ({"feature": np.eye(5), "alpha": 0}, "5 columns.*not 8"),
        ({"feature": np.ones(8)}, "2-D"),
        ({"feature": np.full((2, 8), np.inf)}, r"matrix\[0, 0\] is inf"),
        ({"feature": features.lowpass}, "call it"),
    ],
)
def test_a_bad_parameter_is_named(options, message):
    with pytest.raises(InputError, match=message):
        FeatureLMS(**{"taps": 8, "mu": 0.01} | options)


def test_a_refused_feature_changes_nothing():
    tried = FeatureLMS(8, 0.01)
    with pytest.raises(InputError):
        tried.feature = np.eye(5)
    assert tried.feature == features.lowpass()
    assert np.array_equal(tried.process(X, D), FeatureLMS(8, 0.01).process(X, D))


def test_the_filter_shares_no_array_with_its_user():
    start, matrix = np.ones(9), np.eye(9)
    adaptive = FeatureLMS(9, 0.01, feature=matrix, weights=start)
    before = adaptive.weights
    matrix[:] = 5
    adaptive.mu = 0.01
    errors = adaptive.process(X, D)
    assert (start == 1).all()
    assert (before == 1).all()
    assert np.array_equal(errors, FeatureLMS(9, 0.01, 0.05, np.eye(9), weights=start).process(X, D))


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda f: pickle.loads(pickle.dumps(f))]
)
def test_a_copy_carries_on_by_itself(clone):
    original = FeatureLMS(20, 0.01, lam=0.005)
    original.process(X[:100], D[:100])
    twin = clone(original)
    assert np.array_equal(original.process(X, D), twin.process(X, D))


@pytest.mark.parametrize("mu", [None, 0.001])
def test_reset_starts_afresh(mu):
    adaptive = create("l0-flms", FilterSettings(mu=mu), 100, 8000)
    first = adaptive.process(X, D)
    adaptive.reset()
    assert np.array_equal(adaptive.process(X, D), first)


@pytest.mark.parametrize("mu", [None, 0.001])
def test_a_frozen_filter_predicts_from_the_history_it_is_given(mu):
    w = np.linspace(1, 2, 30, dtype=np.float32)
    adaptive = create("l0-flms", FilterSettings(mu=mu), 30, 8000)
    adaptive.weights, adaptive.frozen = w, True
    adaptive.set_history(X[:100])
    errors = adaptive.process(X[100:], D[100:])
    np.testing.assert_allclose(errors, (D - np.convolve(X, w)[: len(X)])[100:], atol=1e-4)
    assert np.array_equal(adaptive.weights, w)


def test_nlms_is_normalised_by_the_history_it_is_given():
    adaptive = NLMS(3, 1.0, eps=0)
    adaptive.set_history([9, 9, 3, 4])
    adaptive.process([0], [25])
    np.testing.assert_allclose(adaptive.weights, [0, 4, 3])


def test_a_filter_releases_the_gil():
    adaptive, x = LMS(20_000, 1e-6), np.tile(X, 10)
    adaptive.prepare()
    worker, interval = (
        threading.Thread(target=adaptive.process, args=(x, x)),
        sys.getswitchinterval(),
    )
    sys.setswitchinterval(60)  # so that this thread runs again only when the worker lets it
    try:
        worker.start()
        during = adaptive.weights
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert not np.array_equal(during, adaptive.weights)


def test_denormals_are_flushed_only_inside_the_kernel():
    LMS(4, 0.1).process(X, D)
    assert np.float64(1e-300) * 1e-20 > 0


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("make", [LMS, FeatureLMS])
def test_an_unstable_step_names_the_limit(make, dtype):
    adaptive = make(100, 0.03, dtype=dtype)
    with pytest.raises(
        DivergenceError, match=r"mu = 0.03 is too large.*limit is mu < 0.019"
    ) as caught:
        adaptive.process(X, D)
    assert np.isfinite(adaptive.weights).all()
    assert 0 < len(caught.value.errors) < 500


def test_a_loud_passage_names_its_own_limit():
    loudness = np.where(np.arange(5000) < 4800, 0.01, 3)
    with pytest.raises(DivergenceError, match=r"limit is mu < 0.0[01]"):
        LMS(100, 0.02).process(loudness * X, loudness * D)


def test_nlms_and_plms_name_their_limits():
    with pytest.raises(DivergenceError, match="limit of NLMS is mu < 2"):
        create("nlms", FilterSettings(mu=2.5), 20, 8000).process(X, D)
    with pytest.raises(DivergenceError, match=r"limit is mu < 0.00"):
        PLMS(100, 0.03).process(X, D)


def test_a_step_just_past_the_limit_is_named_before_the_error_is_huge():
    with pytest.raises(DivergenceError, match=r"limit is mu < 0.019") as caught:
        LMS(100, 0.0205).process(X, D)
    assert abs(caught.value.errors).max() < 20 * abs(D).max()


def test_nlms_refuses_an_unstable_step_at_once():
    with pytest.raises(DivergenceError, match="limit of NLMS is mu < 2"):
        NLMS(2000, 2.01)


@pytest.mark.parametrize(("taps", "mu"), [(4, 0.2), (40, 0.04), (100, 0.017)])
def test_a_large_but_stable_step_is_no_error(taps, mu):
    assert np.median(abs(LMS(taps, mu).process(X, D)[-1000:])) < D.std()
    decay = LMS(taps, mu, weights=np.ones(taps)).process(X, 0 * D)
    assert abs(decay[-1]) < 1e-3


POWERS_OF_TEN = st.integers(-40, 36).map(lambda power: 10.0**power)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@given(mu=st.none() | st.floats(1e-9, 1e9), a=POWERS_OF_TEN, b=POWERS_OF_TEN, n=st.integers(1, 300))
def test_no_result_is_ever_nan(algorithm, mu, a, b, n):
    adaptive = create(algorithm, FilterSettings(mu=mu), 20, 8000)
    try:
        errors = adaptive.process(a * X[:n], b * D[:n])
    except DivergenceError as error:
        errors = error.errors
    assert np.isfinite(errors).all()
    assert np.isfinite(adaptive.weights).all()
