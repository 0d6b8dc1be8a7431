import re
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pytest
import soundfile
from msgspec.structs import replace
from sessions import final, run_on, same_taps, simulate, simulation, started, stopped, until

from rtflms import Identifier, identify
from rtflms.engine import Configure, Freeze, Reset, Session
from rtflms.engine.history import MAX_POINTS
from rtflms.errors import InputError
from rtflms.settings import Settings
from rtflms.simulation.paths import PATH_NAMES


def misalignment_db(snapshot):
    return snapshot.traces[0].misalignment.db[-1]


def watched(**values):
    """A paced simulation with no end, once it has converged."""
    settings = simulation(**{"seconds": None, "speed": 20.0} | values)
    session = started("simulate", settings, paced=True)
    run_on(session, 3)
    return session, settings


@pytest.mark.parametrize("path", [name for name in PATH_NAMES if name != "subwoofer"])
def test_every_built_in_path_is_identified(path):
    assert misalignment_db(simulate(path=path, stimulus="white", samplerate=8000)) < -25


def test_the_subwoofer_s_echo_is_removed():
    assert simulate(path="subwoofer", samplerate=8000, seconds=6.0).traces[0].result.erle_db > 30


@pytest.mark.parametrize(
    "scene",
    [
        {"delay": -300.0},
        {"delay": 900.0},
        {"drift": 100.0},
        {"talker": 0.0},
        {"change_at": 5.0},
        {"dropout_every": 7.0},
        {"stimulus": "sweep"},
    ],
    ids=str,
)
def test_the_true_path_is_reached_in_every_scene(scene):
    assert misalignment_db(simulate(seconds=12.0, **scene)) < -20


def test_a_path_from_a_file_brings_its_rate_and_its_gain(tmp_path):
    soundfile.write(tmp_path / "path.wav", [0, 0, -1.5, 0.2], 11_025, subtype="FLOAT")
    snapshot = simulate(path=str(tmp_path / "path.wav"), delay=0.0, stimulus="white")
    result = snapshot.traces[0].result
    assert snapshot.samplerate == 11_025
    assert result.impulse_response[2 - result.offset] == pytest.approx(-1.5, abs=0.01)


def test_pacing_changes_nothing():
    scene = {"drift": 40.0, "talker": -6.0, "dropout_every": 3.0, "compare": ("nlms",)}
    unpaced, paced = simulate(**scene), simulate(speed=10.0, options={"paced": True}, **scene)
    assert same_taps(unpaced, paced)
    assert unpaced.marks == paced.marks
    assert not same_taps(unpaced, simulate(seed=1, **scene))


def test_replay_is_identify_on_the_files(tmp_path):
    reference = np.random.default_rng(0).standard_normal(30_001, np.float32) / 10
    microphone, files, parts = np.roll(reference, 50) / 2, [], []
    for name, samples in (("reference.wav", reference), ("microphone.wav", microphone)):
        files.append(tmp_path / name)
        soundfile.write(files[-1], samples, 8000, subtype="FLOAT")
    snapshot = final(
        started("replay", Settings(), files=files, residual_sink=lambda s, _: parts.append(s))
    )
    expected = identify(reference, microphone, 8000)
    assert snapshot.seconds == snapshot.total_seconds == 30_001 / 8000
    assert np.array_equal(snapshot.traces[0].result.impulse_response, expected.impulse_response)
    assert np.array_equal(np.concatenate(parts)[:, 0], expected.residual)
    assert snapshot.traces[0].misalignment is snapshot.true_path is None
    assert final(started("replay", Settings(seconds=1.5), files=files)).seconds == 1.5


def test_a_snapshot_tells_the_whole_story():
    snapshot = simulate(compare=("nlms", "auto"), dropout_every=3.0, level=-20.0, snr=30.0)
    assert [trace.result.algorithm for trace in snapshot.traces] == ["auto", "nlms"]
    marks = sorted((mark.kind, mark.seconds) for mark in snapshot.marks)
    assert marks == [("dropout", 3.0), ("event", pytest.approx(3.0, abs=0.2))]
    assert (snapshot.dropouts, snapshot.lost_frames, snapshot.notice) == (1, 0, None)
    assert snapshot.reference_meter.rms_dbfs == pytest.approx(-20, abs=1.5)
    error, microphone = snapshot.traces[0].error_power, snapshot.microphone_power
    settled = (error.seconds > 2.5) & (error.seconds < 3)
    assert np.median((microphone.db - error.db)[settled]) == pytest.approx(30, abs=3)
    assert error.seconds[-1] == snapshot.traces[1].misalignment.seconds[-1] == 4


