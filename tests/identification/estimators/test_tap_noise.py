import numpy as np
import pytest

from rtflms.dsp.signals import hann_window, power, sine_window
from rtflms.dsp.spectrogram import stft
from rtflms.identification.estimators.tap_noise import TapNoise


@pytest.mark.parametrize("window", [sine_window, hann_window])
def test_frames_hold_the_noise_that_is_predicted_with_its_leakage(noisy, window):
    taps, noise = noisy(np.ones(64000), 0, colour=np.repeat([1e6, 1], [100, 900]))
    assert taps.var() == pytest.approx(noise.per_tap, rel=0.1)
    seen = power(stft(taps - 1, 64, window))[2:-2].mean(axis=0)
    errors_db = abs(10 * np.log10(seen / noise.in_frames(64, window)))
    assert np.median(errors_db) < 0.3
    assert errors_db.max() < 2


def test_an_unexcited_band_has_the_prior_s_variance():
    ridge = np.full(513, 10, np.float32)
    information = np.where(np.arange(513) < 256, 1e6, 0).astype(np.float32)
    noise = TapNoise(information / (information + ridge) ** 2, information + ridge, ridge, 0.1)
    assert noise.with_bias.variance[[100, 400]] == pytest.approx([1e-6, 0.1], rel=0.01)
    assert noise.in_frames(64, sine_window)[[6, 26]] / 32 == pytest.approx([1e-6, 0.1], rel=0.01)
