"""A run's paths in the forms that are stored: as traces, and as taps on one time axis."""

from collections.abc import Mapping
from dataclasses import replace

from ..analysis import Curve
from ..analysis.response import lags_of
from ..analysis.trace import Trace
from ..engine.snapshot import Snapshot
from ..files.traces import trace_of
from ..identification.result import Result

Calibration = Curve | Mapping[int, Curve | None] | None
"""One for every microphone, or each microphone's under its number."""


def calibration_of(microphone: int, calibration: Calibration) -> Curve | None:
    """The curve that applies to one microphone."""
    return calibration.get(microphone) if isinstance(calibration, Mapping) else calibration


def calibration_names(snapshot: Snapshot, calibration: Calibration) -> str | None:
    """Those of the curves that apply to any microphone of a run."""
    curves = (calibration_of(number, calibration) for number in snapshot.layout.microphones)
    return ", ".join(dict.fromkeys(curve.name for curve in curves if curve)) or None


def main_results(snapshot: Snapshot) -> list[Result]:
    """The main algorithm's, for each path."""
    return [view.traces[0].result for view in snapshot.views]


def common_lags(snapshot: Snapshot) -> range:
    """The time axis that holds every path which is there."""
    results = main_results(snapshot)
    found = [result for result in results if result.delay is not None]
    return lags_of([result.response for result in found or results[:1]])


def path_traces(snapshot: Snapshot, calibration: Calibration, run: str = "") -> list[Trace]:
    """A trace for each path, numbered from 0. The name of the `run` leads each one's."""
    names = [path.name for path in snapshot.paths] if snapshot.layout.paths > 1 else [""]
    microphones = snapshot.layout.microphones
    traces = []
    for index, (name, result) in enumerate(zip(names, main_results(snapshot), strict=True)):
        curve = calibration_of(microphones[index % len(microphones)], calibration)
        trace = trace_of(result, ", ".join(filter(None, (run, name))), curve)
        traces.append(replace(trace, number=index))
    return traces
