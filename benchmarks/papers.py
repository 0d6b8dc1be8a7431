"""How long the papers' sixteen panels take. Run it with `python -m benchmarks.papers`."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from .measure import Row, print_table


def rows() -> Iterator[Row]:
    """Wall time of the whole command, start-up included, once its kernels are cached."""
    _seconds("--trials", "1")
    yield Row("`rtflms experiment all`", _seconds(), "s", "<= 5")
    with tempfile.TemporaryDirectory() as out:
        yield Row("The same with `--out`: 32 figures", _seconds("--out", out), "s", "<= 15")


def _seconds(*options: str) -> float:
    command = [sys.executable, "-m", "rtflms", "experiment", "all", *options]
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    sys.exit(not print_table(rows()))
