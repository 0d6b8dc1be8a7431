"""Each input's microphone calibration, and the measurement that came in by it."""

from dataclasses import replace
from hashlib import sha256

from rtflms.analysis import Curve
from rtflms.analysis.trace import Trace
from rtflms.engine import Snapshot
from rtflms.files.project import from_json, to_json
from rtflms.files.traces import trace_of
from rtflms.settings import Settings, Source

from .memory import Memory
from .names import ALGORITHMS, SOURCES


def input_name(source: Source, settings: Settings) -> str:
    """The device and the channel by which the microphone comes in."""
    device = (settings.input or "Default input") if source == "live" else SOURCES[source]
    channel = settings.input_channel or (1 if source == "live" else None)
    return f"{device}, channel {channel}" if channel and source != "simulate" else device


class Inputs:
    """The curves are remembered, and not their files' names, since a file may move."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._curves: dict[str, Curve | None] = {}

    def calibration(self, name: str) -> Curve | None:
        """That of the input of this name."""
        if name not in self._curves:
            try:
                self._curves[name] = from_json(self._memory.recall(_key(name), ""), Curve)
            except ValueError:  # nothing is stored
                self._curves[name] = None
        return self._curves[name]

    def calibrate(self, name: str, curve: Curve | None) -> None:
        self._curves[name] = curve
        self._memory.keep(_key(name), to_json(curve).decode() if curve else "")

    def calibration_of(self, snapshot: Snapshot) -> Curve | None:
        """That of the input which a run listens to."""
        return self.calibration(input_name(snapshot.source, snapshot.settings))

    def measurement(self, snapshot: Snapshot) -> Trace | None:
        """The main estimate as a trace to keep, if it has a path."""
        result = snapshot.traces[0].result if snapshot.traces else None
        if result is None or not result.impulse_response.any():
            return None
        name = f"{ALGORITHMS[result.algorithm]} at {snapshot.seconds:.1f} s"
        trace = trace_of(result, name, self.calibration_of(snapshot))
        return replace(trace, input=input_name(snapshot.source, snapshot.settings))


def _key(name: str) -> str:
    """A device's name may hold slashes, which would part a key into groups."""
    return f"calibrations/{sha256(name.encode(errors='replace')).hexdigest()[:16]}"
