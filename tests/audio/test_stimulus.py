import numpy as np
import pytest
import soundfile

from rtflms.audio import stimulus as module
from rtflms.audio.stimulus import looped, make_stimulus
from rtflms.errors import InputError
from rtflms.settings import Settings

RATE = 16_000


def table(name, **values):
    return make_stimulus(Settings(stimulus=str(name), **values), RATE).table


def tone(file, seconds, rate=RATE, amplitude=0.01):
    samples = amplitude * np.cos(2 * np.pi * 1000 * np.arange(round(seconds * rate)) / rate)
    soundfile.write(file, samples, rate, subtype="FLOAT")
    return file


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


def test_a_file_is_resampled_and_brought_to_the_level(tmp_path):
    samples = table(tone(tmp_path / "tone.wav", 5, 44_100))
    assert len(samples) == 5 * RATE
    assert np.abs(np.fft.rfft(samples)).argmax() == 5000
    assert np.sqrt(np.mean(samples**2)) == pytest.approx(1, abs=1e-3)
    assert samples[0] == samples[-1] == 0


def test_a_short_file_is_followed_by_silence_so_that_its_repeat_is_no_echo(tmp_path):
    samples = table(tone(tmp_path / "tone.wav", 0.5))
    assert len(samples) == 4 * RATE
    assert not samples[RATE // 2 :].any()


def test_unusable_stimuli_are_named(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="'pnik' is neither a file nor one of pink, white"):
        table("pnik")
    with pytest.raises(InputError, match=r"quiet\.wav is silent"):
        table(tone(tmp_path / "quiet.wav", 1, amplitude=0))
    monkeypatch.setattr(module, "MAX_FILE_FRAMES", 60 * RATE)
    with pytest.raises(InputError, match=r"lasts 2 minutes.*can last 1"):
        table(tone(tmp_path / "long.wav", 120))


def test_looping_wraps_both_ways():
    assert looped(np.arange(3, dtype=np.float32), -1, 8).tolist() == [2, 0, 1, 2, 0, 1, 2, 0]
