"""The solver against NumPy's, which is told whatever the solver must find out."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

from benchmarks import scenes
from benchmarks.scenes import db
from rtflms.identification.alignment.sweep import find_sweep
from rtflms.identification.estimators import least_squares
from rtflms.identification.estimators.convolution_operator import ConvolutionOperator
from rtflms.identification.estimators.fit import Memory, commit
from rtflms.identification.estimators.least_squares import Effort, solve

TAPS, BLOCK, SAMPLES = 200, 128, 16384


class Problem:
    """Coloured noise through a dense path, with white noise 30 dB under the echo."""

    def __init__(self, rng):
        x = signal.lfilter([1, 0.6], [1], rng.standard_normal(SAMPLES + TAPS - 1))
        self.x, self.path = np.float32(x), rng.standard_normal(TAPS) / np.sqrt(TAPS)
        self.matrix = sliding_window_view(x, TAPS)[:, ::-1]
        self.echo = self.matrix @ self.path
        self.noise = 0.03 * rng.standard_normal(SAMPLES)
        self.d = self.echo + self.noise

    def lstsq(self, d, scale=1.0):
        return np.linalg.lstsq(self.matrix * np.reshape(scale, (-1, 1)), d * scale)[0]

    def operator(self, start=0, stop=SAMPLES):
        x = self.x[None, start : stop + TAPS - 1]
        return ConvolutionOperator(x, TAPS, (stop - start) // BLOCK, BLOCK)

    def solve(self, d, guess=None):
        guess = np.zeros(TAPS) if guess is None else guess
        return solve(self.operator(), np.float32(d), np.float32([guess]), Memory.empty(1, TAPS))

    def loss_db(self, fit, best):
        return db(fit.taps[0] - self.path, best - self.path)


@pytest.fixture
def problem(rng):
    return Problem(rng)


@pytest.mark.parametrize("guess", [0, 1, -3], ids=["cold", "right", "wrong"])
def test_it_meets_lstsq_from_any_guess(problem, guess):
    fit, best = problem.solve(problem.d, guess * problem.path), problem.lstsq(problem.d)
    assert db(fit.taps[0] - best, best - problem.path) < -10
    assert fit.noise == pytest.approx(0.03**2, rel=0.1)


def test_a_dc_offset_and_a_last_block_that_is_not_full_cost_nothing(problem):
    assert problem.loss_db(problem.solve(problem.d[:-100] + 5), problem.lstsq(problem.d)) < 0.5


def test_noisy_blocks_count_by_their_noise(problem):
    loudness = np.repeat([1, 1, 100, 1, 1, 10, 1, 1], SAMPLES // 8)
    d = problem.echo + loudness * problem.noise
    assert problem.loss_db(problem.solve(d), problem.lstsq(d, 1 / loudness)) < 1


def test_muted_blocks_are_left_out(problem):
    heard = np.repeat([1, 0, 1, 1], SAMPLES // 4)
    assert problem.loss_db(problem.solve(problem.d * heard), problem.lstsq(problem.d, heard)) < 0.5
    assert problem.solve(np.full(SAMPLES, 0.25)) is None


def test_clicks_stay_out_of_the_taps(rng, problem):
    d = problem.d.copy()
    d[rng.integers(0, SAMPLES, 12)] += 30
    assert problem.loss_db(problem.solve(d), problem.lstsq(problem.d)) < 1


@pytest.mark.parametrize("omegas", [[0.0393, 0.1178], [2.1]], ids=["hum", "whine"])
def test_tones_stay_out_of_the_taps(problem, omegas):
    tones = sum(0.5 * np.sin(omega * np.arange(SAMPLES) + 1) for omega in omegas)
    assert problem.loss_db(problem.solve(problem.d + tones), problem.lstsq(problem.d)) < 1.5


@pytest.mark.parametrize("closed", [32, 20], ids=["all", "part"])
def test_memory_stands_for_the_audio_and_knows_its_noise(problem, closed):
    memory, guess, start = Memory.empty(1, TAPS), np.zeros((1, TAPS), np.float32), 0
    for stop in range(4096, SAMPLES + 1, 4096):
        operator, d = problem.operator(start, stop), np.float32(problem.d[start:stop])
        fit = solve(operator, d, guess, memory)
        memory, guess = commit(operator, d, fit, fit.colour, closed), fit.taps
        start += closed * BLOCK
    best = problem.lstsq(problem.d)
    assert db(fit.taps[0] - best, best - problem.path) < -10
    expected = 0.03**2 * np.trace(np.linalg.inv(problem.matrix.T @ problem.matrix)) / TAPS
    assert fit.noise_alone(fit.colour)[0].per_tap == pytest.approx(expected, rel=0.2)


def test_a_band_that_was_never_excited_stays_empty(rng):
    lowpass = signal.firwin(255, 0.4, window=("kaiser", 12))
    x = np.float32(np.convolve(rng.standard_normal(SAMPLES + TAPS + 253), lowpass, "valid"))
    d = np.float32(x[100 : 100 + SAMPLES] + 0.03 * rng.standard_normal(SAMPLES))
    operator = ConvolutionOperator(x[None], TAPS, SAMPLES // BLOCK, BLOCK)
    taps = solve(operator, d, np.zeros((1, TAPS), np.float32), Memory.empty(1, TAPS)).taps[0]
    gain = abs(np.fft.rfft(taps * np.hanning(TAPS)))
    np.testing.assert_allclose(gain[:35], 1, atol=0.03)
    assert gain[55:].max() < 0.1


def test_one_step_learns_most_of_a_sweep_that_is_under_way(rng, monkeypatch):
    monkeypatch.setattr(least_squares, "_BRIEF", (1, 0.0))
    monkeypatch.setattr(least_squares, "_MOST_ROUNDS", 1)
    x, path = np.float32(scenes.sweep(8, 8000)[: 400 * BLOCK]), scenes.room(rng, 0.2, 8000)
    d, taps = np.float32(scenes.heard(rng, x, path, 0, 50)), len(path)
    operator = ConvolutionOperator(np.pad(x, (taps - 1, 0))[None], taps, 400, BLOCK)
    blank, sweep = Memory.empty(1, taps), find_sweep(x, 2 * BLOCK, 8000)
    fit = solve(operator, d, blank.taps, blank, sweep, Effort.INTERIM)
    assert db(d, fit.residual.ravel()) > 25
