"""What the benchmarks share: a measured row, a fair comparison, and a table."""

import operator
import os
import statistics
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

Job = Callable[[], object]

_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}


class Row(NamedTuple):
    """One figure. Its target reads like "<= 2" or ">= 1.5"; a figure may have none."""

    what: str
    value: float
    unit: str = ""
    target: str | None = None

    @property
    def holds(self) -> bool:
        """Whether the figure meets its target, if it has one."""
        if not self.target:
            return True
        comparison, bound = self.target.split()
        return bool(_COMPARISONS[comparison](self.value, float(bound)))


def as_installed() -> dict[str, str]:
    """The environment for timing a start: one in which Python keeps its bytecode, as pip does."""
    return {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}


def cpu_seconds(job: Job) -> float:
    """The processor time that one call takes, over all this process's threads."""
    start = time.process_time()
    job()
    return time.process_time() - start


def cost_ratio(job: Job, baseline: Job, rounds: int = 5) -> float:
    """How many times the baseline's processor time the job takes.

    After a warm-up the two run in turn, so that a change in clock speed or load meets both. The
    result is the median over the rounds.
    """
    job(), baseline()
    return statistics.median(cpu_seconds(job) / cpu_seconds(baseline) for _ in range(rounds))


def print_table(rows: Iterable[Row]) -> bool:
    """Print a Markdown table, each row as it is measured, and return whether all hold."""
    print("| What | Measured | Target | |\n|---|---:|---|---|")
    all_hold = True
    for row in rows:
        value = f"{row.value:,.0f}" if abs(row.value) >= 100 else f"{row.value:.3g}"
        verdict = ("met" if row.holds else "**missed**") if row.target else ""
        measured = f"{value} {row.unit}".strip()
        print(f"| {row.what} | {measured} | {row.target or ''} | {verdict} |", flush=True)
        all_hold &= row.holds
    return all_hold
