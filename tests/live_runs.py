"""Running `rtflms live` beside a sound server, as a user would."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
from servers import SAMPLERATE
from sessions import PATIENCE_SECONDS, wait_for

RTFLMS = Path(sys.executable).with_name("rtflms")
FRAME_BYTES = 8


def rtflms(env, *arguments):
    command = [RTFLMS, *map(str, arguments)]
    return subprocess.run(
        command, env=env, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )


class Results:
    """What --out wrote."""

    def __init__(self, folder):
        self.summary = json.loads((folder / "summary.json").read_text())
        self.taps, _ = soundfile.read(folder / "impulse_response.wav", dtype="float32")
        self.codes = [finding["code"] for finding in self.summary["findings"]]

    def loopback_error_db(self):
        """The misalignment against one unit tap at the delay that was reported."""
        error = self.taps.astype(float)
        error[round(self.summary["delay_samples"]) - self.summary["offset_samples"]] -= 1
        return 10 * np.log10(np.sum(error**2) + 1e-30)


class LiveRun:
    """A headless run that records to `take` and writes its results to `out`."""

    def __init__(self, server, folder, options):
        self.take, self.out, self._log = folder / "take.wav", folder / "out", folder / "log"
        self._env = server.env
        devices = ["--input", server.device, "--output", server.device, "--samplerate", SAMPLERATE]
        files = ["--record", self.take, "--out", self.out]
        command = [RTFLMS, "live", "--headless", *map(str, [*devices, *files, *options])]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(command, env=server.env, stdout=log, stderr=log)

    @property
    def said(self):
        return " ".join(self._log.read_text().split())

    @property
    def recorded_seconds(self):
        return self.take.stat().st_size / FRAME_BYTES / SAMPLERATE if self.take.exists() else 0

    @property
    def reported_seconds(self):
        """How much audio the latest line of progress says has been processed."""
        return max(map(float, re.findall(r"([\d.]+) s of ", self.said)), default=0)

    def reach(self, seconds):
        """Wait until this much has been recorded."""
        wait_for(lambda: self.recorded_seconds >= seconds or self.process.poll() is not None)
        assert self.process.poll() is None, self.said

    def results(self, status=0):
        assert self.process.wait(PATIENCE_SECONDS) == status, self.said
        return Results(self.out)

    def replayed(self):
        out = self.out.with_name("replayed")
        done = rtflms(self._env, "replay", self.take, "--out", out)
        assert done.returncode == 0, done.stderr
        return Results(out)


@contextmanager
def live(server, folder, *options):
    run = LiveRun(server, folder, options)
    try:
        yield run
    finally:
        run.process.kill()
        run.process.wait()


def play(scenario, server, folder):
    """Run a function of live/scenarios.py in a process of its own, where it can reach `server`."""
    script = Path(__file__).parent / "live" / "scenarios.py"
    done = subprocess.run(
        [sys.executable, script, scenario, str(server.process.pid)],
        env=server.env | {"PYTHONPATH": str(script.parents[1])},
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE_SECONDS,
    )
    assert done.returncode == 0, done.stderr
