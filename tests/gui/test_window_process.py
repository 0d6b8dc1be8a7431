"""The window as a process: its start, its signals, and a real sound server under Xvfb."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import servers
import soundfile
from PySide6.QtGui import QImage
from windows import STOP_SIGNALS, posix_signals, send

RTFLMS = (sys.executable, "-m", "rtflms")
SIMULATE = (*RTFLMS, "simulate", "--path", "steps", "--stimulus", "white", "--json")


@pytest.fixture
def offscreen(tmp_path):
    return servers.without_sound(tmp_path) | {"QT_QPA_PLATFORM": "offscreen"}


@contextmanager
def started(command, env):
    """A process in a group of its own, of which nothing outlives the test."""
    with subprocess.Popen(
        command, env=env, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)


def test_the_window_is_painted_before_numba_loads(offscreen):
    script = """
import sys
import rtflms_gui
assert "PySide6" not in sys.modules
from rtflms.files import presets
from rtflms_gui.application import open_window
window = open_window("simulate", presets.load("demo"))
assert window.grab().size().toTuple() == (1280, 720)
print([name for name in ("numba", "scipy", "matplotlib", "sounddevice") if name in sys.modules])
"""
    output = subprocess.check_output([sys.executable, "-c", script], env=offscreen, timeout=100)
    assert output.strip() == b"[]"


def test_a_screenshot_is_taken_at_the_end_and_leaves_no_memory(offscreen, tmp_path):
    options = ["--seconds", "2", "--speed", "20", "--screenshot", tmp_path / "shot.png"]
    summary = json.loads(subprocess.check_output([*SIMULATE, *options], env=offscreen, timeout=200))
    assert summary["erle_db"] > 10
    assert QImage(str(tmp_path / "shot.png")).size().toTuple() == (1280, 720)
    assert not list(tmp_path.rglob("*.ini"))


@posix_signals
@pytest.mark.parametrize("name", STOP_SIGNALS)
def test_a_signal_closes_the_window_with_results_kept(offscreen, tmp_path, name):
    take = tmp_path / "take.wav"
    options = ["--speed", "4", "--out", tmp_path / "out", "--record", take]
    with started([*SIMULATE, *options], offscreen) as process:
        while not (take.exists() and take.stat().st_size > 3 * 8000 * 8):
            assert process.poll() is None
            time.sleep(0.05)
        send(process, name)
        printed = json.loads(process.communicate(timeout=100)[0])
    assert process.returncode == 0
    assert printed == json.loads((tmp_path / "out/summary.json").read_text())
    assert printed["erle_db"] > 10
    assert soundfile.info(tmp_path / "out/residual.wav").frames == soundfile.info(take).frames


def test_a_missing_device_is_shown_and_sets_the_exit_status(offscreen, tmp_path):
    absent = ["--input", "no such device", "--output", "no such device"]
    command = [*RTFLMS, "live", *absent, "--screenshot", tmp_path / "shot.png"]
    assert subprocess.run(command, env=offscreen, timeout=100).returncode == 4
    assert (tmp_path / "shot.png").exists()


@pytest.mark.xdist_group("window-jack")
def test_the_jack_loopback_is_measured_and_the_window_outlives_the_server():
    servers.require("xvfb-run")
    driver = [sys.executable, Path(__file__).with_name("drive_loopback.py")]
    with servers.jack("rtflms-window") as server:
        env = server.env | {"QT_QPA_PLATFORM": "xcb"}
        with started(["xvfb-run", "-a", "-s", "-screen 0 1280x800x24", *driver], env) as process:
            measured = json.loads(process.stdout.readline())
            server.kill()
            lost, simulated = map(json.loads, process.communicate(timeout=200)[0].splitlines())
    assert process.returncode == 0

    assert measured["platform"] == "xcb"
    assert measured["input"].startswith(server.device)
    assert measured["peak"] == pytest.approx([servers.JACK_DELAY, 1], abs=0.01)
    assert measured["delay"] == f"{servers.JACK_DELAY}.0 samples, normal"
    assert measured["curves"] == ["auto", "NLMS", "Microphone"]
    assert (measured["lost_frames"], measured["message"]) == (0, "")

    assert server.device in lost["message"]
    assert lost["peak"] == pytest.approx([servers.JACK_DELAY, 1], abs=0.01)
    assert 80 <= simulated["peak"][0] < 100
    assert simulated["message"] == ""