@pytest.mark.parametrize("stimulus", ["pink", "white", "sweep"])
def test_our_own_stimulus_is_not_taken_for_clipping(stimulus):
    snapshot = simulate(stimulus=stimulus, talker=0.0, samplerate=48_000, seconds=8.0, taps=512)
    assert "clipping" not in [finding.code for finding in snapshot.traces[0].result.findings]


def test_a_level_that_would_clip_is_lowered_and_said_so():
    snapshot = simulate(level=-3.0)
    assert re.search(r"plays at -12\.\d dBFS, not -3", snapshot.notice)
    assert snapshot.reference_meter.peak_dbfs <= -1


def test_a_simulation_shows_divergence_with_finite_curves():
    trace = simulate(algorithm="lms", mu=50.0, taps=128).traces[0]
    assert trace.result.diverged
    assert np.isfinite(np.r_[trace.error_power.db, trace.misalignment.db]).all()


def test_a_snapshot_holds_every_path_and_can_show_any():
    snapshot = simulate(path="array", samplerate=4000, seconds=3.0)
    assert [path.name for path in snapshot.paths[3:5]] == [
        "Speaker 1 to mic 4",
        "Speaker 2 to mic 1",
    ]
    assert snapshot.traces is snapshot.paths[0].traces
    assert (len(snapshot.reference_meters), len(snapshot.microphone_meters)) == (2, 4)
    for view in snapshot.views:
        (auto,) = view.traces
        assert auto.result.delay == pytest.approx(view.true_path.offset, abs=0.5)
        assert auto.misalignment.db[-1] < -20
        assert auto.error_power.db[-50:].mean() < view.microphone_power.db[-50:].mean() - 20
    assert snapshot.views[-1].microphone_meter is snapshot.microphone_meters[3]


def test_the_scene_and_the_filter_change_while_running():
    session, settings = watched()
    settings = replace(settings, path="steps", snr=50.0, algorithm="nlms", taps=400)
    session.send(Configure(settings))
    until(session, lambda s: s.settings == settings and misalignment_db(s) < -25)
    snapshot = stopped(session)
    assert snapshot.traces[0].result.algorithm == "nlms"
    assert len(snapshot.true_path.taps) == 256
    assert [mark.text for mark in snapshot.marks if mark.kind == "setting"] == [
        "algorithm nlms, taps 400, path steps, snr 50"
    ]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"path": "nowhere", "taps": 64}, "'nowhere' is neither a file nor one of loopback"),
        ({"algorithm": "flms", "feature": "nonsense", "snr": 3.0}, "lowpass"),
        ({"path": "array"}, "Start a new run for array: it has other loudspeakers"),
        ({"samplerate": 16_000}, "Start a new run to change samplerate"),
    ],
)
def test_a_refused_change_leaves_the_run_as_it_was(change, reason):
    command = Configure(simulation(**change))
    snapshot = simulate(command, command)
    assert reason in snapshot.notice
    assert (len(snapshot.notices), snapshot.settings) == (2, simulation())
    assert same_taps(snapshot, simulate())


def test_a_response_that_resampling_would_take_past_the_limit_is_refused(tmp_path):
    soundfile.write(tmp_path / "slow.wav", np.full(2731, 0.1), 1000)
    settings = simulation(path=str(tmp_path / "slow.wav"), samplerate=384_000)
    error = final(started("simulate", settings)).error
    assert isinstance(error, InputError)
    assert "1,048,704 at 384,000 Hz; the limit is 1,048,576" in str(error)


def test_each_command_is_answered_and_every_notice_is_kept():
    session, loud = Session("simulate", simulation()), simulation(level=-3.0)
    commands = Configure(loud), Configure(simulation(path="nowhere")), Reset()
    requests = [session.send(command) for command in commands]
    session.start()
    limited, refused = final(session).notices
    assert "not -3" in limited
    assert [request.answer.refusal for request in requests] == [None, refused, None]
    assert [request.answer.settings for request in requests] == [loud] * 3


