import numpy as np
import pytest

from rtflms.audio.stimulus import looped, make_stimulus
from rtflms.settings import Settings

RATE = 16_000


def table(name, **values):
    return make_stimulus(Settings(stimulus=str(name), **values), RATE).table[0]


@pytest.mark.parametrize(("name", "db_per_octave"), [("pink", 0), ("sweep", 0), ("white", 3.01)])
def test_level_and_spectrum(name, db_per_octave):
    samples = table(name)
    power, hz = np.abs(np.fft.rfft(samples)) ** 2, np.fft.rfftfreq(len(samples), 1 / RATE)
    octaves = [power[(hz >= low) & (hz < 2 * low)].sum() for low in 62.5 * 2 ** np.arange(7)]
    assert samples.dtype == np.float32
    assert np.sqrt(np.mean(samples**2)) == pytest.approx(1, abs=1e-3)
    assert np.diff(10 * np.log10(octaves)) == pytest.approx(db_per_octave, abs=0.4)


def test_the_sweep_rises_with_a_level_envelope():
    sweep = table("sweep")
    pitches = [np.count_nonzero(np.diff(part > 0)) for part in np.split(sweep, 8)[1:]]
    assert np.all(np.diff(pitches) > 0)
    assert np.abs(sweep).max() < 2.5


@pytest.mark.parametrize("name", ["pink", "white", "sweep"])
def test_no_stimulus_resembles_itself_within_any_delay_and_path(name):
    samples = table(name)
    similarity = np.fft.irfft(np.abs(np.fft.rfft(samples)) ** 2)
    assert np.abs(similarity[RATE // 10 : int(3.5 * RATE)]).max() < 0.1 * similarity[0]


def test_the_period_outgrows_a_long_filter():
    assert len(table("pink", taps=1 << 20)) >= 2 << 20


def test_the_seed_decides_the_noise():
    assert np.array_equal(table("pink", seed=1), table("pink", seed=1))
    assert not np.array_equal(table("pink", seed=1), table("pink", seed=2))


@pytest.mark.parametrize("name", ["pink", "white"])
def test_each_loudspeaker_has_noise_of_its_own_at_the_full_level(name):
    rows = make_stimulus(Settings(stimulus=name), RATE, 3).table
    assert np.array_equal(rows[0], table(name))
    assert np.std(rows, axis=1) == pytest.approx(1, abs=2e-3)
    spectra = np.fft.rfft(rows)
    at_any_lag = np.fft.irfft(spectra * np.roll(spectra, 1, axis=0).conj()) / rows.shape[1]
    assert abs(at_any_lag).max() < 0.1


def test_sweeps_take_turns_with_no_click():
    turns = make_stimulus(Settings(stimulus="sweep"), RATE, 3).table.reshape(3, 3, -1)
    assert np.array_equal(turns.any(axis=2), np.eye(3))
    assert np.array_equal(turns[2, 2, 100:-100], table("sweep")[100:-100])
    assert not turns[:, :, [0, -1]].any()


def test_looping_wraps_both_ways():
    assert looped(np.arange(3, dtype=np.float32), -1, 8).tolist() == [2, 0, 1, 2, 0, 1, 2, 0]
