import numpy as np
import pytest
from scipy.linalg import dft, toeplitz

from rtflms.errors import InputError
from rtflms.identification.estimators.plain_kalman import Kalman

RATE, HOP, TAPS = 2000, 16, 32


def signals(length):
    rng = np.random.default_rng(0)
    x, path = rng.standard_normal(length), np.r_[0.9, rng.normal(0, 0.05, TAPS - 1)]
    return x, np.convolve(x, path)[:length] + 0.01 * rng.standard_normal(length), path


def dense(x, d, offsets, p, floor, wander_s):
    """The diagonal frequency-domain Kalman filter, with the transform as a matrix."""
    f, w, noise, errors = dft(2 * HOP), np.zeros((2, HOP)), 0, []
    wander, decay = -np.expm1(-HOP / RATE / np.array([wander_s, 0.05]))
    inputs, padded = toeplitz(x, np.r_[x[0], np.zeros(TAPS - 1)]), np.pad(x, (2 * HOP, 0))
    for at, offset in zip(range(0, len(x), HOP), offsets, strict=True):
        errors.append(d[at : at + HOP] - inputs[at : at + HOP] @ w.ravel())
        spectra = np.array([f @ padded[at + back :][: 2 * HOP] for back in (HOP, 0)])
        e = f[:, HOP:] @ (errors[-1] - offset)
        noise += decay * (abs(e) ** 2 - noise)
        gain = p / ((p * abs(spectra) ** 2).sum(axis=0) / 2 + noise)
        responses = w @ f[:HOP] + gain * spectra.conj() * e
        p = p * (1 - gain * abs(spectra) ** 2 / 2)
        p += wander * (abs(responses) ** 2 + floor - p)
        w = (responses @ np.linalg.inv(f)[:, :HOP]).real
    return np.concatenate(errors), w.ravel()


@pytest.mark.parametrize(("fast", "wander_s"), [(False, 100), (True, 2)])
def test_it_follows_the_dense_recursion(fast, wander_s):
    x, d, _ = signals(30 * HOP)
    ours, errors, offsets = Kalman(TAPS, RATE, fast=fast), [], []
    for at in range(0, len(x), HOP):
        offsets.append(ours._bank.microphone_dc)
        errors.append(ours.process(x[at : at + HOP], d[at : at + HOP]))
    # Its first hop has set the prior, and the bank tracks the microphone's DC offset by itself.
    prior = ours._bank._levels[:, None]
    expected, w = dense(x, d, offsets, prior * np.ones(2 * HOP), 0.05 * prior, wander_s)
    np.testing.assert_allclose(np.concatenate(errors), expected, atol=1e-4)
    np.testing.assert_allclose(ours.weights, w, atol=1e-4)


def test_blocks_change_no_bit_and_a_bad_one_changes_nothing():
    x, d, _ = signals(500)
    whole, pieces = Kalman(TAPS, RATE), Kalman(TAPS, RATE)
    with pytest.raises(InputError, match=r"d\[499\] is nan"):
        pieces.process(x, np.r_[d[1:], np.nan])
    cuts = [0, 3, 16, 17, 100, 100, 499]
    errors = list(map(pieces.process, np.split(x, cuts), np.split(d, cuts)))
    assert np.array_equal(np.concatenate(errors), whole.process(x, d))


@pytest.mark.parametrize("gain", [1e-4, 1e4])
def test_it_finds_a_path_of_any_gain_after_a_quiet_start(gain):
    x, d, path = signals(3000)
    adaptive = Kalman(TAPS, RATE)
    adaptive.process(1e-5 * x[:200], 0.01 * gain * x[-200:])
    adaptive.process(x, gain * d)
    assert np.linalg.norm(adaptive.weights / gain - path) < 0.03
