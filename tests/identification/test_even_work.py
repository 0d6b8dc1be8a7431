"""A fixed latency, and the even schedule under it, which live runs also use."""

import threading
import time
from functools import partial

import numpy as np
import pytest

from benchmarks import scenes
from benchmarks.scenes import RATE, between, db, echo, heard, misalignment_db, room, white
from rtflms import Identifier, identify
from rtflms.identification import auto, microphone


def in_blocks(stream, x, d, cuts):
    return [
        stream.process(*block) for block in zip(*(np.split(v, cuts) for v in (x, d)), strict=True)
    ]


def steady_residual(x, d, rate=RATE, **options):
    """On the microphone's time axis."""
    stream = Identifier(rate, fixed_latency=True, **options)
    return np.concatenate([stream.process(x, d), stream.flush()])[stream.latency :], stream


@pytest.mark.parametrize("rate", [1000, 8000, 44100, 192000])
def test_each_call_returns_its_own_length_and_the_microphone_until_there_is_a_path(rng, rate):
    x, d = white(rng, 0.7, rate), white(rng, 0.7, rate).astype(np.float32)
    stream, cuts = Identifier(rate, fixed_latency=True), np.sort(rng.integers(0, len(x), 40))
    parts = in_blocks(stream, x, d, cuts)
    assert [len(part) for part in parts] == np.diff([0, *cuts, len(x)]).tolist()
    assert stream.latency <= 0.016 * rate
    assert np.array_equal(np.concatenate([*parts, stream.flush()]), np.pad(d, (stream.latency, 0)))


@pytest.mark.parametrize("rate", [1000, 8000, 44100])
def test_the_echo_goes_at_any_rate(rng, rate):
    x = white(rng, 3, rate)
    d = heard(rng, x, room(rng, 0.03, rate), rate // 50)
    late = between(2, 2.9, rate)
    assert db(d[late], steady_residual(x, d, rate)[0][late]) > 37


@pytest.mark.parametrize(("lag", "ppm"), [(0, 0), (700, 0), (700, 150), (40, -150)])
def test_it_leaves_little_more_than_free_running_does(rng, lag, ppm):
    x, path = scenes.speech(rng, 8), room(rng, 0.1)
    d = scenes.drifting(echo(x, path, lag), ppm)
    d += scenes.noise_under(rng, d, 35)
    (residual, stream), free, late = steady_residual(x, d), identify(x, d, RATE), between(6, 7.9)
    assert db(residual[late], free.residual[late]) < 1.5
    assert stream.result().drift_ppm == pytest.approx(ppm, abs=0.5)


def test_a_slip_is_followed_at_the_same_latency(rng):
    x, path = white(rng, 6), room(rng, 0.05)
    d = np.r_[heard(rng, x, path, 900)[: 3 * RATE], heard(rng, x, path, 644)[3 * RATE :]]
    residual, stream = steady_residual(x, d)
    assert db(d[between(4.5, 5.9)], residual[between(4.5, 5.9)]) > 38
    assert [(event.kind, event.size) for event in stream.result().events] == [("delay-jump", -256)]


def test_a_microphone_that_leads_by_more_than_the_latency_is_still_measured(rng):
    x, path = white(rng, 3), room(rng, 0.05)
    d = heard(rng, x, path, -1600)
    residual, stream = steady_residual(x, d)
    assert misalignment_db(stream.result(), path, -1600) < -45
    assert db(residual, d) < 0.5


@pytest.mark.parametrize("options", [{"fixed_latency": True}, {"even": True, "algorithm": "nlms"}])
def test_neither_blocks_nor_a_slow_thread_change_a_bit(rng, monkeypatch, options):
    x = scenes.speech(rng, 5, 8000)
    d = np.column_stack(
        [scenes.drifting(heard(rng, x, room(rng, 0.05, 8000), k), 90) for k in (3, 99)]
    )
    whole, cut = (Identifier(8000, microphones=2, **options) for _ in range(2))
    expected = np.concatenate([whole.process(x, d), whole.flush()])
    examine = auto.examine
    monkeypatch.setattr(auto, "examine", lambda *job: time.sleep(0.01) or examine(*job))
    parts = in_blocks(cut, x, d, np.sort(rng.integers(0, len(x), 300)))
    assert np.array_equal(np.concatenate([*parts, cut.flush()]), expected)
    assert np.array_equal(*(one.paths().on_common_axis()[0] for one in (cut, whole)))


def test_no_solve_runs_in_the_callers_thread(rng, monkeypatch):
    threads = []

    def noted(name, work, *job):
        threads.append((name, threading.current_thread()))
        return work(*job)

    for module, name in ((auto, "examine"), (auto, "find_change"), (microphone, "investigate")):
        monkeypatch.setattr(module, name, partial(noted, name, getattr(module, name)))
    x = white(rng, 4)
    Identifier(RATE, fixed_latency=True).process(x, heard(rng, x, room(rng, 0.05), 300))
    assert len({name for name, _ in threads}) == 3
    assert threading.current_thread() not in {thread for _, thread in threads}


def test_the_first_path_fades_in(rng):
    x = white(rng, 2)
    d = heard(rng, x, [0.5], 300, snr_db=80).astype(np.float32)
    residual, _ = steady_residual(x, d)
    first = int(np.argmax(abs(residual - d) > 1e-6))
    assert db(residual[first : first + 16], d[first : first + 16]) > -1
    assert db(residual[first + 256 : first + 512], d[first + 256 : first + 512]) < -20


@pytest.mark.parametrize("seconds", [0.2, 2])
def test_the_shown_taps_move_twenty_times_a_second_while_they_converge(seconds):
    rng, step = np.random.default_rng(0), RATE // 20
    x = white(rng, 3 + seconds)
    d = heard(rng, x, room(rng, seconds), 300)
    stream, shown = Identifier(RATE, taps=round(seconds * RATE), even=True), []
    for at in range(0, len(x), step):
        stream.process(x[at : at + step], d[at : at + step])
        result = stream.results(quick=True)[0]
        if result.delay is not None and result.erle_db < 30:
            shown.append(result.impulse_response)
    assert len(shown) > 5
    assert np.diff(shown, axis=0).any(axis=1).all()
