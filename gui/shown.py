"""The impulse responses on show: the estimates, the true path and the overlays."""

from dataclasses import dataclass

from rtflms.analysis import Response
from rtflms.engine.snapshot import Snapshot, Trace

from . import names
from .theme import Stroke

TRUE_PATH = "True path"
UNPENALISED = "Unpenalised"


@dataclass(frozen=True, eq=False)
class Shown:
    """One impulse response, with what the plots need to place and to colour it."""

    name: str
    ink: str
    response: Response
    delay: float | None = None
    """The lag to take out of the phase; the strongest tap's when None."""
    stroke: Stroke = "solid"
    trace: Trace | None = None
    """For an estimate: its result and its history."""


def estimates(snapshot: Snapshot) -> list[Shown]:
    """Each algorithm's taps, the main one first."""
    return [
        Shown(
            names.ALGORITHMS[result.algorithm],
            result.algorithm,
            result.response,
            result.delay,
            trace=trace,
        )
        for trace in snapshot.traces
        for result in (trace.result,)
    ]


def unpenalised(snapshot: Snapshot) -> list[Shown]:
    """The taps of `auto` before any penalty, if it is running."""
    return [
        Shown(UNPENALISED, "unpenalised", Response(r.unpenalised, r.samplerate, r.offset), r.delay)
        for r in (trace.result for trace in snapshot.traces)
        if r.unpenalised is not None
    ]


def true_path(snapshot: Snapshot) -> list[Shown]:
    """The simulated path, if there is one."""
    if (path := snapshot.true_path) is None:
        return []
    # With the estimate's delay taken out of both, their phases can be compared.
    delay = snapshot.traces[0].result.delay if snapshot.traces else None
    return [Shown(TRUE_PATH, "truth", path, delay, "broad")]
