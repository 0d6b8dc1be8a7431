"""How long the estimate remembers, and how soon a turned equaliser shows."""

import numpy as np
import pytest
from scipy import signal

from benchmarks import scenes
from benchmarks.jobs import make_job
from benchmarks.scenes import RATE, echo, heard, misalignment_db, noise_under, room, white
from rtflms import Identifier, InputError, Response, identify


def peaking(hz, gain_db, rate):
    """A filter an octave and a half wide."""
    gain, turn = 10 ** (gain_db / 40), 2 * np.pi * hz / rate
    return [
        [1 + np.sin(turn) / 2 * g, -2 * np.cos(turn), 1 - np.sin(turn) / 2 * g]
        for g in (gain, 1 / gain)
    ]


def gain_db(result, path, hz):
    around = hz * np.linspace(0.95, 1.05, 50)
    true = Response(path, result.samplerate).at(around)
    return scenes.db(abs(result.response.at(around)), abs(true))


@pytest.mark.parametrize(("change_db", "even"), [(2, False), (-2, True)])
def test_two_decibels_at_ten_kilohertz_show_within_three_seconds(rng, change_db, even):
    rate, seconds = 48000, rng.uniform(5, 9)
    x, path, at = white(rng, seconds + 3, rate), room(rng, 0.1, rate), round(seconds * rate)
    y = echo(x, path, 300)
    y[at:] = signal.lfilter(*peaking(10_000, change_db, rate), y)[at:]
    stream = Identifier(rate, even=even)
    stream.process(x, y + noise_under(rng, y, 25))
    for result in (*stream.results(quick=True), stream.result()):
        assert gain_db(result, path, 10_000) == pytest.approx(change_db, abs=0.3)
        assert gain_db(result, path, 1000) == pytest.approx(0, abs=0.2)
    assert [event.kind for event in result.events] == ["path-change"]
    assert result.events[0].seconds == pytest.approx(seconds, abs=2)


@pytest.mark.parametrize("source", [white, scenes.speech, scenes.music])
def test_a_talker_and_a_distorting_loudspeaker_are_no_change(rng, source):
    x = source(rng, 10)
    d = heard(rng, x + 0.03 * x**2 / x.std(), room(rng, 0.1), 300, snr_db=25)
    d[5 * RATE : 8 * RATE] += 0.3 * scenes.speech(rng, 3)
    assert identify(x, d, RATE).events == ()


@pytest.mark.parametrize("seed", [1421, 2173, 2797])
def test_what_the_taps_hold_in_a_stop_band_is_no_change(seed):
    job = make_job(seed, quick=True)
    assert "subwoofer" in job.description
    assert identify(job.reference, job.microphone, job.rate).events == ()


@pytest.mark.parametrize(("memory", "expected_db"), [(1, 0.5), (1000, 0.1)])
def test_the_memory_sets_how_much_of_a_small_late_change_shows(rng, memory, expected_db):
    x, path = white(rng, 15), room(rng, 0.05)
    d = heard(rng, x, path, 300, snr_db=20)
    d[12 * RATE :] *= 10 ** (0.5 / 20)
    result = identify(x, d, RATE, memory=memory)
    assert gain_db(result, path, 3000) == pytest.approx(expected_db, abs=0.1)


def test_a_longer_memory_averages_more_noise_away(rng):
    x, path = white(rng, 20, 4000), room(rng, 0.05, 4000)
    d = heard(rng, x, path, 300, snr_db=20)
    errors = [misalignment_db(identify(x, d, 4000, memory=s), path, 300) for s in (1, 4, 1000)]
    assert np.diff(errors) == pytest.approx([-6, -6], abs=2.5)


def test_a_pause_does_not_empty_a_short_memory(rng):
    x, path = np.pad(white(rng, 4), (0, 20 * RATE)), room(rng, 0.05)
    d = echo(x, path, 300) + 1e-3 * white(rng, 24)
    assert misalignment_db(identify(x, d, RATE, memory=1), path, 300) < -55


@pytest.mark.parametrize("memory", [0, 0.5, -1, float("nan"), "long"])
def test_a_memory_that_cannot_be_is_named(memory):
    with pytest.raises(InputError, match="memory"):
        Identifier(RATE, memory=memory)
