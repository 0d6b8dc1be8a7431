import numpy as np
import pytest

from rtflms.identification.estimators.tap_noise import TapNoise


@pytest.fixture
def noisy(rng):
    """A path as least squares would give it, and its noise. `colour` is a spectrum of any size."""

    def make(path, snr_db=30, colour=(1, 1)):
        length = len(path)
        variance = np.interp(np.linspace(0, 1, length + 1), np.linspace(0, 1, len(colour)), colour)
        variance *= np.mean(path**2) / 10 ** (snr_db / 10) / variance.mean()
        noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(2 * length)) * np.sqrt(variance))
        variance = np.float32(variance)
        return np.float32(path + noise[:length]), TapNoise(
            variance, 1 / variance, 0 * variance, 1.0
        )

    return make
