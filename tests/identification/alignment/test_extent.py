import numpy as np
import pytest

from benchmarks.scenes import heard, room, white
from rtflms.identification.alignment import extent
from rtflms.identification.estimators.tap_noise import TapNoise

RATE, FRAME = 8000, 256


def support(rng, path, deviation):
    """Of this path, 2,000 taps into 16,000 with white noise."""
    taps = np.pad(path, (2000, 14000 - len(path))) + deviation * rng.standard_normal(16000)
    taps, flat = taps.astype(np.float32), np.ones(16001, np.float32)
    noise = TapNoise(deviation**2 * flat, flat / deviation**2, 0 * flat, 1.0)
    return extent.support(taps, noise, extent.over_noise(taps, noise, FRAME), FRAME)


@pytest.mark.parametrize("depth_db", [20, 40])
def test_a_decay_is_kept_down_to_the_noise(rng, depth_db):
    path = rng.standard_normal(9000) * np.logspace(0, -3, 9000)
    found = [support(rng, path, 10 ** (-depth_db / 20)) for _ in range(9)]
    early = np.array([2000 - one.start for one in found])
    reached_db = np.array([(one.stop - 2000) * 60 / 9000 for one in found])
    assert early.min() >= 0
    assert reached_db.min() > depth_db - 3
    assert np.median(early) <= 2 * FRAME
    assert np.median(reached_db) < depth_db + 8


def test_a_mode_is_kept_though_it_lies_under_the_noise_of_a_tap(rng):
    path = np.r_[5, np.sin(2 * np.pi * 94 / RATE * np.arange(8000))]
    assert support(rng, 0.01 * path, 0.01).stop == pytest.approx(10000, abs=2 * FRAME)


def test_a_short_path_is_placed_more_finely_than_a_frame(rng):
    """Now and then the noise beside it lengthens its run, so the median is judged."""
    found = [support(rng, np.array([1.0, -0.5, 0.2]), 1e-4) for _ in range(15)]
    assert all(2000 in one and 2002 in one for one in found)
    assert np.median([len(one) for one in found]) <= FRAME / 4


def test_a_run_bridges_a_dip_and_a_lone_cell_makes_none():
    scores = np.full((60, 2), -1.0)
    scores[10:30, 0], scores[18:20, 0], scores[40, 1] = 3, -1, 4
    held = extent.runs(scores)
    assert np.flatnonzero(held[:, 0]).tolist() == list(range(10, 30))
    assert not held[:, 1].any()


def test_a_window_widens_along_a_decay_and_not_into_noise(rng, map_of):
    x, core = white(rng, 8, RATE), range(744, 1256)
    lags = map_of(x, heard(rng, x, room(rng, 0.5, RATE), 1000))
    wider = extent.widened(lags, core, lags.valid)
    assert core.start - 2 * FRAME <= wider.start <= core.start
    assert 1000 + 0.1 * RATE < wider.stop < 1000 + 0.5 * RATE
    lags = map_of(x, white(rng, 8, RATE))
    assert extent.widened(lags, core, lags.valid) == core


def test_silence_before_the_reference_supports_no_taps(rng):
    x = np.r_[np.zeros(9000), white(rng, 1, RATE)]
    assert extent.supported_taps(x[None], None) == pytest.approx(
        RATE / extent.SAMPLES_PER_TAP, abs=5
    )


@pytest.mark.parametrize("longest", [50, 200, 450, 5000])
def test_a_limit_never_takes_what_is_held(longest):
    wanted, held = range(-200, 1000), range(100)
    window = extent.limited(wanted, held, longest)
    assert extent.hull(window, held) == window
    assert extent.hull(window, wanted) == wanted
    assert len(window) == min(max(longest, len(held)), len(wanted))


def test_a_short_filter_sits_on_the_most_energy_and_a_long_one_holds_the_path():
    taps = np.zeros(1000)
    taps[100], taps[500:510] = 1, 0.5
    assert 490 <= extent.best_place(taps[None], range(100, 510), 20) <= 500
    assert 510 - 600 <= extent.best_place(taps[None], range(100, 510), 600) < 100
