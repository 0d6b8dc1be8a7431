"""A kept trace: what was measured, which never changes, and what the user has done to it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np

from ..errors import InputError
from .alignment import Move, align
from .combining import OPERATIONS, Operation
from .curve import Column, Curve
from .gate import Gate
from .harmonics import Harmonics
from .response import Response
from .spectrum import curve_of, grid_of, group_delay_ms, windowed
from .uncertainty import Bands, uncertainty_db

MOST_DELAY_MS = 3_600_000.0
MOST_GAIN_DB = 200.0
# Levels are matched where a trace lies within this of its top, and so not in its stop bands.
_MATCHED_DB = 20.0


@dataclass(frozen=True)
class Formula:
    """How a trace follows from others, which are named by their numbers."""

    operation: Operation
    operands: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Trace:
    """The source is gated, windowed, calibrated, delayed and scaled, in that order."""

    name: str
    source: Response | Curve
    number: int = 0
    """Unique in a project. A formula's operands have lower ones than it has."""
    note: str = ""
    colour: str = ""
    """As #rrggbb, or empty to follow from the number."""
    visible: bool = True
    target: bool = False
    """Whether it is a level to aim for, and no measurement."""
    delay_ms: float = 0.0
    gain_db: float = 0.0
    inverted: bool = False
    gate: Gate | None = None
    """In the source's own lags, so that it moves with the delay."""
    cycles: float | None = None
    """The width of the frequency-dependent window."""
    calibration: Curve | None = None
    input: str = ""
    """The device and channel that it was measured on."""
    findings: tuple[tuple[str, str], ...] = ()
    """Each a code and a message."""
    bands: Bands | None = None
    harmonics: Harmonics | None = None
    unpenalised: Response | None = None
    formula: Formula | None = None
    inherited: tuple[str, ...] = ()
    """The names of calibrations that the source already has in it."""

    def __post_init__(self) -> None:
        if not abs(self.delay_ms) <= MOST_DELAY_MS or not abs(self.gain_db) <= MOST_GAIN_DB:
            raise InputError(
                f"{self.name}: a delay may be ±{MOST_DELAY_MS:,.0f} ms and a gain "
                f"±{MOST_GAIN_DB:g} dB, not {self.delay_ms:g} ms and {self.gain_db:g} dB."
            )

    @property
    def gain(self) -> float:
        """Linear, and negative if the trace is inverted."""
        return (-1 if self.inverted else 1) * 10 ** (self.gain_db / 20)

    @property
    def calibrations(self) -> tuple[str, ...]:
        """The name of each calibration that has gone into it."""
        return (*self.inherited, *([self.calibration.name] if self.calibration else []))

    @cached_property
    def arrival_ms(self) -> float:
        """The source's largest tap, or the delay that its curve names, before `delay_ms`."""
        source = self.source
        return source.peak_ms if isinstance(source, Response) else source.delay_ms

    @property
    def lowest_hz(self) -> float | None:
        """Below this the gate is too short for the response to be right."""
        return self.gate.lowest_hz(self.arrival_ms) if self.gate else None

    @cached_property
    def whole(self) -> Response | None:
        """Every tap that was measured, with the delay and the gain."""
        source = self.source
        if isinstance(source, Curve):
            return None
        return source.delayed(self.delay_ms).scaled(self.gain)

    @property
    def decay(self) -> Response | None:
        """The taps from which to judge a room. A penalty would have shortened their tail."""
        return self.unpenalised or (self.source if isinstance(self.source, Response) else None)

    @property
    def distortion(self) -> Harmonics | None:
        """The harmonics, with the calibration."""
        found = self.harmonics
        return found.calibrated(self.calibration) if found and self.calibration else found

    @cached_property
    def result(self) -> Response | Curve:
        """With everything applied."""
        path = self._windowed.calibrated(self.calibration) if self.calibration else self._windowed
        return path.delayed(self.delay_ms).scaled(self.gain)

    def curve(self, octave_fraction: float | None = None) -> Curve:
        """`result` on the logarithmic grid, where the last three steps cost next to nothing."""
        curve = curve_of(self._windowed, octave_fraction)
        if self.calibration:
            curve = curve.calibrated(self.calibration)
        return curve.delayed(self.delay_ms).scaled(self.gain)

    def group_delay_ms(self, octave_fraction: float | None = None) -> Column | None:
        """The lag of each frequency of `curve`."""
        lags = group_delay_ms(self._windowed, octave_fraction)
        if lags is None:
            return None
        if self.calibration:
            own = group_delay_ms(self.calibration.on(grid_of(self._windowed)), octave_fraction)
            lags = lags if own is None else lags - own
        return lags + self.delay_ms

    def error_db(self, hz: Column, octave_fraction: float | None = None) -> Column | None:
        """The measurement's uncertainty, on the scale of `curve`."""
        if not (bands := self.bands):
            return None
        error = uncertainty_db(hz, bands.frequencies_hz, bands.uncertainty, octave_fraction)
        microphone = self.calibration.on(hz).magnitude_db if self.calibration else 0
        return error + self.gain_db - microphone

    def counted_from(self, reference_ms: float) -> float:
        """The delay to take out of its phase. A ratio has none left to take out."""
        return 0.0 if isinstance(self.source, Curve) and self.source.is_ratio else reference_ms

    def check(self) -> None:
        """Raise now whatever drawing it would raise, as for a gate that holds no tap."""
        try:
            grid_of(self._windowed)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None

    def with_calibration(self, microphone: Curve | None) -> "Trace":
        """With this calibration in place of the one that it has."""
        if microphone and self.inherited:
            raise InputError(f"{self.name} already has {self.inherited[0]} taken out of it.")
        return replace(self, calibration=microphone)

    def levelled_to(self, other: "Trace") -> "Trace":
        """With the gain that gives it the other's mean level in dB, where the other plays."""
        theirs = other.curve(3)
        mine = self.curve(3).on(theirs.frequencies_hz)
        plays = theirs.magnitude_db > theirs.magnitude_db.max() - _MATCHED_DB
        step = float((theirs.magnitude_db - mine.magnitude_db)[plays].mean())
        return replace(self, gain_db=round(self.gain_db + step, 1))

    @cached_property
    def _windowed(self) -> Response | Curve:
        path = self.source
        if isinstance(path, Curve):
            return path
        if gate := self.gate:
            path = path.gated(gate.start_ms, gate.stop_ms, gate.taper)
        return windowed(path, self.cycles) if self.cycles is not None else path


