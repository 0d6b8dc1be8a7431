"""The built wheel, installed by itself and run from outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = {"rtflms": "rtflms", "gui": "rtflms_gui", "configs": "rtflms/configs"}

pytestmark = pytest.mark.xdist_group("wheel")


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    pytest.importorskip("build")
    source, wheels, site = map(tmp_path_factory.mktemp, ("source", "wheels", "site"))
    for folder in PACKAGES:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", wheels, source)
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", site, *wheels.iterdir())
    return site


def test_it_holds_every_module_and_config(installed):
    for folder, package in PACKAGES.items():
        for file in (ROOT / folder).rglob("*"):
            if file.suffix in (".py", ".toml"):
                assert (installed / package / file.relative_to(ROOT / folder)).is_file()


def test_it_compiles_once_says_so_then_and_opens_the_window(installed, tmp_path):
    # -S leaves out the hook through which Python would find the checkout.
    path = os.pathsep.join([str(installed), sysconfig.get_path("purelib")])
    env = os.environ | {"PYTHONPATH": path, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def rtflms(*arguments):
        simulate = ["simulate", "--config", "loopback", "--seconds", "2", "--json"]
        return python("-S", installed / "bin/rtflms", *simulate, *arguments, env=env, cwd=tmp_path)

    first, second = rtflms("--headless", "--out", "out"), rtflms("--headless")
    assert first.stderr.count("Compiling") == 1
    assert "Compiling" not in second.stderr
    assert (tmp_path / "out" / "report.png").is_file()
    shown = json.loads(rtflms("--screenshot", "window.png").stdout)
    assert shown["delay_samples"] == pytest.approx(480, abs=0.05)
    assert (tmp_path / "window.png").is_file()
