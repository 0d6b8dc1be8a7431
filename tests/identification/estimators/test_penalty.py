"""A feature is chosen only where it helps."""

import numpy as np
import pytest
from scipy import signal

from benchmarks import scenes
from benchmarks.scenes import db
from rtflms.identification.estimators import penalty
from rtflms.identification.estimators.learned_shrinkage import shrink_learned
from rtflms.identification.estimators.penalty import penalise


@pytest.mark.parametrize(
    ("spacing", "sign", "suitable"),
    [
        (1, 1, {"lowpass"}),
        # Signs that alternate at one spacing agree at twice that.
        (1, -1, {"highpass", "lowpass:spacing=2"}),
        (2, -1, {"highpass:spacing=2", "lowpass:spacing=4"}),
    ],
)
def test_steps_get_their_feature(rng, noisy, spacing, sign, suitable):
    path = np.pad(scenes.steps(rng, spacing, sign), 56)
    taps, noise = noisy(path, 40)
    chosen = penalise(taps, noise, 512, thorough=True)
    assert chosen.feature in suitable
    assert db(taps - path, chosen.taps - path) > 10


@pytest.mark.parametrize("snr_db", [20, 40, 60])
@pytest.mark.parametrize("times", [1, 6, 12], ids=["8 kHz", "48 kHz", "96 kHz"])
def test_a_hybrid_loses_nothing_to_a_feature_at_any_rate(rng, noisy, monkeypatch, times, snr_db):
    """At a high rate it is smooth, so that differences look sparse, but it has no steps."""
    path = signal.resample_poly(np.pad(scenes.hybrid(rng), (16, 48)), times, 1)
    taps, noise = noisy(path, snr_db)
    chosen = penalise(taps, noise, 256 * times, thorough=True)
    monkeypatch.setattr(penalty, "_promising", lambda *_: [])
    plain = penalise(taps, noise, 256 * times, thorough=True)
    assert db(chosen.taps - path, plain.taps - path) < 0.3
    assert db(chosen.taps - path, taps - path) < 0


@pytest.mark.parametrize("thorough", [False, True])
def test_a_room_gains_and_gets_no_feature(rng, noisy, thorough):
    path = np.pad(scenes.room(rng, 0.3), (200, 1000))
    taps, noise = noisy(path, 25)
    chosen = penalise(taps, noise, 512, thorough)
    assert chosen.feature is None
    assert db(taps - path, chosen.taps - path) > 2


def test_the_stated_risk_is_the_true_one(rng, noisy):
    path = np.pad(scenes.room(rng, 0.3), (200, 3000))
    errors_db = []
    for taps, noise in (noisy(path, 25) for _ in range(9)):
        chosen = penalise(taps, noise, 512, thorough=True)
        errors_db.append(10 * np.log10(chosen.risk) - db(chosen.taps - path, taps - path))
    assert abs(np.mean(errors_db)) < 1


def test_rumble_does_not_cost_the_clean_bands_their_detail(rng, noisy):
    path = np.pad(scenes.room(rng, 0.1), 200)
    taps, noise = noisy(path, 10, colour=np.repeat([1e6, 1], [20, 980]))
    chosen = penalise(taps, noise, 512, thorough=True)
    highs = [np.fft.rfft((w - path) * np.hanning(2000))[200:] for w in (chosen.taps, taps)]
    assert db(*np.abs(highs)) < 1


def test_the_learned_feature_cleans_a_ringing_path(rng, noisy):
    ringing = signal.sosfilt(signal.butter(3, [0.3, 0.34], "band", output="sos"), np.eye(600)[100])
    taps, noise = noisy(ringing, 30)
    assert db(taps - ringing, shrink_learned(taps[None], noise)[0] - ringing) > 4


def test_a_feature_is_credited_only_in_the_bands_where_it_gains(rng, noisy):
    taps, noise = noisy(np.pad(scenes.steps(rng), 200), 30)
    over_bands = penalise(taps, noise, 512, thorough=True).over_bands
    assert over_bands[:10].mean() > 2 * np.median(over_bands)
