"""Check that a plain `pip install` would build nothing, on every platform and Python we support."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from packaging.requirements import Requirement

PYPROJECT = Path(__file__).parents[1] / "pyproject.toml"
OLDEST_PYTHON = 11


class Platform(NamedTuple):
    name: str
    system: str
    machine: str
    tags: list[str]
    newest_python: int


def _manylinux(glibc: int, machine: str) -> list[str]:
    # pip adds the older tags by itself only for macOS and for manylinux2014.
    versions = [f"_2_{minor}" for minor in range(glibc, 16, -1)]
    return [f"manylinux{version}_{machine}" for version in (*versions, "2014")]


PLATFORMS = [
    Platform("Windows x64", "Windows", "AMD64", ["win_amd64"], 15),
    Platform("macOS 14, Apple", "Darwin", "arm64", ["macosx_14_0_arm64"], 15),
    # numba has no wheel there for later Pythons.
    Platform("macOS 13, Intel", "Darwin", "x86_64", ["macosx_13_0_x86_64"], 13),
    Platform("Debian 12, x86-64", "Linux", "x86_64", _manylinux(36, "x86_64"), 15),
    # Nor has PySide6 here. Debian 12's own Python is 3.11.
    Platform("Debian 12, aarch64", "Linux", "aarch64", _manylinux(36, "aarch64"), 13),
    Platform("Debian 13, aarch64", "Linux", "aarch64", _manylinux(41, "aarch64"), 15),
]


class NoWheelError(Exception):
    """Says which packages pip would have to build, or cannot find."""


def wanted(requirements: list[str], platform: Platform, python: str) -> list[str]:
    """Those that apply there, without their markers, which pip would judge by this machine."""
    environment = {
        "os_name": "nt" if platform.system == "Windows" else "posix",
        "sys_platform": {"Windows": "win32"}.get(platform.system, platform.system.lower()),
        "platform_system": platform.system,
        "platform_machine": platform.machine,
        "python_version": python,
        "python_full_version": f"{python}.0",
    }
    return [
        f"{one.name}{one.specifier}"
        for one in map(Requirement, requirements)
        if not one.marker or one.marker.evaluate(environment)
    ]


def resolve(requirements: list[str], platform: Platform, python: str, flag: str) -> list[Any]:
    """What pip would install there."""
    command = [sys.executable, "-m", "pip", "install", "--dry-run", "--ignore-installed", flag]
    command += ["--quiet", "--report=-", f"--python-version={python}"]
    command += [f"--platform={tag}" for tag in platform.tags]
    command += wanted(requirements, platform, python)
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise NoWheelError(done.stderr.strip())
    return json.loads(done.stdout)["install"]


def check(requirements: list[str], platform: Platform, python: str) -> None:
    wheels = resolve(requirements, platform, python, "--only-binary=:all:")
    # Unless told otherwise, pip prefers a newer source release to those wheels. It allows sources
    # for another platform only with --no-deps, so the wheels' own requirements are spelt out.
    indirect = [one for wheel in wheels for one in wheel["metadata"].get("requires_dist", [])]
    plain = resolve(requirements + indirect, platform, python, "--no-deps")
    files = [package["download_info"]["url"].rpartition("/")[2] for package in plain]
    if sources := [file for file in files if not file.endswith(".whl")]:
        raise NoWheelError(f"pip would build {', '.join(sources)}")


def main() -> int:
    requirements = tomllib.loads(PYPROJECT.read_text("utf-8"))["project"]["dependencies"]
    status = 0
    for platform in PLATFORMS:
        for minor in range(OLDEST_PYTHON, platform.newest_python + 1):
            verdict = "wheels"
            try:
                check(requirements, platform, f"3.{minor}")
            except NoWheelError as error:
                status, verdict = 1, str(error)
            print(f"{platform.name}, Python 3.{minor}: {verdict}", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
