import numpy as np
import pytest
from scipy import linalg, signal

from rtflms.identification.estimators.conjugate_gradients import descend


def toeplitz_problem(rng, taps, range_db):
    """A spectrum with resonances and a stop band, its matrix, and taps to be found again."""
    lowpass = signal.freqz(
        *signal.cheby1(8, 6, rng.uniform(0.2, 0.6)), taps + 1, include_nyquist=True
    )
    spectrum = (abs(lowpass[1]) ** 2 + 10 ** (-range_db / 10)).astype(np.float32)
    matrix = linalg.toeplitz(np.fft.irfft(spectrum.astype(float))[:taps])
    return spectrum, matrix, rng.standard_normal(taps)


@pytest.mark.parametrize(("taps", "steps"), [(1, 1), (64, 1), (320, 1), (1280, 3)])
def test_a_toeplitz_system_with_a_wide_range_takes_next_to_no_steps(rng, taps, steps):
    spectrum, matrix, truth = toeplitz_problem(rng, taps, 60)
    found = descend(
        lambda w: (w @ matrix).astype(np.float32),
        (truth[None] @ matrix).astype(np.float32),
        spectrum[None, None],
        steps,
        lambda _: 0.0,
    )
    assert np.linalg.norm(found - truth) < 0.1 * np.linalg.norm(truth)


def test_loudspeakers_that_play_nearly_the_same_take_few_steps(rng):
    spectrum, matrix, _ = toeplitz_problem(rng, 128, 40)
    mixing, truth = np.float32([[1, -0.7], [-0.7, 0.55]]), rng.standard_normal((2, 128))

    def product(w):
        return np.float32(mixing @ w @ matrix)

    found = descend(product, product(truth), mixing[..., None] * spectrum, 2, lambda _: 0.0)
    assert np.linalg.norm(found - truth) < 0.1 * np.linalg.norm(truth)


def test_steps_end_at_the_tolerance(rng):
    spectrum, matrix, truth = toeplitz_problem(rng, 128, 30)
    matrix += np.diag(rng.random(128))
    gradient, calls = (truth[None] @ matrix).astype(np.float32), []

    def product(w):
        calls.append(w)
        return (w @ matrix).astype(np.float32)

    error = descend(product, gradient, spectrum[None, None] + 0.5, 100, lambda _: 1e-4)[0] - truth
    assert len(calls) < 30
    assert error @ matrix @ error < 1e-3
