"""Private JACK and PulseAudio servers whose output is wired back to their input, at 48 kHz.

PortAudio reads its environment once, so a test runs the product in a subprocess with `server.env`:

    with jack() as server:
        subprocess.run([sys.executable, "-m", "rtflms", "live", ...], env=server.env)

JACK has room for eight server names, and a killed server keeps its place. So each test module uses
one fixed name, and marks its tests with `xdist_group` so that no two of them use it at once.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

SAMPLERATE = 48_000
JACK_DELAY = 512
"""The JACK loopback's delay at a block size of 256."""

_START_SECONDS = 20


@dataclass(frozen=True)
class Server:
    device: str
    """What to give as --input and --output."""
    env: dict[str, str]
    process: subprocess.Popen

    def kill(self):
        self.process.kill()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)


def without_sound(folder):
    """An environment that hides the sound servers of whoever runs the tests."""
    return os.environ | {
        "JACK_DEFAULT_SERVER": "rtflms-absent",
        "JACK_NO_START_SERVER": "1",
        "JACK_NO_AUDIO_RESERVATION": "1",
        "PULSE_SERVER": f"unix:{folder}/socket",
    }


def require(*programs):
    """Skip a test that lacks a program. In CI it fails, or a green run would prove nothing."""
    if missing := [program for program in programs if not shutil.which(program)]:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"not installed: {', '.join(missing)}")


@contextmanager
def jack(name="rtflms-tests", env=None, looped=True):
    """The device "system": each of two outputs comes back on the input of the same number.

    Without `looped` it has one silent input instead. Give another server's `env` to have both.
    """
    with tempfile.TemporaryDirectory() as folder:
        env = (env or without_sound(folder)) | {"JACK_DEFAULT_SERVER": name}
        # In synchronous mode the server waits for a late client, so a busy machine loses nothing.
        server = ["jackd", "--name", name, "--no-realtime", "--sync", "--port-max", "32"]
        driver = ["-d", "dummy", f"-r{SAMPLERATE}", "-p256", "-P2"]
        driver += ["-C0", "--monitor"] if looped else ["-C1"]
        with _running([*server, *driver], env, folder, ["jack_lsp"], "playback_2") as process:
            yield Server("system", env, process)


@contextmanager
def room(server):
    """The device "room" on a JACK server: 2 outputs heard on 4 inputs, as jack_room.py has them."""
    command = [sys.executable, Path(__file__).with_name("jack_room.py")]
    with (
        tempfile.TemporaryDirectory() as folder,
        _running(command, server.env, folder, ["jack_lsp"], "room:mic_4") as process,
    ):
        yield Server("room", server.env, process)


@contextmanager
def pulse(channels=1):
    """The device "pulse": a null sink, heard through its monitor."""
    with tempfile.TemporaryDirectory() as folder:
        homes = ("XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "PULSE_RUNTIME_PATH", "PULSE_STATE_PATH")
        env = without_sound(folder) | dict.fromkeys(homes, folder)
        sink = f"sink_name=loop format=float32le rate={SAMPLERATE} channels={channels}"
        command = [
            *("pulseaudio", "-n", "--daemonize=no", "--use-pid-file=no", "--exit-idle-time=-1"),
            *("--realtime=no", "--high-priority=no", "--disable-shm=yes"),
            f"--load=module-native-protocol-unix socket={folder}/socket",
            # A sink that may rewind keeps shifting its delay.
            f"--load=module-null-sink {sink} norewinds=1",
        ]
        alone = env | {"HOME": folder, "DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/none"}
        probe = ["pactl", "list", "short", "sources"]
        with _running(command, alone, folder, probe, "loop.monitor") as process:
            yield Server("pulse", env, process)


@contextmanager
def _running(command, env, folder, probe, sign_of_life):
    require(command[0], probe[0])
    log = Path(folder, "log")
    with log.open("w") as output:
        process = subprocess.Popen(command, env=env, stdout=output, stderr=subprocess.STDOUT)
    try:
        deadline = time.monotonic() + _START_SECONDS
        while sign_of_life not in _output_of(probe, env):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()}")
            time.sleep(0.03)
        yield process
    finally:
        process.send_signal(signal.SIGCONT)
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
        process.kill()
        process.wait()


def _output_of(command, env):
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=10).stdout
