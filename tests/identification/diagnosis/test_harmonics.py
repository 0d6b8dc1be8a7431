import numpy as np
import pytest
from loudspeakers import db
from scipy import signal

import rtflms
from rtflms.identification.diagnosis.harmonics import harmonics, octave_seconds

RATE = 16000
HZ = [200, 500, 1000]


def sweep(method="logarithmic"):
    seconds = np.arange(4 * RATE) / RATE
    tone = signal.chirp(seconds, 20, 4, 7500, method, phi=-90)
    return 0.5 * np.r_[tone * signal.windows.tukey(len(tone), 0.005), np.zeros(RATE // 2)]


def bent(x):
    """Through x + 0.1 x² + 0.1 x³, with no aliasing."""
    fine = signal.resample_poly(x, 4, 1)
    return signal.resample_poly(fine + 0.1 * fine**2 + 0.1 * fine**3, 1, 4)


def test_a_result_has_a_sweeps_harmonics_and_their_noise_floor(rng):
    x = sweep()
    heard = 0.4 * np.pad(bent(x), (300, 0))[: len(x)] + 1e-4 * rng.standard_normal(len(x))
    found, first = rtflms.identify(x, heard, RATE).harmonics, 0.5 + 0.075 * 0.5**3
    for order, size in ((2, 0.1 * 0.5**2 / 2), (3, 0.1 * 0.5**3 / 4)):
        levels = np.interp(HZ, found.frequencies_hz, found.level_db[order])
        np.testing.assert_allclose(levels, db(size / first), atol=0.4)
    above_noise = (found.level_db[5] - found.noise_db[5])[found.frequencies_hz > 200]
    assert abs(np.nanmedian(above_noise)) < 2.5
    assert np.isnan(found.level_db[5][found.frequencies_hz > RATE / 10]).all()


@pytest.mark.parametrize(
    "x", [sweep()[::-1], np.tile(sweep(), 3)[20000:-30000]], ids=["down", "train"]
)
def test_the_sweep_may_fall_or_repeat(x):
    heard = bent(x)
    found = harmonics(x, heard, heard - x, RATE, octave_seconds(x, RATE))
    levels = np.interp(HZ, found.frequencies_hz, found.level_db[2])
    np.testing.assert_allclose(levels, db(0.0125 / 0.5094), atol=0.4)
    rising = rtflms.analysis.Curve(np.array([8.0, 8192]), np.array([0, 10.0]))  # 1 dB an octave
    lowered = found.calibrated(rising).level_db[4] - found.level_db[4]
    np.testing.assert_allclose(lowered[np.isfinite(lowered)], -2)


def test_a_strong_harmonic_does_not_leak_into_a_faint_one():
    x = sweep()
    fine = signal.resample_poly(x, 4, 1)
    left = signal.resample_poly(0.2 * fine**2 + 0.002 * (fine**3 - 0.1875 * fine), 1, 4)
    found = harmonics(x, x + left, left, RATE, octave_seconds(x, RATE))
    levels = np.interp(HZ, found.frequencies_hz, found.level_db[3])
    np.testing.assert_allclose(levels, db(0.002 * 0.5**2 / 4), atol=0.2)


def test_only_a_logarithmic_sweep_is_one(rng):
    assert octave_seconds(sweep(), RATE) == pytest.approx(4 / np.log2(375), rel=0.01)
    tone = np.sin(0.3 * np.arange(RATE)) + 1e-4 * rng.standard_normal(RATE)
    for other in (sweep("linear"), rng.standard_normal(3 * RATE), tone, np.zeros(RATE), np.ones(9)):
        assert octave_seconds(other, RATE) is None


def test_noise_gives_the_spectrum_of_what_is_not_explained(rng):
    x, noise = 0.1 * rng.standard_normal((2, 3 * RATE))
    result = rtflms.identify(x, x + 0.01 * noise, RATE)
    left = rtflms.analysis.unexplained(result.bands, 1)
    assert result.harmonics is None
    np.testing.assert_allclose(np.interp(HZ, left.frequencies_hz, left.magnitude_db), -40, atol=2)
