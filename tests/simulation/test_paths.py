import numpy as np
import pytest

from rtflms.simulation.paths import BUILT_IN, built_in_path, moved


@pytest.mark.parametrize("rate", [1000, 8000, 44_100, 192_000])
@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_paths_suit_any_rate(name, rate):
    path = built_in_path(name, rate)
    taps = path.taps
    assert path.samplerate == rate
    assert 0 < np.linalg.norm(taps) <= 1
    assert np.linalg.norm(moved(path).taps[: len(taps)] - taps) > 0.1 * np.linalg.norm(taps)


@pytest.mark.parametrize(
    ("name", "inside", "outside"), [("hybrid", 900, (50, 10_000)), ("subwoofer", 55, (8, 300))]
)
def test_band_limited_paths_pass_their_band(name, inside, outside):
    passed, *stopped = np.abs(built_in_path(name, 48_000).at([inside, *outside]))
    assert passed > 0.4
    assert max(stopped) < 0.1 * passed


def test_the_steps_hide_their_sparsity():
    taps = built_in_path("steps", None).taps
    assert taps.all()
    assert np.count_nonzero(np.diff(taps, prepend=0, append=0)) == 8
