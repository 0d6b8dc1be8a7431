import numpy as np
import pytest

from benchmarks import scenes
from benchmarks.scenes import db
from rtflms import features
from rtflms.identification.estimators.shrinkage import shrink_bands, shrink_feature, shrink_taps

STEPS = {
    "taps": shrink_taps,
    "bands": lambda z, noise: shrink_bands(z, noise, 256),
    "feature": lambda z, noise: shrink_feature(z, noise, features.lowpass().terms[0].rows, 1.5),
}


@pytest.mark.parametrize("name", STEPS)
def test_noise_alone_is_removed(noisy, name):
    taps, noise = noisy(np.ones(4000), 0)
    assert STEPS[name](taps[None] - 1, noise).var() < 0.03 * taps.var()


@pytest.mark.parametrize("name", STEPS)
def test_a_path_far_above_its_noise_is_left_alone(rng, noisy, name):
    path = rng.standard_normal(2000)
    taps, noise = noisy(path, 60)
    assert db(STEPS[name](taps[None], noise)[0] - path, taps - path) < 0.5


@pytest.mark.parametrize("name", STEPS)
def test_rows_do_not_affect_each_other(rng, noisy, name):
    taps, noise = noisy(scenes.room(rng, 0.1))
    both = STEPS[name](np.array([taps, taps[::-1]]), noise)
    np.testing.assert_allclose(both[0], STEPS[name](taps[None], noise)[0], atol=1e-6)


def test_quiet_taps_are_cleared(rng, noisy):
    path = np.pad(scenes.hybrid(rng), (100, 828))
    taps, noise = noisy(path)
    assert db(taps - path, shrink_taps(taps[None], noise)[0] - path) > 7


def test_each_band_keeps_its_own_decay(noisy):
    k = np.arange(8000)
    mode = 0.01 * np.sin(0.1 * k) * np.logspace(0, -1, 8000)
    taps, noise = noisy(mode + (k == 10), 15)
    tail = shrink_bands(taps[None], noise, 256)[0, 4000:6000]
    assert db(mode[4000:6000], (taps - mode)[4000:6000]) < 0
    assert db(mode[4000:6000], tail - mode[4000:6000]) > 10


@pytest.mark.parametrize("spacing", [1, 3])
@pytest.mark.parametrize(("family", "sign"), [(features.lowpass, 1), (features.highpass, -1)])
def test_a_feature_flattens_its_own_steps(rng, noisy, family, sign, spacing):
    path = np.zeros(600)
    path[::spacing] = np.repeat([1, -0.5, 0.7, 0.3], 150 // spacing)
    path[::spacing] *= sign ** np.arange(600 // spacing)
    taps, noise = noisy(path)
    shrunk = shrink_feature(taps[None], noise, family(spacing).terms[0].rows, 6.0)[0]
    assert db(taps - path, shrunk - path) > 10
