"""Long recorded runs on JACK: python -m benchmarks.live [--seconds N] [--only NAME] [--taps N]

One run is on a loopback. The other is in a room of 2 outputs and 4 inputs, with known delays.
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
from contextlib import nullcontext
from pathlib import Path

from .measure import Row, print_table

SECONDS = 600.0
# Memory is compared from here on, once the delay is found and the buffers have their sizes.
_SETTLED_SHARE = 0.2
_POLL_SECONDS = 0.005
_DELAY_TOLERANCE_SAMPLES = 0.05


def rows(seconds: float = SECONDS, in_room: bool = False, taps: int | None = None) -> Iterator[Row]:
    """Run for this long, and yield what was lost, how full the ring got and how memory grew."""
    from servers import jack, room

    # PortAudio reads the server's name from the environment once, so the run needs its own process.
    script = f"from benchmarks.live import _measure; _measure({seconds!r}, {in_room}, {taps})"
    with jack("rtflms-benchmark") as server, room(server) if in_room else nullcontext():
        figures = subprocess.check_output(
            [sys.executable, "-c", script], env=server.env, cwd=Path(__file__).parents[1]
        )
    yield from (Row(*row) for row in json.loads(figures))


def resident_mb() -> float:
    """This process's memory now, on Linux."""
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def _measure(seconds: float, in_room: bool, taps: int | None) -> None:
    import resource

    import jack_room
    import numpy as np
    from servers import JACK_DELAY

    from rtflms.analysis import Response, misalignment
    from rtflms.cli.allocator import keep_little
    from rtflms.engine import Session
    from rtflms.settings import Settings

    keep_little()  # as `rtflms live --headless` does
    device, delays, gains = "system", np.zeros((1, 1), int), np.ones((1, 1))
    if in_room:
        device, delays, gains = jack_room.NAME, jack_room.DELAYS, jack_room.GAINS
    inputs, outputs = (tuple(range(1, count + 1)) for count in delays.shape)
    settings = Settings(
        input=device,
        output=device,
        input_channel=inputs,
        output_channel=outputs,
        seconds=seconds,
        taps=taps,
    )
    settled_mb = latest_mb = 0.0
    snapshots, load, cpu_began = 0, 0.0, None
    with tempfile.TemporaryDirectory() as folder:
        session = Session("live", settings, record=Path(folder, "take.wav"))
        session.start()
        seen = session.snapshot
        while (snapshot := session.snapshot).state != "finished":
            if cpu_began is None and snapshot.state == "running":
                cpu_began = time.process_time()
            if snapshot is not seen and _SETTLED_SHARE * seconds < snapshot.seconds < seconds:
                latest_mb = resident_mb()
                settled_mb = settled_mb or latest_mb
                snapshots, load = snapshots + 1, max(load, snapshot.load)
            seen = snapshot
            time.sleep(_POLL_SECONDS)
    if snapshot.error:
        raise snapshot.error
    core = (time.process_time() - (cpu_began or 0)) / seconds
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    errors, right = [], 0
    for path in snapshot.paths:
        place = path.microphone - 1, path.loudspeaker - 1
        truth = Response([gains[place]], snapshot.samplerate, JACK_DELAY + delays[place])
        errors.append(10 * np.log10(misalignment(path.result.response, truth) + 1e-20))
        on_time = abs((path.result.delay or 0) - truth.offset) < _DELAY_TOLERANCE_SAMPLES
        right += on_time and path.result.polarity == np.sign(gains[place]).item()
    run = f"Live{', 2 by 4' * in_room}, {seconds:g} s"
    figures = [
        Row(f"{run}: frames lost by rtflms", snapshot.lost_frames, "", "<= 0"),
        Row(f"{run}: dropouts, counting those that JACK flags", snapshot.dropouts),
        Row(f"{run}: peak ring fill", 100 * snapshot.peak_ring_fill, "%", "< 25"),
        Row(f"{run}: highest worker load, once settled", 100 * load, "%"),
        Row(f"{run}: the whole process's share of one core", 100 * core, "%", "< 50"),
        Row(f"{run}: memory growth, once settled", latest_mb - settled_mb, "MB", "< 10"),
        Row(f"{run}: memory", latest_mb, "MB"),
        Row(f"{run}: peak memory", peak_mb, "MB", "< 1000" if in_room else "< 300"),
        Row(f"{run}: snapshots", snapshots / (1 - _SETTLED_SHARE) / seconds, "a second", ">= 30"),
        Row(f"{run}: paths with the right delay and polarity", int(right), "", f">= {delays.size}"),
        Row(f"{run}: misalignment, at worst", float(max(errors)), "dB", "< -60"),
    ]
    print(json.dumps(figures))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=SECONDS)
    parser.add_argument("--only", choices=("loopback", "room"))
    parser.add_argument("--taps", type=int)
    arguments = parser.parse_args()
    names = [arguments.only] if arguments.only else ["loopback", "room"]
    runs = (rows(arguments.seconds, name == "room", arguments.taps) for name in names)
    sys.exit(not print_table(row for run in runs for row in run))
