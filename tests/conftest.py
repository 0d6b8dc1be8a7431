import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import settings

# No test opens a window on the desktop of whoever runs it.
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

# An installed wheel is tested in place of the checkout, in child processes too. So the checkout,
# which `benchmarks` needs, comes last.
sys.path.append(str(Path(__file__).parents[1]))
os.environ["PYTHONSAFEPATH"] = "1"

settings.register_profile("rtflms", derandomize=True, deadline=None, database=None)
settings.load_profile("rtflms")


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture(autouse=True)
def _forget_own_algorithms():
    from rtflms.algorithms import ALGORITHMS

    yield
    for name in [name for name, one in ALGORITHMS.items() if one.estimator]:
        del ALGORITHMS[name]


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run an `rtflms` command line in this process, in the test's own folder."""
    from rtflms.cli import execute

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = execute([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def echo_files(tmp_path):
    """Write NAME_ref.wav and NAME_mic.wav: noise, and the same at half the gain and later."""

    def write(name="a", delay=100, seconds=3, rate=8000):
        rng = np.random.default_rng(delay)
        reference = 0.1 * rng.standard_normal(seconds * rate)
        microphone = 0.5 * np.pad(reference, (delay, 0))[: len(reference)]
        microphone += 1e-4 * rng.standard_normal(len(reference))
        files = [tmp_path / f"{name}_{side}.wav" for side in ("ref", "mic")]
        files[0].parent.mkdir(parents=True, exist_ok=True)
        for file, samples in zip(files, (reference, microphone), strict=True):
            soundfile.write(file, samples, rate, "FLOAT")
        return files

    return write


@pytest.fixture
def public_data():
    """Public recordings that are too large, or not ours, to keep in the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public recordings are not beside this checkout")
    return folder
