"""Each input's microphone calibration, and the measurement that came in by it."""

from dataclasses import replace
from hashlib import sha256

from rtflms.analysis import Curve
from rtflms.analysis.trace import Trace
from rtflms.engine.snapshot import EchoPath, Snapshot
from rtflms.files.project import from_json, to_json
from rtflms.files.traces import trace_of
from rtflms.settings import Settings, Source, listed

from .choice import Ends, ends_of
from .memory import Memory
from .names import ALGORITHMS, SOURCES


def input_name(source: Source, settings: Settings, microphone: int | None = None) -> str:
    """The device and the channel by which a microphone comes in: one of several, or the first."""
    device = (settings.input or "Default input") if source == "live" else SOURCES[source]
    named = () if source == "simulate" else listed(settings.input_channel)
    channel = microphone or next(iter(named), 1 if source == "live" else None)
    return f"{device}, channel {channel}" if channel else device


def input_of(snapshot: Snapshot, microphone: int) -> str:
    """That of one of a run's microphones."""
    several = len(snapshot.layout.microphones) > 1
    return input_name(snapshot.source, snapshot.settings, microphone if several else None)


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

    def calibration_of(self, snapshot: Snapshot, microphone: int) -> Curve | None:
        """That of an input which a run listens to."""
        return self.calibration(input_of(snapshot, microphone))

    def calibrations(self, snapshot: Snapshot) -> dict[int, Curve | None]:
        """That of each of a run's microphones."""
        return {n: self.calibration_of(snapshot, n) for n in snapshot.layout.microphones}

    def measurements(self, snapshot: Snapshot, title: str = "") -> dict[Ends, Trace]:
        """The main estimate of each path that has taps, as a trace to keep.

        With no `title` they are named by their time.
        """
        several, traces = len(snapshot.paths) > 1, {}
        for path in snapshot.paths if several else _only_path(snapshot):
            if not (result := path.result).impulse_response.any():
                continue
            what = path.name if several else ALGORITHMS[result.algorithm]
            name = f"{what} at {snapshot.seconds:.1f} s"
            if title:
                name = f"{title}, {what.lower()}" if several else title
            trace = trace_of(result, name, self.calibration_of(snapshot, path.microphone))
            traces[ends_of(path)] = replace(trace, input=input_of(snapshot, path.microphone))
        return traces


def _only_path(snapshot: Snapshot) -> list[EchoPath]:
    (loudspeaker, *_), (microphone, *_) = snapshot.layout
    return [EchoPath(loudspeaker, microphone, snapshot.traces)] if snapshot.traces else []


def _key(name: str) -> str:
    """A device's name may hold slashes, which would part a key into groups."""
    return f"calibrations/{sha256(name.encode(errors='replace')).hexdigest()[:16]}"
