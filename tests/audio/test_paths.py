import numpy as np
import pytest
import soundfile

from rtflms.audio.paths import BUILT_IN, built_in_path, moved, path_from_file


def response(taps, rate, hz, first_lag=0):
    lags = (first_lag + np.arange(len(taps))) / rate
    return np.exp(-2j * np.pi * np.outer(hz, lags)) @ taps


@pytest.mark.parametrize("rate", [1000, 8000, 44_100, 192_000])
@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_paths_suit_any_rate(name, rate):
    taps, actual_rate = built_in_path(name, rate)
    assert actual_rate == rate
    assert 0 < np.linalg.norm(taps) <= 1
    assert np.linalg.norm(moved(taps, rate)[: len(taps)] - taps) > 0.1 * np.linalg.norm(taps)


@pytest.mark.parametrize(
    ("name", "inside", "outside"), [("hybrid", 900, (50, 10_000)), ("subwoofer", 55, (8, 300))]
)
def test_band_limited_paths_pass_their_band(name, inside, outside):
    passed, *stopped = np.abs(response(*built_in_path(name, 48_000), [inside, *outside]))
    assert passed > 0.4
    assert max(stopped) < 0.1 * passed


def test_the_steps_hide_their_sparsity():
    taps, _ = built_in_path("steps", None)
    assert taps.all()
    assert np.count_nonzero(np.diff(taps, prepend=0, append=0)) == 8


@pytest.mark.parametrize(("own", "rate"), [(48_000, 16_000), (8000, 44_100), (44_100, 48_000)])
def test_a_resampled_file_keeps_its_gain_and_delay(tmp_path, own, rate):
    taps = np.r_[1, np.zeros(20), -0.5, 0.25]
    soundfile.write(tmp_path / "path.wav", taps, own, subtype="FLOAT")
    resampled, actual_rate, first_lag = path_from_file(tmp_path / "path.wav", rate)
    hz = [50, 1000, 3000]
    assert actual_rate == rate
    assert response(resampled, rate, hz, first_lag) == pytest.approx(
        response(taps, own, hz), abs=1e-3
    )


def test_a_file_without_a_rate_is_taken_tap_for_tap(tmp_path):
    np.save(tmp_path / "path.npy", [0.5, -2])
    taps, rate, first_lag = path_from_file(tmp_path / "path.npy", 22_050)
    assert (taps.tolist(), rate, first_lag) == ([0.5, -2], 22_050, 0)
