"""Checks that must run in the same process as a live session on a loopback.

Usage: scenarios.py NAME SERVER_PID
"""

import ctypes
import os
import signal
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
from msgspec.structs import replace
from servers import JACK_DELAY, SAMPLERATE
from sessions import final, replay, run_on, same_taps, simulate, started, stopped, until, wait_for

from rtflms import Identifier
from rtflms.audio import portaudio
from rtflms.audio.devices import list_devices
from rtflms.audio.portaudio import open_streams
from rtflms.engine import Configure, Freeze, Record, leave, live_source
from rtflms.errors import DeviceError
from rtflms.files.wav import FloatWavWriter
from rtflms.settings import Settings

LOOPBACK = Settings(input="system", output="system", blocksize=256)
TAKE = Path("take.wav")


def recorded_frames():
    """The recording, once it has been seen to be an exact and unbroken loopback."""
    frames, _ = soundfile.read(TAKE, dtype="float32")
    assert np.array_equal(frames[JACK_DELAY:, 1], frames[:-JACK_DELAY, 0])
    return frames


def level_dbfs(samples):
    return 10 * np.log10(np.mean(samples**2))


def gil_held():
    session = started("live", replace(LOOPBACK, seconds=5.0), record=TAKE)
    until(session, lambda snapshot: snapshot.state == "running")
    holds = 0
    while not session.wait(0.02):
        # PyDLL keeps the GIL through a call.
        ctypes.PyDLL(None).usleep(200_000)
        holds += 1
    assert holds > 5  # about 22, or fewer when a busy machine stretches each one
    assert session.snapshot.error is None
    assert session.snapshot.lost_frames == 0
    assert len(recorded_frames()) == 5 * SAMPLERATE


def changes_while_running():
    settings = replace(LOOPBACK, stimulus="white")
    session = started("live", settings, record=TAKE)
    run_on(session, 2.2)
    session.send(Configure(replace(settings, algorithm="flms", feature="nonsense")))
    assert "lowpass" in until(session, lambda snapshot: snapshot.notice).notice
    changed = replace(settings, algorithm="l0-flms", compare=("auto",), taps=300, level=-42.0)
    session.send(Configure(changed))
    until(session, lambda snapshot: snapshot.settings == changed)
    assert list_devices(rescan=True)
    for frozen in (True, False):
        session.send(Freeze(frozen))
        run_on(session, 0.5)
    snapshot, played = stopped(session), recorded_frames()[:, 0]
    assert (snapshot.error, snapshot.lost_frames) == (None, 0)
    assert level_dbfs(played[SAMPLERATE : 2 * SAMPLERATE]) == pytest.approx(-30, abs=0.2)
    assert level_dbfs(played[-SAMPLERATE // 2 :]) == pytest.approx(-42, abs=0.2)
    assert same_taps(snapshot, replay(TAKE))


def slow_disk():
    disk_ready, write = threading.Event(), FloatWavWriter.write
    FloatWavWriter.write = lambda *arguments: disk_ready.wait() and write(*arguments)
    settings = replace(LOOPBACK, seconds=3.0)
    session = started("live", settings, record=TAKE, residual_sink=lambda *_: disk_ready.wait())
    until(session, lambda snapshot: snapshot.seconds == 3)
    disk_ready.set()
    assert (final(session).lost_frames, session.snapshot.notice) == (0, None)
    assert len(recorded_frames()) == 3 * SAMPLERATE


def busy_worker():
    """What the worker has not reached is on the disk already, yet nothing is written twice."""
    worker_free, process_all = threading.Event(), Identifier.process_all
    session = started("live", LOOPBACK, record=TAKE)
    run_on(session, 0.5)
    Identifier.process_all = lambda *arguments: worker_free.wait() and process_all(*arguments)
    wait_for(lambda: soundfile.info(TAKE).duration > session.snapshot.seconds + 1.5)
    worker_free.set()
    run_on(session, 2)
    assert stopped(session).seconds == len(recorded_frames()) / SAMPLERATE
    assert same_taps(session.snapshot, replay(TAKE))


def slow_filter():
    # Half of real time, on a machine of any speed, and a short ring to keep the test short.
    process_all, live_source.RING_SECONDS = Identifier.process_all, 2

    def slowly(identifier, reference, microphone):
        done = time.thread_time() + 2 * len(reference) / SAMPLERATE
        while time.thread_time() < done:
            pass
        return process_all(identifier, reference, microphone)

    Identifier.process_all = slowly
    snapshot = final(started("live", replace(LOOPBACK, seconds=9.0), record=TAKE))
    Identifier.process_all = process_all
    finding = snapshot.traces[0].result.findings[0]
    assert (snapshot.error, finding.code) == (None, "too-slow")
    assert "s for each second of audio" in finding.message
    assert snapshot.load > 1.9
    assert snapshot.lost_frames > 0
    assert round(snapshot.seconds * SAMPLERATE) + snapshot.lost_frames == 9 * SAMPLERATE
    gaps = [round(mark.seconds * SAMPLERATE) for mark in snapshot.marks]
    for stretch in np.split(soundfile.read(TAKE)[0], gaps):
        assert np.array_equal(stretch[JACK_DELAY:, 1], stretch[:-JACK_DELAY, 0])
    assert snapshot.traces[0].result.delay == pytest.approx(JACK_DELAY, abs=0.1)
    replayed = replay(TAKE)
    assert same_taps(snapshot, replayed)
    assert replayed.lost_frames == snapshot.lost_frames


def fade_out():
    """A second stream listens to the loopback while the first is stopped in the midst of work."""
    listening = replace(LOOPBACK, stimulus="none", reference_channel=2)
    listener = started("live", listening, Record(TAKE))
    run_on(listener, 0.1)
    worker_free, process_all = threading.Event(), Identifier.process_all
    player = started("live", replace(LOOPBACK, stimulus="white"))
    run_on(player, 1.5)
    its_identifier = []

    def busy(identifier, reference, microphone):
        if reference.any() and not its_identifier:
            its_identifier.append(identifier)
            worker_free.wait()
        return process_all(identifier, reference, microphone)

    Identifier.process_all = busy
    until(listener, lambda _: its_identifier)
    player.stop()
    run_on(listener, 1)
    stopped(listener)
    worker_free.set()
    assert final(player).error is None
    heard = np.trim_zeros(soundfile.read(TAKE)[0][:, 1], "b")
    assert soundfile.info(TAKE).frames - len(heard) > SAMPLERATE // 2
    assert level_dbfs(heard[-240:]) < level_dbfs(heard[-9600:-4800]) - 15


def stream_given_up():
    """PortAudio does this by itself, now and then, after an underrun on ALSA."""
    session = started("live", Settings(input="pulse", output="pulse", samplerate=SAMPLERATE))
    dropouts = run_on(session, 1).dropouts
    portaudio.call(lambda _: [stream._stream.abort() for stream in open_streams])
    assert run_on(session, 2).dropouts > dropouts
    assert stopped(session).error is None


def hung_device():
    session = started("live", LOOPBACK)
    run_on(session, 2.5)
    os.kill(int(sys.argv[2]), signal.SIGKILL)
    snapshot = final(session)
    assert isinstance(snapshot.error, DeviceError)
    assert snapshot.traces[0].result.delay == pytest.approx(JACK_DELAY, abs=0.1)
    assert portaudio.is_stuck()
    with pytest.raises(DeviceError, match="does not answer"):
        list_devices(rescan=True)
    assert simulate().traces


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    leave(0)
