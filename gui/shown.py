"""What is on show: the estimates, the true path and the kept traces."""

import operator
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass

from rtflms.analysis import Curve, Response
from rtflms.analysis import trace as analysis
from rtflms.engine.snapshot import EchoPath, Snapshot, Trace
from rtflms.files.traces import trace_of

from .choice import Choice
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
    microphone: int | None = None
    """For the main estimate of one path among several."""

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


class RunPaths:
    """A run's curves. Each is made once for each result, so that plots can tell what is new."""

    def __init__(self, choice: Choice, calibration_of: Callable[[Snapshot, int], Curve | None]):
        self._choice, self._calibration_of = choice, calibration_of
        self._key: tuple[object, ...] = ()
        self._shown: list[Shown] = []
        self._subjects: dict[str, tuple[tuple[object, ...], analysis.Trace]] = {}

    def of(self, snapshot: Snapshot, unpenalised: bool, taken: Container[str]) -> list[Shown]:
        """The current path's estimates and true path, and the main estimate of each other one.

        `taken` holds the names of the kept traces.
        """
        choice, known = self._choice, self._subjects
        chosen, self._subjects = choice.among(snapshot), {}
        focus = choice.focus(snapshot)

        def estimate(trace: Trace, path: EchoPath | None, microphone: int) -> Shown:
            result = trace.result
            name = path.name if path else ALGORITHMS[result.algorithm]
            name += " in this run" * (name in taken)
            source = result, self._calibration_of(snapshot, microphone)
            old_source, subject = known.get(name, ((), None))
            if subject is None or not same_objects(source, old_source):
                subject = trace_of(result, name, source[1])
            self._subjects[name] = source, subject
            ink = choice.ink(path) if path else result.algorithm
            return Shown(subject, ink, trace=trace, microphone=path.microphone if path else None)

        current, microphone = next(iter(chosen), None), choice.current[1]
        estimates = [
            estimate(trace, None if rank else current, microphone)
            for rank, trace in enumerate(focus.traces)
        ]
        others = [estimate(path.traces[0], path, path.microphone) for path in chosen[1:]]
        key = unpenalised, focus.true_path, *(one.subject for one in estimates)
        if not same_objects(key, self._key):
            self._key = key
            self._shown = [*(_unpenalised(estimates) if unpenalised else []), *_true_path(focus)]
        return [*estimates, *self._shown, *others]


def _unpenalised(paths: Sequence[Shown]) -> list[Shown]:
    """The taps of `auto` before any penalty, if it is among these estimates."""
    return [
        Shown(
            analysis.Trace(UNPENALISED, taps, calibration=path.subject.calibration), "unpenalised"
        )
        for path in paths
        if (taps := path.subject.unpenalised)
    ]


def _true_path(snapshot: Snapshot) -> list[Shown]:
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
