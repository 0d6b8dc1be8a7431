"""Things that happen during a measurement, each with its right answer."""

import numpy as np
import pytest
from scipy import signal

from benchmarks import scenes
from benchmarks.scenes import RATE, echo, heard, misalignment_db, room, white
from rtflms import identify


def told(result):
    return {finding.code: finding.message for finding in result.findings}


@pytest.mark.parametrize("ending", ["amplifier off", "muted", "a talker goes on"])
def test_an_echo_that_stops_keeps_its_path_and_says_when(rng, ending):
    x, path, stop_s = white(rng, 8), room(rng, 0.1), rng.uniform(6, 6.7)
    y, before = echo(x, path, 300), np.arange(len(x)) < stop_s * RATE
    d = y * before + scenes.noise_under(rng, y, 40) * (before | (ending != "muted"))
    if ending == "a talker goes on":
        d += 0.2 * scenes.speech(rng, 8) * ~before
    result = identify(x, d, RATE)
    assert misalignment_db(result, path, 300) < -50
    assert [event.kind for event in result.events] == ["echo-stopped"]
    assert result.events[0].seconds == pytest.approx(stop_s, abs=0.2)
    assert f"at {result.events[0].seconds:.1f} s" in told(result)["echo-stopped"]


def test_an_echo_that_comes_back_goes_on_with_its_taps(rng):
    x, path = white(rng, 12), room(rng, 0.1)
    y, on = echo(x, path, 300), abs(np.arange(len(x)) / RATE - 7.5) > 1.5
    result = identify(x, y * on + scenes.noise_under(rng, y, 40), RATE)
    assert [event.kind for event in result.events] == ["echo-stopped", "echo-resumed"]
    assert misalignment_db(result, path, 300) < -54
    assert told(result) == {}


@pytest.mark.parametrize(("left_s", "side"), [(0.5, "before"), (0.8, "before"), (2, "after")])
@pytest.mark.parametrize("change", ["path", "gain"])
def test_a_late_change_gives_one_whole_path_and_says_which(rng, left_s, side, change):
    x, old = white(rng, 8), room(rng, 0.1)
    new, at = room(rng, 0.1) if change == "path" else 2 * old, round((8 - left_s) * RATE)
    result = identify(x, np.r_[heard(rng, x, old, 300)[:at], heard(rng, x, new, 300)[at:]], RATE)
    assert misalignment_db(result, old if side == "before" else new, 300) < -45
    assert f"show it {side} that" in told(result)["unsteady-path"]


def test_hiss_after_the_stimulus_changes_nothing(rng):
    x, path = white(rng, 5, 8000), room(rng, 0.1, 8000)
    played = np.pad(x, (0, 90 * 8000))
    hiss = 1e-4 * rng.standard_normal((2, len(played)))
    x, d = played + hiss[0], echo(played, path, 300) + hiss[1]
    short, long = identify(x[:48000], d[:48000], 8000), identify(x, d, 8000)
    assert misalignment_db(long, path, 300) < misalignment_db(short, path, 300) + 1
    assert long.findings == short.findings == ()


@pytest.mark.parametrize("samples", [1, 320])
def test_a_click_or_a_burst_gives_its_room(rng, samples):
    x, path = np.pad(white(rng, samples / RATE), (3000, RATE)), room(rng, 0.2)
    assert misalignment_db(identify(x, heard(rng, x, path, 900), RATE), path, 900) < -25


def test_a_subwoofer_s_delay_repeats_and_its_polarity_is_unknown(rng):
    band = signal.butter(4, (35, 90), "bandpass", fs=RATE, output="sos")
    analytic = signal.hilbert(signal.sosfilt(band, signal.unit_impulse(6000, 800)))
    turned = ((analytic * np.exp(1j * angle)).real for angle in np.linspace(0, np.pi, 500))
    path = min(turned, key=lambda taps: abs(taps.max() + taps.min()))
    results = [
        identify(x, heard(rng, x, path, 300, 25), RATE) for x in (white(rng, 4), white(rng, 4))
    ]
    assert results[0].delay == pytest.approx(results[1].delay, abs=4)
    assert [result.polarity for result in results] == [0, 0]


def test_a_long_bit_exact_loopback_has_no_finding(rng):
    x = white(rng, 60, 8000).astype(np.float32)
    assert identify(x, np.r_[np.zeros(512), x[:-512]], 8000).findings == ()


def test_sweeps_end_to_end_give_the_right_period(rng):
    x = np.r_[np.tile(scenes.sweep(1), 5), np.zeros(RATE)]
    for lag in rng.integers(0, 500, 4):
        result = identify(x, heard(rng, x, room(rng, 0.1, direct=3), lag), RATE)
        assert result.delay == pytest.approx(lag, abs=0.5)
