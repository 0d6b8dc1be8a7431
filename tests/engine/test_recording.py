import json
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import soundfile
from msgspec.structs import replace
from sessions import (
    final,
    replay,
    run_on,
    same_taps,
    simulate,
    simulation,
    started,
    stopped,
    until,
    wait_for,
)
from windows import lacks

from rtflms import identify
from rtflms.engine import Configure, Freeze, Record, Reset, spool
from rtflms.errors import InputError
from rtflms.files.sidecar import recorded_settings, sidecar_of
from rtflms.settings import Settings

VERSION_1 = Path(__file__).parent / "data" / "version-1.wav"


@pytest.fixture
def take(tmp_path):
    return tmp_path / "take.wav"


@pytest.fixture
def old_take(take):
    shutil.copy(VERSION_1, take)
    shutil.copy(sidecar_of(VERSION_1), sidecar_of(take))
    return take


def story(snapshot):
    return [(mark.seconds, mark.text) for mark in snapshot.marks]


def test_a_recording_is_an_ordinary_float_wav_with_the_reference_first(take):
    simulate(path="loopback", samplerate=8000, snr=200.0, options={"record": take})
    info, (frames, _) = soundfile.info(take), soundfile.read(take)
    assert (info.format, info.subtype, info.samplerate) == ("WAV", "FLOAT", 8000)
    assert frames.shape == (32_000, 2)
    assert np.allclose(frames[80:, 1], frames[:-80, 0], atol=1e-6)
    header = json.loads(sidecar_of(take).read_text().splitlines()[0])
    assert (header["version"], header["settings"]["path"]) == (1, "loopback")


def test_nothing_is_recorded_unless_asked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulate()
    assert not list(tmp_path.iterdir())


def test_a_replay_repeats_dropouts_and_commands_to_the_bit(take):
    settings = simulation(seconds=None, speed=10.0, dropout_every=2.7, taps=200, drift=50.0)
    session = started("simulate", settings, paced=True, record=take)
    run_on(session, 2.5)
    changed = replace(settings, algorithm="l0-flms", compare=("auto", "nlms"), taps=150, step=0.3)
    for command in (Reset(), Configure(changed), Freeze(True), Freeze(False)):
        session.send(command)
        run_on(session, 1)
    live, replayed = stopped(session), replay(take)
    assert same_taps(live, replayed)
    assert story(live) == story(replayed)
    assert (replayed.settings.algorithms, replayed.notice) == (changed.algorithms, None)


def test_a_version_1_recording_opens_with_its_settings_and_events():
    assert recorded_settings(VERSION_1) == Settings(algorithm="nlms", taps=32, feature="lowpass")
    snapshot = replay(VERSION_1)
    assert story(snapshot) == [
        (2.25, "dropout"),
        (2.5, "taps 48, step 0.25"),
        (2.75, "frozen"),
        (3.0, "adapting"),
        (3.25, "100 frames lost"),
        (3.5, "reset"),
    ]
    result = snapshot.traces[0].result
    assert (snapshot.lost_frames, len(result.impulse_response)) == (100, 48)
    assert result.impulse_response[10 - result.offset] == pytest.approx(0.5, abs=0.01)


def test_a_version_2_recording_opens_with_its_channels():
    paths = replay(VERSION_1.with_name("version-2.wav")).paths
    assert [path.name for path in paths] == ["Speaker 3 to mic 7", "Speaker 4 to mic 7"]
    assert [path.result.delay for path in paths] == pytest.approx([10, 17], abs=0.05)
    assert [path.result.polarity for path in paths] == [1, -1]


def test_a_setting_given_for_the_replay_wins_over_the_recorded_changes():
    snapshot = replay(VERSION_1, replace(recorded_settings(VERSION_1), taps=64))
    assert (snapshot.settings.taps, snapshot.settings.step, snapshot.dropouts) == (64, 0.25, 2)


def test_a_recording_begun_mid_run_disturbs_nothing_and_replays_as_a_fresh_run(take):
    session = started("simulate", simulation(seconds=12.0, speed=10.0), paced=True)
    run_on(session, 2.5)
    session.send(Record(take))
    until(session, lambda snapshot: snapshot.recording == take)
    assert same_taps(final(session), simulate(seconds=12.0))
    snapshot, (frames, rate) = replay(take), soundfile.read(take, dtype="float32")
    fresh = identify(*frames.T, rate)
    assert np.array_equal(snapshot.traces[0].result.impulse_response, fresh.impulse_response)
    assert f"began {12 - snapshot.seconds:.1f} s into its run" in snapshot.notice


def test_recording_stops_on_request_and_the_run_goes_on(take):
    session = started("simulate", simulation(seconds=None, speed=20.0), paced=True, record=take)
    run_on(session, 1)
    session.send(Record(None))
    ended = until(session, lambda snapshot: snapshot.recording is None).seconds
    run_on(session, 1)
    stopped(session)
    assert 1 <= soundfile.info(take).duration <= ended


@pytest.mark.parametrize("name", ["take.wav", "take.wav.jsonl"])
def test_neither_file_is_overwritten_unasked(take, name):
    precious = take.with_name(name)
    precious.write_text("precious")
    snapshot = final(started("simulate", simulation(), record=take))
    assert f"{name} already exists" in str(snapshot.error)
    assert snapshot.seconds == 0
    assert f"{name} already exists" in simulate(Record(take)).notice
    assert [file.read_text() for file in take.parent.iterdir()] == ["precious"]
    assert same_taps(simulate(options={"record": take, "overwrite": True}), replay(take))