def test_freeze_holds_the_taps_and_reset_forgets_them():
    session, settings = watched(algorithm="nlms", taps=128)
    session.send(Freeze(True))
    until(session, lambda snapshot: snapshot.frozen)
    held = run_on(session, 1)
    assert same_taps(held, run_on(session, 1))
    session.send(Freeze(False))
    assert not same_taps(held, run_on(session, 2))
    session.send(Configure(replace(settings, speed=0.001)))
    session.send(Reset())
    assert misalignment_db(until(session, lambda snapshot: len(snapshot.marks) == 3)) > -3
    assert [mark.text for mark in stopped(session).marks] == ["frozen", "adapting", "reset"]


def test_the_slowest_pace_moves_a_few_frames_at_a_time_and_obeys_at_once():
    settings = simulation(seconds=None, speed=0.001, samplerate=48_000)
    session = started("simulate", settings, paced=True)
    first = until(session, lambda s: s.microphone_power and len(s.microphone_power.db))
    began = time.monotonic()
    for _ in range(5):
        later = run_on(session, 1e-6)
    assert later.seconds - first.seconds <= 0.001 * (time.monotonic() - began + 2)
    session.send(Configure(replace(settings, speed=100.0)))
    run_on(session, 2)
    assert stopped(session).marks == ()


def test_a_published_snapshot_never_changes():
    session, _ = watched(compare=("nlms",))
    snapshot = session.snapshot
    arrays = [snapshot.microphone_power.db, snapshot.true_path.taps]
    for trace in snapshot.traces:
        arrays += [trace.result.impulse_response, trace.error_power.db, trace.misalignment.db]
    copies = [array.copy() for array in arrays]
    run_on(session, 2)
    stopped(session)
    assert all(map(np.array_equal, arrays, copies))


def test_stopping_before_any_audio_leaves_no_result_and_no_file(tmp_path):
    session = Session("simulate", simulation(), record=tmp_path / "take.wav")
    session.stop()
    session.start()
    assert (final(session).traces, session.snapshot.error) == ((), None)
    assert not list(tmp_path.iterdir())


def test_a_fault_in_the_worker_reaches_the_user_with_the_results_so_far(monkeypatch):
    session, _ = watched()

    def fail(*_):
        raise ZeroDivisionError("on purpose")

    monkeypatch.setattr(Identifier, "process_all", fail)
    snapshot = final(session)
    assert str(snapshot.error) == "The run stopped on an unexpected ZeroDivisionError: on purpose"
    assert snapshot.error.exit_status == 1
    assert misalignment_db(snapshot) < -20


def test_a_missing_file_is_the_run_s_error(tmp_path):
    snapshot = final(started("replay", Settings(), files=[tmp_path / "absent.wav"]))
    assert isinstance(snapshot.error, InputError)
    assert "absent.wav" in str(snapshot.error)


def test_memory_does_not_grow_with_the_length_of_a_run():
    def peak_bytes(seconds):
        tracemalloc.start()
        snapshot = simulate(seconds=seconds, taps=128, options={"residual_sink": lambda *_: None})
        assert len(snapshot.microphone_power.db) <= MAX_POINTS
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    simulate(taps=128)
    # Keeping even one channel of the longer run would take 10 MB.
    assert peak_bytes(320.0) < peak_bytes(40.0) + 4e6


def test_only_the_worker_loads_heavy_libraries_and_only_those_it_needs(tmp_path):
    script = f"""
import sys
from rtflms.engine import Session
from rtflms.settings import Settings
assert not {{"numpy", "numba"}} & set(sys.modules)
take = {str(tmp_path / "take.wav")!r}
for source, options in (("simulate", {{"record": take}}), ("replay", {{"files": [take]}})):
    session = Session(source, Settings(path="hybrid", seconds=1.0), **options)
    session.start()
    session.wait()
    assert session.snapshot.traces, session.snapshot.error
assert not {{"sounddevice", "PySide6", "scipy.signal", "matplotlib"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_event_in_the_audio_is_marked():
    marks = [mark for mark in simulate(change_at=2.0, seconds=5.0).marks if mark.kind == "event"]
    assert marks[0].seconds == pytest.approx(2, abs=0.3)
    assert marks[0].text.startswith(("path changed", "delay jumped"))
