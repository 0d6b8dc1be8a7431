"""What a sweep needs beyond noise: each frequency comes once, at its own time."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import signal

from benchmarks import scenes
from benchmarks.scenes import db, echo, heard, noise_under, room
from rtflms import Response, identify, identify_paths
from rtflms.audio.stimulus import looped, make_stimulus
from rtflms.identification.alignment.drift import Correction
from rtflms.identification.alignment.sweep_slip import find_sweep_slip
from rtflms.identification.solving.solution import Solution
from rtflms.settings import Settings

RATE, LAG = 8000, 700
HZ = np.geomspace(50, 3000, 600)


def one_pass(seconds, rate=RATE, top=0.45):
    t = np.arange(seconds * rate) / rate
    x = signal.chirp(t, 20, seconds, top * rate, "log", phi=-90)
    return np.pad(0.1 * x * signal.windows.tukey(len(t), 0.02 / seconds), (0, rate // 2))


def our_sweep(seconds, marked=True, loudspeakers=1):
    stimulus, count = make_stimulus(Settings(stimulus="sweep"), RATE, loudspeakers), seconds * RATE
    rows = stimulus.played(0, count) if marked else looped(stimulus.table, 0, count)
    return np.squeeze(0.1 * rows * np.minimum(np.arange(count) / RATE, 1))


def distorted(x):
    return x + 0.4 * signal.resample_poly(signal.resample_poly(x, 4, 1) ** 2, 1, 4)


def errors(result, path, lag, hz=HZ):
    """The true response, the error in it, and the stated error."""
    truth = Response(path, result.samplerate, lag).at(hz)
    stated = np.interp(hz, result.bands.frequencies_hz, result.bands.uncertainty)
    return abs(truth), abs(result.response.at(hz) - truth), stated


def codes(result):
    return {finding.code for finding in result.findings}


def losing(rng, x, path, at, samples):
    """A microphone that drops this many samples at one moment."""
    y = np.r_[echo(x, path, LAG)[:at], echo(x, path, LAG - samples)[at:]]
    return y + noise_under(rng, y, 45)


@pytest.mark.parametrize("seconds", [4, 5])
def test_our_sweep_shows_drift_in_one_pass_of_a_distorting_loudspeaker(rng, seconds):
    x, path = np.pad(our_sweep(seconds), (0, RATE // 2)), room(rng, 0.2, RATE)
    ppm = rng.uniform(20, 300) * rng.choice([-1, 1])
    y = scenes.drifting(echo(distorted(x), path, LAG), ppm)
    result = identify(x, y + noise_under(rng, y, 45), RATE)
    assert result.drift_ppm == pytest.approx(ppm, abs=1)
    assert codes(result) == {"drift", "distortion"}
    truth, found = (abs(h.at(HZ)) for h in (Response(path, RATE, 0), result.response))
    assert db(truth, truth - found) > 40


def test_loudspeakers_in_turn_show_drift_in_one_round(rng):
    x = np.pad(our_sweep(8, loudspeakers=2), ((0, 0), (0, RATE // 2)))
    y = scenes.drifting(sum(echo(row, room(rng, 0.1, RATE), LAG) for row in x), 70)
    for _, result in identify_paths(x.T, y + noise_under(rng, y, 45), RATE).items():
        assert result.drift_ppm == pytest.approx(70, abs=1)


def test_the_timing_mark_lets_in_no_talk_and_leaves_the_harmonics(rng):
    path, sound = room(rng, 0.5, RATE), 1e-4 * rng.standard_normal(9 * RATE // 2)
    sound[: RATE // 2] += 0.01 * np.diff(rng.standard_normal(RATE // 2 + 2), 2)
    marked, plain = (
        identify(x, echo(distorted(x), path, LAG) + sound, RATE)
        for x in (np.pad(our_sweep(4, marked), (0, RATE // 2)) for marked in (True, False))
    )
    assert (marked.drift_ppm, marked.drift_measured, plain.drift_measured) == (0, True, False)
    assert db(errors(marked, path, LAG)[1], errors(plain, path, LAG)[1]) < 3
    ours, theirs = (one.harmonics.level_db[2] for one in (marked, plain))
    assert np.nanmedian(abs(ours - theirs)) < 0.1


def test_a_sweep_with_no_mark_shows_drift_in_its_second_pass(rng):
    x, path = our_sweep(7, marked=False), room(rng, 0.1, RATE)
    ppm = rng.uniform(20, 120) * rng.choice([-1, 1])
    y = scenes.drifting(echo(x, path, LAG), ppm)
    assert identify(x, y + noise_under(rng, y, 45), RATE).drift_ppm == pytest.approx(ppm, abs=1)


@pytest.mark.parametrize("passes", [0, 1])
def test_our_sweep_is_mended_after_a_lost_block(rng, passes):
    x, path = our_sweep(10), room(rng, 0.1, RATE)
    at, samples = (
        round((4 * passes + rng.uniform(2.4, 3.3)) * RATE),
        int(rng.choice([64, 240, -128])),
    )
    result = identify(x, losing(rng, x, path, at, samples), RATE)
    (jump,) = result.events
    assert (jump.kind, jump.size) == ("delay-jump", -samples)
    assert jump.seconds == pytest.approx(at / RATE, abs=0.1)
    assert db(*errors(result, path, LAG - samples)[:2]) > 45


def test_a_block_lost_in_one_pass_of_our_sweep_is_sized_and_spoils_only_its_band(rng):
    x, path = np.pad(our_sweep(4), (0, RATE // 2)), room(rng, 0.1, RATE)
    result = identify(x, losing(rng, x, path, round(rng.uniform(2.6, 3) * RATE), 64), RATE)
    assert [(event.kind, event.size) for event in result.events] == [("delay-jump", -64)]
    truth, error, stated = errors(result, path, LAG - 64, HZ[(HZ < 200) | (HZ > 1500)])
    assert db(truth, error) > 30
    assert db(truth, stated) > 30
    assert db(*errors(result, path, LAG - 64)[1:]) < 3


def test_a_block_lost_in_a_single_sweep_is_named_and_its_band_marked(rng):
    x, path = one_pass(4), room(rng, 0.1, RATE, direct=2)
    at = round(rng.uniform(2.2, 3) * RATE)
    result = identify(x, losing(rng, x, path, at, 160), RATE)
    (jump,) = result.events
    assert (jump.kind, jump.seconds) == ("delay-jump", pytest.approx(at / RATE, abs=0.01))
    assert jump.size == pytest.approx(-160, abs=40)
    assert {"dropout", "weak-excitation"} <= codes(result)
    assert db(*errors(result, path, LAG - 160, HZ[HZ > 1500])[:2]) > 30
    assert db(*errors(result, path, LAG - 160)[1:]) < 6


@pytest.mark.parametrize(("cycles", "found"), [(0.1, True), (0.44, False)])
def test_a_break_is_a_slip_only_with_band_enough_to_time_it(rng, cycles, found):
    t, hz = np.arange(-2000, 2000), np.linspace(0, 0.5, 2049)
    x = np.cos(2 * np.pi * cycles * t)
    e = np.exp(-(t**2) / 20) * np.cos(2 * np.pi * min(1.15 * cycles, 0.5) * t)
    e += 1e-5 * rng.standard_normal(len(t))
    late = 1000 + round(3 / cycles) * (hz > cycles)
    taps = np.fft.irfft(np.exp(-2j * np.pi * hz * late) * (hz < 0.45))
    assert bool(find_sweep_slip(*np.float32([x, e]), np.float32(taps), 256, True)) == found


def test_drift_that_shows_only_at_the_end_is_no_moving_path(rng, monkeypatch):
    x, correction = our_sweep(11, marked=False), Solution.correction

    def late(solved):
        ended = solved.model.start + len(solved.d) > len(x) - RATE // 10
        return correction(solved) if ended else Correction(solved.model.clock)

    monkeypatch.setattr(Solution, "correction", late)
    y = scenes.drifting(echo(x, signal.firwin(200, 100, fs=RATE), LAG), 95)
    result = identify(x, y + noise_under(rng, y, 45), RATE)
    assert "drift" in codes(result)
    assert "unsteady-path" not in codes(result)


@pytest.mark.parametrize("seconds", [4, 9])
def test_a_distorting_loudspeaker_leaves_our_sweep_clean(rng, seconds):
    x, path = np.pad(our_sweep(seconds), (0, RATE // 2)), room(rng, 0.3, RATE)
    result = identify(x, heard(rng, distorted(x), path, LAG, 55), RATE)
    assert codes(result) == {"distortion"}
    assert db(*errors(result, path, LAG)[:2]) > 50


def test_clicks_in_a_hall_are_no_lost_block(rng):
    x, path = one_pass(4), room(rng, 0.4, RATE, direct=0)
    d = heard(rng, x, path, LAG, 50)
    d[rng.integers(0, len(d), 12)] += 0.2
    assert not identify(x, d, RATE).events


def test_talk_during_a_sweep_is_named_and_counted_in_the_uncertainty(rng):
    x, path = one_pass(4), room(rng, 0.1, RATE)
    d, at = heard(rng, x, path, LAG, 50), round(rng.uniform(1.6, 2.4) * RATE)
    talk = signal.lfilter([1], [1, -0.8], rng.standard_normal(RATE // 2))
    d[at : at + len(talk)] += talk * d.std() / talk.std()
    result = identify(x, d, RATE)
    assert "interference" in codes(result)
    assert abs(db(*errors(result, path, LAG)[1:])) < 8


def test_a_sweep_that_outlasts_the_usual_history_keeps_its_bass_and_begins_at_lag_0(rng):
    rate, hz = 2000, np.geomspace(30, 800, 300)
    x, path = one_pass(100, rate), room(rng, 0.2, rate)
    result = identify(x, heard(rng, x, path, 40, 40), rate)
    assert db(*errors(result, path, 40, hz)[:2]) > 50
    assert result.offset >= 0


def test_taps_before_lag_0_stay_if_they_are_real(rng):
    x, path = one_pass(2), np.r_[0.01, np.zeros(99), 0.5]
    result = identify(x, heard(rng, x, path, -60, 50), RATE)
    assert db(*errors(result, path, -60)[:2]) > 45


def test_a_decay_that_outlasts_the_recording_is_in_the_uncertainty(rng):
    x, path = np.pad(scenes.white(rng, 0.02, RATE), (RATE, RATE)), room(rng, 4, RATE)
    result = identify(x, heard(rng, x, path, LAG, 50), RATE)
    assert abs(db(*errors(result, path, LAG)[1:])) < 4
    assert "interference" not in codes(result)


def understated_db(result, path, low_hz, high_hz, bands):
    """The most by which the error in any of these bands is above the stated one."""
    edges = pairwise(np.geomspace(low_hz, high_hz, bands + 1))
    return max(db(*errors(result, path, LAG, np.linspace(*band, 300))[1:]) for band in edges)


@pytest.mark.parametrize("seconds", [4, 4.15])
def test_a_run_that_stops_with_our_sweep_says_what_it_has_not_heard(rng, seconds):
    x, path = our_sweep(5)[: round(seconds * RATE)], room(rng, 0.3, RATE)
    result = identify(x, heard(rng, x, path, LAG, 50), RATE)
    assert understated_db(result, path, 1600, 3900, 6) < 6
    assert db(*errors(result, path, LAG, HZ[HZ < 1500])[::2]) > 40


def test_a_cable_keeps_the_top_of_a_sweep_whose_echo_has_only_just_come(rng):
    path = np.array([0.5])
    for before in range(0, 128, 32):
        x = np.pad(one_pass(1)[: RATE + LAG + 16], (before, 0))
        result = identify(x, heard(rng, x, path, LAG, 50), RATE)
        assert db(*errors(result, path, LAG, np.linspace(3000, 3400, 99))[:2]) > 30


def test_quiet_talk_behind_a_sweep_is_in_the_uncertainty(rng):
    x, path = one_pass(4), room(rng, 0.3, RATE)
    d, talk = heard(rng, x, path, LAG, 55), scenes.speech(rng, 1.5, RATE)
    talk = signal.sosfilt(signal.butter(4, 500, fs=RATE, output="sos"), talk)
    d[5 * RATE // 2 :][: len(talk)] += 0.1 * talk * d.std() / talk.std()
    assert understated_db(identify(x, d, RATE), path, 100, 3200, 5) < 10


@pytest.mark.parametrize("share", [0.1, 1])
def test_the_harmonics_of_a_falling_sweep_are_in_the_uncertainty(rng, share):
    x, path = np.roll(one_pass(4)[::-1], -RATE // 2), room(rng, 0.2, RATE)
    x = np.pad(x, (0, RATE // 2))
    result = identify(x, heard(rng, x + share * (distorted(x) - x), path, LAG, 60), RATE)
    assert abs(understated_db(result, path, 100, 3200, 5)) < 6


def test_a_late_echo_of_a_falling_sweep_is_no_error(rng):
    x, path = np.pad(one_pass(4)[::-1], (0, RATE)), np.r_[0.5, np.zeros(5000), 0.1]
    result = identify(x, heard(rng, x, path, LAG, 60), RATE)
    assert db(*errors(result, path, LAG)[::2]) > 50


def test_a_falling_sweep_finds_echoes_that_lie_where_its_harmonics_would(rng):
    x, path = np.pad(one_pass(4)[::-1], (0, RATE)), np.zeros(9001)
    path[::3000] = 0.5 * 0.4 ** np.arange(4)
    result = identify(x, heard(rng, x, path, LAG, 60), RATE)
    assert db(*errors(result, path, LAG)[:2]) > 50


def test_harmonics_that_ring_on_are_no_interference(rng):
    x, path = one_pass(2), room(rng, 0.6, RATE)
    result = identify(x, heard(rng, x + 4 * (distorted(x) - x), path, LAG, 55), RATE)
    assert codes(result) - {"weak-excitation"} == {"distortion"}


def test_the_noise_where_a_sweep_begins_is_no_tail(rng):
    x = np.pad(scenes.sweep(6, 8000), (0, 16000))
    result = identify(x, heard(rng, x, room(rng, 0.6, 8000), 500, snr_db=30), 8000)
    assert result.tail_ms == pytest.approx(600, abs=64)