def test_a_run_that_cannot_start_leaves_the_old_recording(old_take):
    session = started("simulate", simulation(path="nowhere"), record=old_take, overwrite=True)
    assert isinstance(final(session).error, InputError)
    assert old_take.read_bytes() == VERSION_1.read_bytes()


def test_the_old_recording_stands_until_the_new_one_has_ended(old_take):
    session = started("simulate", simulation(seconds=None), record=old_take, overwrite=True)
    until(session, lambda snapshot: snapshot.seconds > 1)
    assert old_take.read_bytes() == VERSION_1.read_bytes()
    assert same_taps(stopped(session), replay(old_take))
    assert sorted(old_take.parent.iterdir()) == [old_take, sidecar_of(old_take)]


def test_a_recording_with_no_audio_replaces_nothing(old_take):
    simulate(Record(old_take, overwrite=True), Record(None))
    assert old_take.read_bytes() == VERSION_1.read_bytes()
    assert sorted(old_take.parent.iterdir()) == [old_take, sidecar_of(old_take)]


def test_a_replay_cannot_record_over_its_own_input(old_take):
    session = started("replay", Settings(), files=[old_take], record=old_take, overwrite=True)
    assert "cannot also record to it" in str(final(session).error)
    assert old_take.read_bytes() == VERSION_1.read_bytes()


@pytest.mark.parametrize(
    ("name", "reason"),
    [(".", "is a folder"), ("a.flac", "end its name in .wav"), ("take.wav/a.wav", "Cannot record")],
)
def test_an_unusable_destination_is_refused_before_the_run(old_take, name, reason):
    snapshot = final(started("simulate", simulation(), record=old_take.parent / name))
    assert isinstance(snapshot.error, InputError)
    assert reason in str(snapshot.error)


def test_a_name_too_long_to_record_to_does_not_end_the_run(take):
    assert "Cannot " in simulate(Record(take.with_stem("x" * 251))).notice


def test_a_sidecar_cut_off_anywhere_still_opens(old_take):
    whole = sidecar_of(old_take).read_bytes()
    for length in range(len(whole)):
        sidecar_of(old_take).write_bytes(whole[:length])
        has_header = length >= whole.index(b"\n")
        assert (recorded_settings(old_take) is not None) == has_header


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('"version":1', '"version":3', "version 3, which needs a newer rtflms"),
        ('"taps":48', '"taps":-1', "taps"),
        ('"kind":"freeze"', '"kind" "freeze"', "Move it away"),
    ],
)
def test_a_sidecar_that_cannot_be_trusted_is_refused(old_take, old, new, reason):
    sidecar = sidecar_of(old_take)
    sidecar.write_text(sidecar.read_text().replace(old, new))
    with pytest.raises(InputError, match=rf"take\.wav\.jsonl cannot be read.*{reason}"):
        recorded_settings(old_take)


def test_events_are_not_applied_to_a_recording_that_was_trimmed(old_take):
    frames, rate = soundfile.read(old_take)
    soundfile.write(old_take, frames[500:], rate, subtype="FLOAT")
    snapshot = replay(old_take)
    assert snapshot.marks == ()
    assert "has been edited" in snapshot.notice


@lacks("limit on file size")
def test_a_full_disk_ends_the_recording_but_not_the_run_and_is_an_error(take):
    # A file size limit fails a write half way, just as a full disk does.
    script = """
import resource, sys
sys.path.append('.')
from rtflms.cli import main
from sessions import simulate
simulate()
resource.setrlimit(resource.RLIMIT_FSIZE, (250_001, 250_001))
main()
"""
    flags = ["--headless", "--json", "--path", "hybrid", "--seconds", "10", "--record", take]
    command, tests = [sys.executable, "-c", script, "simulate", *flags], Path(__file__).parents[1]
    done = subprocess.run(command, cwd=tests, text=True, capture_output=True)
    assert (done.returncode, json.loads(done.stdout)["seconds"]) == (2, 10)
    assert f"The recording {take} ends early: file too large." in done.stderr
    assert "Recorded to" not in done.stderr
    snapshot = replay(take)
    assert snapshot.seconds > 250_000 / 8 / 8000 - 1
    assert same_taps(snapshot, simulate(seconds=snapshot.seconds))


def test_a_residual_that_cannot_be_written_costs_no_result():
    def fail(*_):
        raise OSError(28, "No space left on device")

    snapshot = simulate(options={"residual_sink": fail})
    assert snapshot.notice.startswith("The residual ends early: no space left on device.")
    assert same_taps(snapshot, simulate())


def test_a_stuck_disk_is_given_up_on_with_no_hole_and_no_waiting(monkeypatch):
    monkeypatch.setattr(spool, "_LIVE_BYTES", 250)
    disk_ready, written, writer = threading.Event(), [], spool.Spool(may_wait=False)
    writer.put(disk_ready.wait)
    for number in range(10):
        writer.put(lambda number=number: written.append(number), 100)
    disk_ready.set()
    wait_for(lambda: len(written) == 3)
    writer.put(lambda: written.append("late"), 100)
    writer.close()
    writer.join()
    assert (written, writer.failure) == ([0, 1, 2], "the disk is too slow")
