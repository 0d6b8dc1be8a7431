import copy

import numpy as np
import pytest
from filters import oracle
from scipy import signal

from rtflms.errors import InputError
from rtflms.filters import NLMS, RLS, AffineProjection, create
from rtflms.settings import FilterSettings

TAPS = 19
PENALTIES = [{"alpha": 0, "lam": 0}, {"alpha": 0.01, "lam": 1e-5}]
each_class = pytest.mark.parametrize("make", [AffineProjection, RLS])


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def signals(rng, length=2300):
    """Coloured, and long enough for the input line to wrap."""
    x = signal.lfilter([1], [1, -0.8], rng.standard_normal(length))
    return x, np.convolve(x, np.full(9, 0.4))[:length] + 0.1 * rng.standard_normal(length)


def assert_follows(adaptive, x, d, expected, rng):
    cuts = np.sort(rng.integers(0, len(x), 9))
    errors = list(map(adaptive.process, np.split(x, cuts), np.split(d, cuts)))
    np.testing.assert_allclose(np.concatenate(errors), expected[0], rtol=0, atol=1e-8)
    np.testing.assert_allclose(adaptive.weights, expected[1], rtol=0, atol=1e-8)


@pytest.mark.parametrize("penalties", PENALTIES, ids=str)
@pytest.mark.parametrize("order", [1, 2, 7])
def test_affine_projection_follows_the_dense_recursion(rng, order, penalties):
    (x, d), w = signals(rng), rng.standard_normal(TAPS)
    f = oracle.differences(TAPS)
    expected = oracle.affine_projection(x, d, w, 0.4, order, 0.01, f=f, **penalties)
    ours = AffineProjection(TAPS, 0.4, order, eps=0.01, weights=w, **penalties)
    assert_follows(ours, x, d, expected, rng)


@pytest.mark.parametrize("penalties", PENALTIES, ids=str)
@pytest.mark.parametrize("forgetting", [0.98, 1])
def test_rls_follows_the_dense_recursion(rng, forgetting, penalties):
    (x, d), w = signals(rng), rng.standard_normal(TAPS)
    expected = oracle.least_squares(
        x, d, w, forgetting, 0.5, f=oracle.differences(TAPS), **penalties
    )
    assert_follows(RLS(TAPS, forgetting, delta=0.5, weights=w, **penalties), x, d, expected, rng)


@pytest.mark.parametrize(
    ("ours", "theirs", "options"),
    [
        (AffineProjection(TAPS, 0.5, 3, eps=0.1), "FilterAP", {"mu": 0.5, "order": 3, "ifc": 0.1}),
        (RLS(TAPS, 0.999, delta=0.1), "FilterRLS", {"mu": 0.999, "eps": 0.1}),
    ],
)
def test_against_padasip(rng, ours, theirs, options):
    peer = getattr(pytest.importorskip("padasip.filters"), theirs)(TAPS, w="zeros", **options)
    x, d = signals(rng, 400)
    rows = np.lib.stride_tricks.sliding_window_view(np.r_[np.zeros(TAPS - 1), x], TAPS)[:, ::-1]
    assert_follows(ours, x, d, (peer.run(d, rows)[1], peer.w), rng)


def test_order_one_is_nlms_from_a_given_history_too(rng):
    x, d = signals(rng)
    pair = AffineProjection(TAPS, 0.5, 1), NLMS(TAPS, 0.5)
    for adaptive in pair:
        adaptive.set_history(x[:100])
    np.testing.assert_allclose(*(one.process(x[100:], d[100:]) for one in pair), atol=1e-9)


@each_class
def test_a_copy_a_reset_and_a_freeze(rng, make):
    (x, d), adaptive = signals(rng), make(TAPS)
    first = adaptive.process(x, d)
    twin = copy.copy(adaptive)
    assert np.array_equal(adaptive.process(x, -d), twin.process(x, -d))
    adaptive.reset()
    assert np.array_equal(adaptive.process(x, d), first)
    adaptive.frozen, before = True, adaptive.weights
    adaptive.process(x, -d)
    assert np.array_equal(adaptive.weights, before)


@pytest.mark.parametrize("adaptive", [AffineProjection(TAPS, order=8, eps=0), RLS(TAPS, 0.98)])
def test_silence_and_a_tone_do_no_lasting_harm(rng, adaptive):
    x = np.r_[np.zeros(60_000), np.sin(np.arange(60_000) / 3), signals(rng)[0]]
    adaptive.process(x, np.convolve(x, [0.5, -0.2])[: len(x)] + 1e-3 * rng.standard_normal(len(x)))
    np.testing.assert_allclose(adaptive.weights[:3], [0.5, -0.2, 0], atol=0.01)


def test_the_self_scaled_penalty_helps_affine_projection_at_any_level(rng):
    x, path = 1e-3 * rng.standard_normal(20_000), np.pad(np.full(60, 0.1), 34)
    d = np.convolve(x, path)[: len(x)] + 3e-5 * rng.standard_normal(len(x))
    misses = []
    for name in ("ap", "f-ap"):
        adaptive = create(name, FilterSettings(), len(path), 8000, "float64")
        adaptive.process(x, d)
        misses.append(np.linalg.norm(adaptive.weights - path))
    assert misses[1] < 0.95 * misses[0]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: AffineProjection(8, order=33), "order must be a whole number from 1 to 32"),
        (lambda: AffineProjection(8, mu=2), "mu < 2"),
        (lambda: AffineProjection(8, feature="auto"), "learned by flms"),
        (lambda: RLS(8, 1.01), "up to 1"),
        (lambda: RLS(8, delta=0), "delta must be"),
        (lambda: RLS(2049), "up to 2,048 taps"),
    ],
)
def test_a_bad_parameter_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
