import numpy as np
import pytest

from rtflms.dsp.resampler import resampled


@pytest.mark.parametrize("slope", [3e-4, -1e-3])
@pytest.mark.parametrize("share_of_nyquist", [0.01, 0.5, 0.91])
def test_the_error_is_under_80_db(share_of_nyquist, slope):
    omega, t = np.pi * share_of_nyquist, np.arange(5000)
    x = np.sin(omega * np.arange(-100, 5100)).astype(np.float32)
    error = resampled(x, -100, 7.3, slope, 0, 5000) - np.sin(omega * (t - 7.3 - slope * t))
    assert 10 * np.log10(2 * np.mean(error**2)) < -80


def test_a_sample_does_not_depend_on_where_the_call_starts(rng):
    x = rng.standard_normal(1200).astype(np.float32)
    parts = [resampled(x, -100, 2.6, 1e-3, *span) for span in ((0, 333), (333, 1000))]
    assert np.array_equal(np.concatenate(parts), resampled(x, -100, 2.6, 1e-3, 0, 1000))
