import numpy as np
import pytest

from rtflms.audio.stimulus import looped, make_stimulus
from rtflms.settings import Settings

RATE = 16_000


def table(name, **values):
    return make_stimulus(Settings(stimulus=str(name), **values), RATE).table


@pytest.mark.parametrize(("name", "db_per_octave"), [("pink", 0), ("sweep", 0), ("white", 3.01)])
def test_level_and_spectrum(name, db_per_octave):
    samples = table(name)
    power, hz = np.abs(np.fft.rfft(samples)) ** 2, np.fft.rfftfreq(len(samples), 1 / RATE)
    octaves = [power[(hz >= low) & (hz < 2 * low)].sum() for low in 62.5 * 2 ** np.arange(7)]
    assert samples.dtype == np.float32
    assert np.sqrt(np.mean(samples**2)) == pytest.approx(1, abs=1e-3)
    assert np.diff(10 * np.log10(octaves)) == pytest.approx(db_per_octave, abs=0.4)


def test_the_sweep_rises_after_its_mark_with_a_level_envelope():
    sweep = table("sweep")
    for one in np.split(sweep, [RATE // 2]):
        pitches = [np.count_nonzero(np.diff(part > 0)) for part in np.split(one, 8)[1:-1]]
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


def test_looping_wraps_both_ways():
    assert looped(np.arange(3, dtype=np.float32), -1, 8).tolist() == [2, 0, 1, 2, 0, 1, 2, 0]
