"""A long live run on a JACK loopback, recorded as it goes: python -m benchmarks.live [--seconds N]

It needs Linux and jackd, and starts a server of its own.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from .measure import Row, print_table

SECONDS = 600.0
# Memory is compared from here on, once the delay is found and the buffers have their sizes.
_SETTLED_SHARE = 0.2
_POLL_SECONDS = 0.005


def rows(seconds: float = SECONDS) -> Iterator[Row]:
    """Run for this long, and yield what was lost, how full the ring got and how memory grew."""
    from tests.servers import jack

    # PortAudio reads the server's name from the environment once, so the run needs its own process.
    script = f"from benchmarks.live import _measure; _measure({seconds!r})"
    with jack("rtflms-benchmark") as server:
        figures = subprocess.check_output(
            [sys.executable, "-c", script], env=server.env, cwd=Path(__file__).parents[1]
        )
    yield from (Row(*row) for row in json.loads(figures))


def resident_mb() -> float:
    """This process's memory now, on Linux."""
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def _measure(seconds: float) -> None:
    import numpy as np

    from rtflms.analysis import Response, misalignment
    from rtflms.engine import Session
    from rtflms.settings import Settings
    from tests.servers import JACK_DELAY

    settings = Settings(input="system", output="system", blocksize=256, seconds=seconds)
    settled_mb = latest_mb = 0.0
    snapshots, load = 0, 0.0
    with tempfile.TemporaryDirectory() as folder:
        session = Session("live", settings, record=Path(folder, "take.wav"))
        session.start()
        seen = session.snapshot
        while (snapshot := session.snapshot).state != "finished":
            if snapshot is not seen and _SETTLED_SHARE * seconds < snapshot.seconds < seconds:
                latest_mb = resident_mb()
                settled_mb = settled_mb or latest_mb
                snapshots, load = snapshots + 1, max(load, snapshot.load)
            seen = snapshot
            time.sleep(_POLL_SECONDS)
    if snapshot.error:
        raise snapshot.error
    truth = Response(np.ones(1), snapshot.samplerate, JACK_DELAY)
    error = misalignment(snapshot.traces[0].result.response, truth)
    run = f"Live, {seconds:g} s"
    figures = [
        Row(f"{run}: frames lost by rtflms", snapshot.lost_frames, "", "<= 0"),
        Row(f"{run}: dropouts, counting those that JACK flags", snapshot.dropouts),
        Row(f"{run}: peak ring fill", 100 * snapshot.peak_ring_fill, "%", "< 25"),
        Row(f"{run}: highest worker load, once settled", 100 * load, "%"),
        Row(f"{run}: memory growth, once settled", latest_mb - settled_mb, "MB", "< 10"),
        Row(f"{run}: memory", latest_mb, "MB", "< 300"),
        Row(f"{run}: snapshots", snapshots / (1 - _SETTLED_SHARE) / seconds, "a second", ">= 30"),
        Row(f"{run}: misalignment", float(10 * np.log10(error + 1e-20)), "dB", "< -60"),
    ]
    print(json.dumps(figures))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=SECONDS)
    sys.exit(not print_table(rows(parser.parse_args().seconds)))
