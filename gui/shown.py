"""What is on show: the estimates, the true path and the kept traces."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass

from rtflms.analysis import Curve, Response
from rtflms.analysis import trace as analysis
from rtflms.engine.snapshot import Snapshot, Trace
from rtflms.files.traces import trace_of

from .names import ALGORITHMS, TRUE_PATH, UNPENALISED
from .theme import Stroke, kept_ink


@dataclass(frozen=True, eq=False)
class Shown:
    """One path, with what the plots need to colour it."""

    subject: analysis.Trace
    ink: str
    stroke: Stroke = "solid"
    trace: Trace | None = None
    """For an estimate: its result and its history."""
    kept: bool = False

    @property
    def name(self) -> str:
        return self.subject.name

    @property
    def has_taps(self) -> bool:
        return isinstance(self.subject.source, Response)

    @property
    def response(self) -> Response:
        """The taps of a path that has them, with no gate."""
        assert self.subject.whole
        return self.subject.whole


@dataclass(frozen=True)
class Scene:
    """All that the side plots draw."""

    snapshot: Snapshot
    paths: Sequence[Shown]
    """Those that are not hidden."""
    chosen: Shown | None
    """For a plot of one path alone: the selected trace, or else the first."""
    reference_ms: float
    locked: bool
    markers_hz: Sequence[float]


def estimates(snapshot: Snapshot, calibration: Curve | None) -> list[Shown]:
    """Each algorithm's taps, the main one first."""
    return [
        Shown(
            trace_of(result, ALGORITHMS[result.algorithm], calibration),
            result.algorithm,
            trace=trace,
        )
        for trace in snapshot.traces
        for result in (trace.result,)
    ]


def unpenalised(paths: Sequence[Shown]) -> list[Shown]:
    """The taps of `auto` before any penalty, if it is among these estimates."""
    return [
        Shown(
            analysis.Trace(UNPENALISED, taps, calibration=path.subject.calibration), "unpenalised"
        )
        for path in paths
        if (taps := path.subject.unpenalised)
    ]


def true_path(snapshot: Snapshot) -> list[Shown]:
    """The simulated path, if there is one."""
    path = snapshot.true_path
    return [Shown(analysis.Trace(TRUE_PATH, path), "truth", "broad")] if path else []


def kept(traces: Sequence[analysis.Trace]) -> list[Shown]:
    """The user's own."""
    return [
        Shown(one, kept_ink(one), "dashed" if one.target else "solid", kept=True) for one in traces
    ]


def own_reference_ms(paths: Sequence[Shown]) -> float:
    """The delay of the first path that has one, as it was measured."""
    for path in paths:
        if path.trace and (delay := path.trace.result.delay) is not None:
            return 1000 * delay / path.trace.result.samplerate
        if not path.trace and (path.has_taps or path.subject.arrival_ms):
            return path.subject.arrival_ms
    return 0.0


def same_objects(now: Sequence[object], before: Sequence[object]) -> bool:
    """Whether nothing has been replaced. What never changes need not be compared in depth."""
    return len(now) == len(before) and all(map(operator.is_, now, before))
