"""Benchmarks. Each module has `rows()`, and runs by itself as `python -m benchmarks.NAME`."""

import sys
from pathlib import Path

# For the tests' sound servers. As a package, `tests` is hidden by those that some wheels install.
sys.path.append(str(Path(__file__).parents[1] / "tests"))
