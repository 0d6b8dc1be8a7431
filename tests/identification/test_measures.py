"""The figures that describe a path and a run, each against what was simulated."""

from dataclasses import astuple

import numpy as np
import pytest
from scipy import signal

import rtflms
from rtflms.identification import view
from rtflms.identification.diagnosis import timeline

RATE = 8000


def noise(rng, seconds, level=0.1):
    return level * rng.standard_normal(round(seconds * RATE))


def heard(rng, x, path, level=1e-4):
    return signal.fftconvolve(x, path)[: len(x)] + level * rng.standard_normal(len(x))


def echo(lag, gain=0.5):
    return np.r_[np.zeros(lag), gain]


def sweep(seconds=3):
    time = np.arange(seconds * RATE) / RATE
    return np.pad(0.1 * signal.chirp(time, 20, seconds, RATE / 2, "log", phi=-90), (0, RATE // 2))


def between(line, column, start_s, stop_s):
    values = getattr(line, column)[(line.seconds > start_s) & (line.seconds < stop_s)]
    assert len(values)
    return values


@pytest.mark.parametrize("stimulus", ["white", "bass", "sweep"])
def test_return_loss_and_noise_floor(rng, stimulus):
    white = noise(rng, 4)
    x = {"white": white, "bass": signal.lfilter([0.3], [1, -0.9], white), "sweep": sweep()}[
        stimulus
    ]
    path = np.r_[np.zeros(100), 0.1, 0.1, 0.1]
    result = rtflms.identify(x, heard(rng, x, path), RATE)
    loss_db = 10 * np.log10(x.var() / heard(rng, x, path, 0).var())
    assert result.return_loss_db == pytest.approx(loss_db, abs=0.5)
    assert result.noise_floor_dbfs == pytest.approx(-80, abs=1)


@pytest.mark.parametrize("taps", [400, 2400])
def test_the_tail_runs_from_the_peak_to_the_end_of_the_path(rng, taps):
    x, path = noise(rng, 4), np.r_[echo(300), 0.01 * rng.standard_normal(taps)]
    result = rtflms.identify(x, heard(rng, x, path), RATE)
    assert result.tail_ms == pytest.approx(1000 * taps / RATE, abs=64)  # two frames


def test_drift_is_measured_on_noise_and_not_on_one_sweep(rng):
    for x, measured in ((noise(rng, 3), True), (sweep(), False)):
        result = rtflms.identify(x, heard(rng, x, echo(100)), RATE)
        assert (result.drift_measured, result.drift_ppm) == (measured, 0.0)
        assert np.isfinite(result.timeline.drift_ppm[-1]) == measured


def test_the_timeline_shows_a_jump_and_a_change_of_gain(rng):
    x, time = noise(rng, 12), np.arange(12 * RATE) / RATE
    d = np.where(time < 4, heard(rng, x, echo(100)), heard(rng, x, echo(164)))
    result = rtflms.identify(x, d * np.where(time < 8, 1, 0.5), RATE)
    line, jump = result.timeline, result.events[0]
    assert between(line, "delay", 1, 4) == pytest.approx(100, abs=0.1)
    assert between(line, "delay", 5.5, 12) == pytest.approx(164, abs=0.1)
    assert between(line, "gain_db", 1, 4) == pytest.approx(-6, abs=0.2)
    assert np.nanmin(between(line, "gain_db", 4, 8)) > -9
    assert between(line, "gain_db", 8.6, 12) == pytest.approx(-12, abs=0.3)
    assert between(line, "erle_db", 2, 4) == pytest.approx(54, abs=1.5)
    assert (jump.seconds, jump.text) == (pytest.approx(4, abs=0.3), "delay jumped by +64.0 samples")


def test_delay_and_timeline_follow_drift(rng):
    x = signal.resample_poly(noise(rng, 5), 2, 1)
    d = signal.resample(heard(rng, x, echo(100)), len(x) + 16)[: len(x)]
    result = rtflms.identify(x, d, RATE)
    line = result.timeline
    assert result.delay == pytest.approx(116, abs=0.1)
    assert between(line, "drift_ppm", 3, 10) == pytest.approx(200, abs=3)
    expected = 100 + 200e-6 * RATE * between(line, "seconds", 3, 10)
    assert between(line, "delay", 3, 10) == pytest.approx(expected, abs=0.2)


def test_the_timeline_is_bounded_and_depends_on_the_samples_alone(rng, monkeypatch):
    monkeypatch.setattr(timeline, "MOST_ROWS", 8)
    x = noise(rng, 10)
    d, stream = heard(rng, x, echo(100)), rtflms.Identifier(RATE)
    for at in range(0, len(x), 777):
        stream.process(x[at : at + 777], d[at : at + 777])
        stream.results(quick=True)
    stream.flush()
    line = rtflms.identify(x, d, RATE).timeline
    assert 4 <= len(line.seconds) < 8
    assert line.seconds[-1] > 7.5
    assert np.array_equal(astuple(line), astuple(stream.result().timeline), equal_nan=True)


def test_quick_results_work_out_each_solve_once(rng, monkeypatch):
    views, view_of = [], view.view_of
    monkeypatch.setattr(view, "view_of", lambda *given: views.append(given) or view_of(*given))
    x = np.pad(noise(rng, 3), (0, 20 * RATE))
    d, stream = heard(rng, x, echo(100)), rtflms.Identifier(RATE)
    for at in range(0, len(x), RATE // 10):
        stream.process(x[at : at + RATE // 10], d[at : at + RATE // 10])
        (result,) = stream.results(quick=True)
    assert result.delay == 100
    assert 1 < len(views) < 12


def coherence_at(result, hz):
    return np.interp(hz, result.bands.frequencies_hz, result.bands.coherence)


def test_one_sweep_has_the_coherence_of_its_fit(rng):
    x = sweep()
    d = heard(rng, x, echo(100), 0.03)
    hz = np.array([100, 500, 3000])
    # A logarithmic sweep's power falls as one over the frequency.
    echo_over_noise = 0.25 * 0.005 / (hz * np.log(RATE / 40)) / (0.03**2 / (RATE / 2))
    expected = echo_over_noise / (1 + echo_over_noise)
    assert coherence_at(rtflms.identify(x, d, RATE), hz) == pytest.approx(expected, abs=0.12)


def test_hum_leaves_the_coherence_beside_it_high(rng):
    x = noise(rng, 8)
    d = heard(rng, x, echo(100)) + 0.05 * np.sin(2 * np.pi * 50 * np.arange(len(x)) / RATE)
    below, at, above = coherence_at(rtflms.identify(x, d, RATE), [42, 50, 63])
    assert min(below, above) > 0.95
    assert at < 0.2
