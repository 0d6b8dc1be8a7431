import numpy as np
import pytest

from benchmarks import scenes
from benchmarks.scenes import heard, room, white
from rtflms.identification.alignment.clock_map import ClockMap
from rtflms.identification.alignment.slip import find_slip

RATE, LAG, SPAN = 8000, 600, slice(16000, 20000)


@pytest.fixture
def slip_in(audio_of):
    """The slip of a path that was at LAG, and the share of the microphone that it leaves."""

    def find(x, d, path):
        slip = find_slip(audio_of(x, d), ClockMap(), np.float32(path), LAG, SPAN.start, SPAN.stop)
        return slip.samples, slip.error / d[SPAN].var()

    return find


@pytest.mark.parametrize("jump", [0, 1, -256, 7000, -7000])
@pytest.mark.parametrize("source", [white, scenes.speech, scenes.music])
def test_a_whole_jump_is_found_exactly(rng, slip_in, source, jump):
    x, path = source(rng, 4, RATE), room(rng, 0.1, RATE)
    samples, left = slip_in(x, heard(rng, x, path, LAG + jump, snr_db=50), path)
    assert samples == jump
    assert left < 0.01


def test_a_resampler_s_jump_keeps_its_fraction(rng, slip_in):
    x, path, k = white(rng, 4, RATE), room(rng, 0.1, RATE), np.arange(-64, 65) - 0.4
    later = np.convolve(path, np.sinc(k) * np.cos(np.pi * k / 130) ** 2)
    assert slip_in(x, heard(rng, x, later, LAG), path)[0] == pytest.approx(64.4, abs=0.02)


def test_another_path_is_no_slip(rng, slip_in):
    x, old, new = white(rng, 4, RATE), room(rng, 0.1, RATE), room(rng, 0.1, RATE)
    assert slip_in(x, heard(rng, x, new, LAG + 100), old)[1] > 0.5


def test_silence_gives_a_finite_answer(audio_of):
    audio = audio_of(np.zeros(4 * RATE), np.zeros(4 * RATE))
    slip = find_slip(audio, ClockMap(), np.ones(8, np.float32), LAG, SPAN.start, SPAN.stop)
    assert np.isfinite(slip.samples)
    assert slip.error == 0
