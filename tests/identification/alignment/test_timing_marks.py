import numpy as np
import pytest
from scipy import signal

from benchmarks.scenes import drifting, echo, noise_under, room
from rtflms.audio.stimulus import make_stimulus
from rtflms.identification.alignment.sweep import find_sweep
from rtflms.identification.alignment.timing_marks import read_marks
from rtflms.settings import Settings

RATE, FRAME, LAG, TAPS = 8000, 256, 300, 1500
STIMULUS = make_stimulus(Settings(stimulus="sweep"), RATE)
RISE = np.minimum(np.arange(4 * RATE) / RATE, 1)
X, SWEEP = (np.pad(v[0] * RISE, (0, RATE)) for v in (STIMULUS.played(0, 4 * RATE), STIMULUS.table))


def read(rng, y):
    """The timing in an echo of X, given the taps of a spectral division."""
    d, spectrum = y + noise_under(rng, y, 40), np.fft.rfft(X)
    taps = np.fft.irfft(np.fft.rfft(d) * spectrum.conj() / (abs(spectrum) ** 2 + 1))[:TAPS]
    x = np.pad(X, (TAPS - 1, 0)).astype(np.float32)[None]
    end = find_sweep(x, FRAME, RATE).marks_end
    return read_marks(x, np.float32(d[:6000]), np.float32(taps[None]), end, FRAME, 0.5)


def test_the_mark_is_told_from_the_sweep():
    marked, plain = (find_sweep(np.float32(x), FRAME, RATE) for x in (X, SWEEP))
    assert 0.4 * RATE - FRAME <= marked.marks_end < 0.5 * RATE
    assert plain.marks_end == 0


@pytest.mark.parametrize("ppm", [0, 25, -800])
def test_drift_is_read_with_no_slip(rng, ppm):
    timing = read(rng, drifting(echo(X, room(rng, 0.1, RATE), LAG), ppm))
    assert (timing.slope * 1e6, timing.slip) == (pytest.approx(ppm, rel=0.01, abs=3), 0)


def test_a_slip_is_sized_and_timed_beside_drift(rng):
    path, at = room(rng, 0.01, RATE), round(rng.uniform(2, 3.3) * RATE)
    timing = read(rng, drifting(np.r_[echo(X, path, LAG)[:at], echo(X, path, LAG - 48)[at:]], 60))
    assert timing.slip == pytest.approx(-48, abs=0.3)
    assert timing.slope == pytest.approx(60e-6, abs=10e-6)
    assert timing.slipped[0] - (TAPS - 1) + LAG == pytest.approx(at, abs=0.1 * RATE)


def test_nothing_is_read_from_a_mark_that_was_not_heard_or_through_a_subwoofer(rng):
    assert read(rng, echo(SWEEP, room(rng, 0.1, RATE), LAG)) is None
    assert read(rng, echo(X, signal.firwin(400, 90, fs=RATE), LAG)) is None
