"""How often `auto` is wrong on random ordinary jobs, and whether the error it states is true.

Run it with `python -m benchmarks.campaign`. With a seed it explains that one job.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from rtflms import identify

from .jobs import PATHS, STIMULI, make_job
from .measure import Row, print_table
from .verdict import EXACT_DB, Verdict, judge

SEEDS = range(3 * len(PATHS) * len(STIMULI))
QUICK_SEEDS = range(4 * len(STIMULI))


def run(seed: int, quick: bool = False) -> Verdict:
    job = make_job(seed, quick)
    return judge(job, identify(job.reference, job.microphone, job.rate))


def wrong_answers(verdicts: dict[int, Verdict]) -> list[str]:
    """A line for each fault."""
    return [
        f"Seed {seed}, {kind}: {detail}"
        for seed, verdict in verdicts.items()
        for kind, detail in verdict.faults.items()
    ]


def excess_db(verdicts: dict[int, Verdict]) -> NDArray[np.float64]:
    """The true error over the stated one, in each octave whose error is large enough to matter."""
    octaves = [octave for verdict in verdicts.values() for octave in verdict.octaves]
    return np.array([one.ours_db - one.stated_db for one in octaves if one.ours_db > EXACT_DB])


def rows(verdicts: dict[int, Verdict]) -> Iterator[Row]:
    every = list(verdicts.values())
    wrong = 100 * float(np.mean([bool(verdict.faults) for verdict in every]))
    yield Row(f"Wrong answers in {len(every)} jobs", wrong, "%", "<= 3")
    for kind, count in Counter(kind for v in every for kind in v.faults).most_common():
        yield Row(f"Wrong answers: {kind}", count)
    gains = [v.overall.division_db - v.overall.ours_db for v in every]
    yield Row("Closer than spectral division", float(np.median(gains)), "dB median", ">= 0")
    under = excess_db(verdicts)
    yield Row("Stated error from the true one", float(np.median(abs(under))), "dB median", "<= 4")
    yield Row("Octaves that understate it by 6 dB", 100 * float(np.mean(under > 6)), "%", "<= 10")


def explain(seed: int, quick: bool) -> bool:
    """Print all that is known of one job, and return whether its answer is right."""
    job = make_job(seed, quick)
    result = identify(job.reference, job.microphone, job.rate)
    verdict = judge(job, result)
    print(job.description)
    print(f"Truth: {len(job.path)} taps from lag {job.lag}, {job.drift_ppm:+.2f} ppm")
    print(
        f"Found: {len(result.impulse_response)} taps from lag {result.offset}, "
        f"{result.drift_ppm:+.2f} ppm, delay {result.delay}, confidence {result.confidence:.2f}"
    )
    for finding in result.findings:
        print(f"{finding.code}: {finding.message}")
    print("\n| Error in dB | Ours | Stated | Division |\n|---|---:|---:|---:|")
    for one in (verdict.overall, *verdict.octaves):
        print(f"| {one.band} | {one.ours_db:.1f} | {one.stated_db:.1f} | {one.division_db:.1f} |")
    print("", *wrong_answers({seed: verdict}) or ["The answer is right."], sep="\n")
    return not verdict.faults


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.campaign", description=__doc__)
    parser.add_argument("seed", nargs="?", type=int)
    parser.add_argument("--quick", action="store_true", help="the low rates that the tests use")
    options = parser.parse_args()
    if options.seed is not None:
        if options.seed < 0:
            parser.error("a seed cannot be negative")
        return not explain(options.seed, options.quick)
    seeds = QUICK_SEEDS if options.quick else SEEDS
    verdicts = {seed: run(seed, options.quick) for seed in seeds}
    holds = print_table(rows(verdicts))
    print("", *(f"- {line}" for line in wrong_answers(verdicts)), sep="\n")
    return not holds


if __name__ == "__main__":
    sys.exit(main())
