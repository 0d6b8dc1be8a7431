import numpy as np
import pytest
from msgspec.structs import replace

from rtflms.filters import create
from rtflms.settings import FilterSettings, idle_settings

OTHER_VALUES = {
    "feature": "highpass",
    "penalty": "reweighted",
    "step": 0.2,
    "mu": 0.02,
    "alpha": 0.1,
    "lam": 0.01,
    "beta": 5.0,
    "order": 2,
    "forgetting": 0.95,
}


def taps_after_noise(settings):
    x, noise = np.random.default_rng(0).normal(size=(2, 400))
    dtype = "float64" if settings.algorithm in ("ap", "rls") else "float32"  # compiled already
    adaptive = create(settings.algorithm, settings, 8, 8000, dtype)
    adaptive.process(x, np.convolve(x, np.full(4, 0.4))[:400] + 0.1 * noise)
    return adaptive.weights


EXACT = [{"mu": 0.01}, {"mu": 0.01, "penalty": "l0"}, {"mu": 0.01, "lam": 0.0}]
CASES = [
    (name, values) for name in ("lms", "nlms", "plms", "flms", "l0-flms") for values in [{}, *EXACT]
]
CASES += [("flms", {"feature": "none"}), ("ap", {}), ("rls", {"forgetting": 0.99})]


@pytest.mark.parametrize(("algorithm", "values"), CASES, ids=str)
def test_a_setting_is_idle_just_when_it_leaves_the_taps_alone(algorithm, values):
    settings = FilterSettings(algorithm=algorithm, **values)
    taps = taps_after_noise(settings)
    without_effect = {
        key
        for key, value in OTHER_VALUES.items()
        if np.array_equal(taps, taps_after_noise(replace(settings, **{key: value})))
    }
    assert idle_settings(settings).keys() == without_effect


def test_auto_reads_none_of_them_but_a_compared_filter_may():
    assert idle_settings(FilterSettings()).keys() == OTHER_VALUES.keys()
    assert idle_settings(FilterSettings(compare=("l0-flms",), mu=0.01)).keys() == {
        "step",
        "order",
        "forgetting",
    }
