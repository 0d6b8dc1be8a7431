"""scripts/setup.sh, with stand-ins for the programs that would change the machine."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "scripts" / "setup.sh"

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it is a POSIX shell script")


@pytest.fixture
def set_up(tmp_path):
    (tmp_path / "pyproject.toml").write_text("first")
    (tmp_path / "bin").mkdir()

    def run(installed, apt_status=0):
        programs = {
            "dpkg-query": f"echo '{installed}'",
            "apt-get": f'echo apt-get "$@" >>calls; exit {apt_status}',
            "python": 'echo python "$@" >>calls',
            "pip": "true",
            "id": "echo 0",
        }
        for name, body in programs.items():
            (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / "bin" / name).chmod(0o755)
        (tmp_path / "calls").write_text("")
        env = os.environ | {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}", "VENV": "."}
        done = subprocess.run(["sh", SCRIPT, "run"], cwd=tmp_path, env=env, capture_output=True)
        assert (done.returncode, done.stdout) == (0, b"")
        return done.stderr.decode(), (tmp_path / "calls").read_text()

    return run


def test_it_installs_only_what_is_missing_and_says_so(set_up, tmp_path):
    said, calls = set_up("installed libglib2.0-0t64 libglib2.0-0 (= 2.84)\nconfig-files libgl1")
    missing = said.splitlines()[0].partition("packages:")[2]
    assert {"libportaudio2", "libgl1"} <= set(missing.split())
    assert "libglib2.0-0" not in missing
    assert missing in calls
    assert "pip install" in calls
    everything = f"installed libglib2.0-0 {missing}"
    assert set_up(everything) == ("", "")
    (tmp_path / "pyproject.toml").write_text("second")
    assert "pip install" in set_up(everything)[1]


def test_where_it_cannot_install_it_prints_the_command(set_up):
    said, _ = set_up("", apt_status=100)
    assert "sudo sh -c 'apt-get update && apt-get install -y libportaudio2 " in said
