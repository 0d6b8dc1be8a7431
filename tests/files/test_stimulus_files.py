import numpy as np
import pytest
import soundfile

from rtflms.errors import InputError
from rtflms.files import stimuli
from rtflms.settings import Settings

RATE = 16_000


def table(name):
    return stimuli.load_stimulus(Settings(stimulus=str(name)), RATE).table


def tone(file, seconds, rate=RATE, amplitude=0.01):
    samples = amplitude * np.cos(2 * np.pi * 1000 * np.arange(round(seconds * rate)) / rate)
    soundfile.write(file, samples, rate, subtype="FLOAT")
    return file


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
    monkeypatch.setattr(stimuli, "MAX_FILE_FRAMES", 60 * RATE)
    with pytest.raises(InputError, match=r"lasts 2 minutes.*can last 1"):
        table(tone(tmp_path / "long.wav", 120))
