import numpy as np
import pytest
import soundfile

from rtflms.errors import InputError
from rtflms.files import stimuli
from rtflms.settings import Settings

RATE = 16_000


def table(name):
    settings = Settings(stimulus=str(name))
    signals = stimuli.choose_signals(settings, None, pytest.fail)
    return stimuli.load_stimulus(settings, RATE, signals).table[0]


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
    monkeypatch.setattr(stimuli, "MAX_FILE_SAMPLES", 60 * RATE)
    with pytest.raises(InputError, match=r"lasts 2 minutes.*can last 1"):
        table(tone(tmp_path / "long.wav", 120))


def programme(file, mix):
    """A file whose channels are these mixes of three noises."""
    noise = np.random.default_rng(0).standard_normal((5 * RATE, 3))
    soundfile.write(file, 0.05 * noise @ np.transpose(mix), RATE)
    return Settings(stimulus=str(file))


A, B, C, QUIET = (1, 0, 0), (0, 0.1, 0), (0, 0, 1), (0, 0, 0)


@pytest.mark.parametrize(
    ("mix", "outputs", "signals", "note"),
    [
        ((A, B), None, (1, 2), ""),
        ((A, A), None, (1,), ""),
        ((QUIET, B), 1, (2,), ""),
        ((A, A, QUIET, C), None, (1, 1, 0, 4), ""),
        ((A, A, QUIET, C), 2, (1, 4), ""),
        ((A, B), 1, (1,), "only 1 will play"),
        ((A,), 2, (1, 1), "every loudspeaker plays the same"),
    ],
)
def test_what_each_output_plays_of_a_file(tmp_path, mix, outputs, signals, note):
    notes = []
    settings = programme(tmp_path / "a.wav", mix)
    assert stimuli.choose_signals(settings, outputs, notes.append) == signals
    assert [note in text for text in notes] == [True] * bool(note)
    levels = stimuli.load_stimulus(settings, RATE, signals).table.std(axis=1)
    assert levels == pytest.approx(np.sign(signals), abs=1e-3)


def test_a_file_with_too_few_signals_is_refused(tmp_path):
    with pytest.raises(InputError, match="2 different signals, too few for 3 loudspeakers"):
        stimuli.choose_signals(programme(tmp_path / "a.wav", (A, B)), 3, pytest.fail)


def test_a_saved_signal_plays_on_the_named_channels_at_the_level(command):
    options = "--stimulus", "sweep", "--samplerate", 8000, "--level", -20
    outcome = command("stimulus", "a.wav", "--output-channel", "4,1,2", *options)
    assert "24 s of sweep on channels 4,1,2" in outcome.err
    turns = soundfile.read("a.wav")[0].reshape(6, -1, 4).std(axis=1)
    assert turns[1:4] == pytest.approx(0.1 * np.eye(4)[[0, 1, 3]], abs=1e-3)
    short = command("stimulus", "b.wav", "--output-channel", "1-3", "--seconds", 9, *options)
    assert "3 sweeps in turn take 12 s" in short.err