def combined(operation: Operation, operands: Sequence[Trace]) -> Trace:
    """A new trace that follows from these."""
    if len(operands) < 2:
        raise InputError(f"A {operation.replace('-', ' ')} takes at least two traces.")
    names = [trace.name for trace in operands]
    if sign := {"sum": " + ", "ratio": " / "}.get(operation):
        name = sign.join(names)
    else:
        name = f"{operation.replace('-', ' ').capitalize()} of {len(names)}"
    return Trace(
        name,
        OPERATIONS[operation](*(trace.result for trace in operands)),
        formula=Formula(operation, tuple(trace.number for trace in operands)),
        findings=tuple(dict.fromkeys(one for trace in operands for one in trace.findings)),
        bands=None if operation == "ratio" else _pooled(operands, operation),
        inherited=tuple(dict.fromkeys(name for one in operands for name in one.calibrations)),
    )


def _pooled(operands: Sequence[Trace], operation: Operation) -> Bands | None:
    """The uncertainty of a sum or a mean of measurements whose errors are independent."""
    measured = [trace.bands for trace in operands if trace.bands]
    if len(measured) < len(operands):
        return None
    hz = min((bands.frequencies_hz for bands in measured), key=lambda hz: hz[-1]).astype(float)
    errors = np.array([trace.error_db(hz) for trace in operands])
    error = np.sqrt((10 ** (errors / 10)).sum(axis=0)) / (1 if operation == "sum" else len(errors))
    # Where a subwoofer is silent its coherence is low, and that is no fault of the sum.
    levels = np.array([10 ** (trace.curve(3).on(hz).magnitude_db / 10) for trace in operands])
    coherence, known = (
        np.average([np.interp(hz, b.frequencies_hz, getattr(b, key)) for b in measured], 0, levels)
        for key in ("coherence", "measured")
    )
    return Bands(hz, coherence, known >= 0.5, error)


def followed(traces: Sequence[Trace], before: Sequence[Trace]) -> tuple[Trace, ...]:
    """With each formula worked out again if an operand is not as it was `before`.

    A trace that has lost an operand keeps its values, and follows nothing from then on.
    """
    old, new = ({trace.number: trace for trace in some} for some in (before, traces))
    for number, trace in sorted(new.items()):
        if not (formula := trace.formula):
            continue
        if not new.keys() >= set(formula.operands):
            new[number] = replace(trace, formula=None)
        elif any(n in old and _recipe(old[n]) != _recipe(new[n]) for n in formula.operands):
            fresh = combined(formula.operation, [new[n] for n in formula.operands])
            new[number] = replace(
                trace, source=fresh.source, bands=fresh.bands, inherited=fresh.inherited
            )
    return tuple(new[trace.number] for trace in traces)


def _recipe(trace: Trace) -> tuple[object, ...]:
    return trace.source, trace.gate, trace.cycles, trace.calibration, trace.delay_ms, trace.gain


def joined(
    traces: Sequence[Trace], new: Sequence[Trace], reserved: Iterable[str] = ()
) -> tuple[Trace, ...]:
    """`traces` and then `new`, which come from one place, with numbers and names of their own."""
    shift = max((trace.number for trace in traces), default=0) + 1
    order = sorted(range(len(new)), key=lambda index: new[index].number)
    numbers = {index: shift + rank for rank, index in enumerate(order)}
    renumbered = {new[index].number: number for index, number in numbers.items()}
    result, taken = list(traces), {*reserved, *(trace.name for trace in traces)}
    for index, trace in enumerate(new):
        if formula := trace.formula:
            formula = replace(
                formula, operands=tuple(renumbered.get(n, n) for n in formula.operands)
            )
        taken.add(name := free_name(trace.name, taken))
        result.append(replace(trace, number=numbers[index], name=name, formula=formula))
    return tuple(result)


def aligned(
    traces: Sequence[Trace], main: Trace, other: Trace, reserved: Iterable[str] = ()
) -> tuple[tuple[Trace, ...], Move]:
    """`traces` with `other` moved to suit `main`, and with their sum unless it is there already."""
    move = align(main.result, other.result)
    inverted = other.inverted != (move.polarity < 0)
    moved = replace(other, delay_ms=round(other.delay_ms + move.delay_ms, 3), inverted=inverted)
    after = followed([moved if trace is other else trace for trace in traces], traces)
    sums = (t.formula.operands for t in after if t.formula and t.formula.operation == "sum")
    if {main.number, other.number} not in map(set, sums):
        after = joined(after, [combined("sum", (main, moved))], reserved)
    return after, move


def free_name(name: str, taken: Iterable[str]) -> str:
    """`name`, with a count after it if it is taken, in any case."""
    used = {one.casefold() for one in taken}
    names = (f"{name} ({number})" if number > 1 else name for number in count(1))
    return next(one for one in names if one.casefold() not in used)
