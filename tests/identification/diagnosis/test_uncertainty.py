import numpy as np
import pytest
from scipy import signal

from benchmarks import scenes
from benchmarks.jobs import Job
from benchmarks.verdict import judge
from rtflms import identify
from rtflms.identification.diagnosis import uncertainty

RATE = 8000
HZ = uncertainty.frequencies(RATE)
FLAT = np.ones(len(HZ))


def within(low, high):
    return (low <= HZ) & (high > HZ)


@pytest.mark.parametrize("rate", [1000, 44100, 384000])
def test_the_grid_spans_the_band_and_resolves_hum(rate):
    hz = uncertainty.frequencies(rate)
    assert (hz[0], hz[-1]) == (0, rate / 2)
    assert np.diff(hz).min() > 0
    assert np.diff(hz[hz < 65]).max() <= 1


def test_the_squared_gain_is_the_filter_s():
    taps = signal.lfilter([1], [1, -0.9], signal.unit_impulse(400))
    expected = abs(signal.freqz(taps, worN=HZ, fs=RATE)[1]) ** 2
    np.testing.assert_allclose(uncertainty.squared_gain(taps, RATE), expected, rtol=0.03)


def test_a_narrow_notch_is_as_well_known_as_its_neighbours():
    gain = np.where(within(1000, 1030), 1e-6, 1.0)
    assert uncertainty.measured(gain, 0.01 * FLAT).all()


@pytest.mark.parametrize(("error", "known"), [(1e-6, True), (1e-2, False)])
def test_a_stop_band_is_known_once_its_error_is_negligible(error, known):
    measured = uncertainty.measured(np.where(HZ < 200, 1, 1e-9), error * FLAT)
    assert set(measured[HZ > 400]) == {known}


def test_confidence_counts_octaves():
    half = np.where(np.sqrt(40 * 0.45 * RATE) > HZ, 1e-6, 1e3)
    shares = [uncertainty.confidence(FLAT, e, RATE) for e in (1e-6 * FLAT, half, 1e3 * FLAT)]
    assert shares == pytest.approx([1, 0.5, 0], abs=0.02)


def test_only_wide_gaps_in_the_audio_band_are_named():
    unknown = within(0, 30) | within(200, 400) | within(1000, 1100) | within(3500, 4001)
    assert uncertainty.gaps_hz(~unknown, RATE) == [pytest.approx((200, 400), rel=0.02)]


@pytest.mark.parametrize("pole", [0, 0.95], ids=["hiss", "rumble"])
@pytest.mark.parametrize("snr_db", [10, 40])
@pytest.mark.parametrize("source", [scenes.white, scenes.speech])
def test_the_stated_error_is_the_true_one(rng, source, snr_db, pole):
    x, path = np.pad(source(rng, 5, RATE), (0, 3000)), scenes.room(rng, 0.3, RATE)
    y, noise = scenes.echo(x, path, 300), signal.lfilter([1], [1, -pole], rng.normal(size=len(x)))
    d = y + noise * y.std() / noise.std() / 10 ** (snr_db / 20)
    octaves = judge(Job("", RATE, x, d, d, path, 300, 0.0), identify(x, d, RATE)).octaves
    assert abs(np.median([octave.ours_db - octave.stated_db for octave in octaves])) < 6


def test_where_nothing_was_played_the_error_is_as_large_as_the_path(rng):
    lowpass = signal.firwin(255, 1000, window=("kaiser", 12), fs=RATE)
    x = np.convolve(scenes.white(rng, 3, RATE), lowpass)
    bands = identify(x, scenes.heard(rng, x, np.array([0.5]), 300), RATE).bands
    assert bands.uncertainty[within(100, 800)].max() < 0.015
    assert bands.uncertainty[HZ > 1500].min() > 0.25


def test_a_band_that_a_clean_reference_never_had_is_not_measured(rng):
    x = signal.resample_poly(scenes.speech(rng, 5, RATE // 2), 2, 1, window=("kaiser", 14))
    x = signal.sosfilt(signal.cheby2(16, 130, 2000, fs=RATE, output="sos"), x)
    bands = identify(x, scenes.heard(rng, x, scenes.room(rng, 0.1, RATE), 200, 75), RATE).bands
    assert bands.measured[within(200, 1000)].all()
    assert not bands.measured[within(2500, 4000)].any()
