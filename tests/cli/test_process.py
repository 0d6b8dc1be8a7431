"""What only a process of its own can show: signals, imports, memory, terminals and devices."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
import servers
import soundfile
from PIL import Image
from windows import STOP_SIGNALS, lacks, posix_signals, send

from rtflms.engine.stopping import stopping_by

RTFLMS = [sys.executable, "-m", "rtflms"]
QUICK = ["simulate", "--headless", "--path", "hybrid", "--seconds", "3"]
SPAWNING = (
    "import multiprocessing, rtflms.cli; "
    "multiprocessing.set_start_method('spawn'); rtflms.cli.main()"
)


def run(*arguments, **options):
    return subprocess.run(arguments, capture_output=True, text=True, timeout=240, **options)


@contextmanager
def started(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    with subprocess.Popen([*RTFLMS, *arguments], start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for_audio(folder):
    deadline = time.monotonic() + 200
    while not any(file.stat().st_size > 400_000 for file in folder.rglob(".residual*")):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def write_long_echo(file, minutes):
    reference = np.random.default_rng(0).normal(0, 0.1, 60 * 16000)
    with soundfile.SoundFile(file, "w", 16000, 2, "PCM_16") as recording:
        for _ in range(minutes):
            recording.write(np.c_[reference, 0.5 * np.roll(reference, 100)])


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "numba", "rich", "PySide6"}),
        (QUICK, {"PySide6", "sounddevice", "matplotlib", "scipy.signal"}),
        ([*QUICK, "--out", "out"], {"PySide6", "matplotlib.pyplot", "scipy.signal"}),
    ],
)
def test_a_command_loads_only_what_it_needs(tmp_path, arguments, unwanted):
    done = run(sys.executable, "-X", "importtime", *RTFLMS[1:], *arguments, cwd=tmp_path)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "click" in loaded
    assert not loaded & unwanted


@posix_signals
@pytest.mark.parametrize("name", STOP_SIGNALS)
def test_a_signal_ends_the_run_with_its_results(tmp_path, name):
    with started(*QUICK, "--seconds", "1e6", "--json", "--out", tmp_path) as process:
        wait_for_audio(tmp_path)
        send(process, name)
        send(process, name)
        out, err = process.communicate(timeout=60)
    summary = json.loads(out)
    assert process.returncode == 0, err
    assert summary == json.loads((tmp_path / "summary.json").read_text())
    assert soundfile.info(tmp_path / "residual.wav").duration == pytest.approx(summary["seconds"])


@posix_signals
def test_a_hang_up_stops_nothing_under_nohup():
    stops, before = [], signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with stopping_by(lambda: stops.append(True)):
            signal.raise_signal(signal.SIGHUP)
            signal.raise_signal(signal.SIGTERM)
    finally:
        signal.signal(signal.SIGHUP, before)
    assert len(stops) == 1


@pytest.mark.parametrize(
    ("arguments", "result"),
    [
        ([*QUICK, "--level", "-3"], "summary.json"),
        (["replay", ".", "--alpha", "1"], "results.csv"),
    ],
)
def test_output_that_nobody_reads_costs_no_result(tmp_path, echo_files, arguments, result):
    echo_files()
    reading, writing = os.pipe()
    os.close(reading)
    with started(*arguments, "--out", "out", cwd=tmp_path, stdout=writing, stderr=writing) as child:
        os.close(writing)
        assert child.wait(240) == 0
    assert (tmp_path / "out" / result).exists()


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_summary_that_the_disk_will_not_take_is_an_error(tmp_path):
    with (
        Path("/dev/full").open("w") as full,
        started(*QUICK, "--out", tmp_path, stdout=full) as process,
    ):
        assert "standard output: No space left" in process.communicate(timeout=240)[1]
    assert process.returncode == 2
    assert (tmp_path / "summary.json").exists()


def test_spawned_workers_and_a_local_code_page_keep_every_name(tmp_path, echo_files):
    echo_files("会議室")
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = run(sys.executable, "-c", SPAWNING, "replay", tmp_path, env=env, encoding="utf-8")
    assert "会議室_mic.wav,会議室_ref.wav,ok," in done.stdout


@posix_signals
def test_ctrl_c_while_workers_are_spawned_breaks_none(tmp_path, echo_files):
    echo_files("in/a")
    echo_files("in/b")
    # A spawned worker runs the main script before anything else.
    script = tmp_path / "script.py"
    script.write_text(
        "import os, signal\n"
        "if __name__ != '__main__':\n"
        "    os.killpg(0, signal.SIGINT)\n"
        "else:\n"
        f"    {SPAWNING}\n"
    )
    done = run(sys.executable, script, "replay", tmp_path / "in", "--json", start_new_session=True)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (0, "2 skipped")
    assert "Traceback" not in done.stderr


@posix_signals
@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP"])
def test_a_signal_in_a_folder_keeps_the_table(tmp_path, name):
    write_long_echo(tmp_path / "0.wav", 5)
    for copy in range(1, 4 * os.cpu_count()):
        (tmp_path / f"{copy}.wav").hardlink_to(tmp_path / "0.wav")
    with started("replay", tmp_path, "--json", "--out", tmp_path / "out") as process:
        wait_for_audio(tmp_path)
        send(process, name)
        out, err = process.communicate(timeout=60)
    assert process.returncode == 0, err
    assert {"stopped", "skipped"} <= {entry["status"] for entry in json.loads(out)}
    assert (tmp_path / "out" / "results.csv").exists()


@lacks("getrusage")
def test_five_times_the_audio_takes_no_more_memory(tmp_path):
    # A child's peak starts from its parent's size, so a small process stands in between.
    peak = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    kilobytes = {}
    for minutes in (1, 2, 10):  # the first may have to compile
        write_long_echo(tmp_path / "a.wav", minutes)
        replay = [*RTFLMS, "replay", "a.wav", "--out", "out", "--overwrite"]
        done = run(sys.executable, "-c", peak, *replay, cwd=tmp_path, check=True)
        kilobytes[minutes] = int(done.stdout.split()[-1])
    assert soundfile.info(tmp_path / "out" / "residual.wav").duration == 600
    assert kilobytes[10] - kilobytes[2] < 13_000


@lacks("pseudo-terminals")
def test_a_terminal_shows_a_bar_and_keeps_standard_output_pure():
    ours, theirs = os.openpty()
    shown = b""
    env = os.environ | {"TERM": "xterm", "COLUMNS": "100", "PYTHONUTF8": "1"}
    with started("--headless", "--json", stderr=theirs, env=env) as process:
        os.close(theirs)
        with suppress(OSError):  # which is how a terminal says that it has closed
            while chunk := os.read(ours, 4096):
                shown += chunk
        os.close(ours)
        assert json.loads(process.stdout.read())["algorithm"] == "auto"
    assert "━" in shown.decode()
    assert "Misalignment" in shown.decode()


def test_a_screenshot_needs_no_display(tmp_path, echo_files):
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    env = {name: value for name, value in os.environ.items() if name not in screens}
    flags = ["--speed", "10", "--json", "--screenshot", tmp_path / "a.png"]
    done = run(*RTFLMS, "replay", *echo_files(), *flags, env=env)
    assert json.loads(done.stdout)["delay_samples"] == pytest.approx(100, abs=0.05)
    assert Image.open(tmp_path / "a.png").size == (1280, 720)


def test_devices_lists_a_real_server():
    with servers.jack("rtflms-cli") as server:
        table = run(*RTFLMS, "devices", env=server.env).stdout
        listed = json.loads(run(*RTFLMS, "devices", "--json", env=server.env).stdout)
    row = next(line for line in table.splitlines() if " system " in line)
    assert "JACK" in row
    assert " 48000" in row
    assert [device["output_channels"] for device in listed if device["name"] == "system"] == [2]


def test_a_missing_device_is_status_4(tmp_path):
    flags = ["--headless", "--json", "--input", "no such card"]
    done = run(*RTFLMS, "live", *flags, env=servers.without_sound(tmp_path))
    assert (done.returncode, done.stdout) == (4, "")
    assert "input device" in done.stderr
