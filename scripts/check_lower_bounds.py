"""Run the tests with every dependency at its lower bound. Arguments go to pytest.

Those releases have wheels for Python 3.11 and 3.12, so run this with one of the two.
"""

import os
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]


def main() -> int:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    pins = [
        f"{requirement.name}=={bound.version}"
        for requirement in map(Requirement, project["dependencies"])
        for bound in requirement.specifier
        if bound.operator == ">="
    ]
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True)
        python = Path(folder, "bin", "python")
        install = [python, "-m", "pip", "install", "--quiet", *pins]
        subprocess.run([*install, "-e", ".[test]"], cwd=ROOT, check=True)
        # The checkout's own cache belongs to another numba.
        env = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, "cache"))}
        return subprocess.run([python, "-m", "pytest", *sys.argv[1:]], cwd=ROOT, env=env).returncode


if __name__ == "__main__":
    sys.exit(main())
