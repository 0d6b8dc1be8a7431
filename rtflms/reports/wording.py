"""Figures in words, as the terminal, the window and the reports all give them."""

import math

from ..analysis import Move, Room
from ..analysis.reverberation import FIGURES
from ..engine.snapshot import Snapshot, Trace

# The summary in JSON has them all.
_MOST_EVENTS = 8
_POLARITIES = {1: "", -1: ", inverted", 0: ", polarity unknown"}


def describe(snapshot: Snapshot) -> dict[str, str]:
    """The main facts of a run that has results, each under its label."""
    trace = snapshot.traces[0]
    result, rate = trace.result, trace.result.samplerate
    facts = {}
    if result.delay is not None:
        polarity = _POLARITIES[result.polarity]
        taps = len(result.impulse_response)
        facts["Delay"] = (
            f"{1000 * result.delay / rate:.3f} ms ({result.delay:.2f} samples{polarity})"
        )
        facts["Echo removed"] = f"{result.erle_db:.1f} dB"
        if (misalignment := misalignment_db(trace)) is not None:
            facts["Misalignment"] = f"{misalignment:.1f} dB"
        facts["Drift"] = (
            f"{result.drift_ppm:+z.1f} ppm" if result.drift_measured else "not measured"
        )
        if result.return_loss_db is not None:
            facts["Return loss"] = f"{result.return_loss_db:z.1f} dB"
            facts["Tail"] = f"{result.tail_ms:,.1f} ms"
            facts["Noise floor"] = f"{result.noise_floor_dbfs:.1f} dBFS"
        facts["Filter"] = f"{result.algorithm}, {taps:,} taps ({1000 * taps / rate:.4g} ms)"
        if result.feature:
            gain = result.penalty_gain_db
            facts["Feature"] = result.feature + (f" (gains {gain:.1f} dB)" if gain else "")
    facts["Audio"] = f"{snapshot.seconds:.1f} s at {rate:,} Hz"
    if snapshot.dropouts:
        facts["Dropouts"] = f"{snapshot.dropouts:,}"
    if snapshot.lost_frames:
        facts["Lost"] = f"{snapshot.lost_frames:,} frames, to a full ring"
    return facts


def happenings(snapshot: Snapshot) -> list[str]:
    """A line for each of the first events, and one that counts the rest."""
    events = snapshot.traces[0].result.events
    lines = [f"{event.seconds:.1f} s: {event.text}" for event in events[:_MOST_EVENTS]]
    return lines + [f"and {len(events) - len(lines):,} more"] * (len(events) > len(lines))


def comparison(snapshot: Snapshot) -> list[tuple[str, ...]]:
    """Headings, and a row for each algorithm."""
    rows: list[tuple[str, ...]] = [("Algorithm", "Echo removed", "Misalignment", "")]
    for trace in snapshot.traces:
        result, misalignment = trace.result, misalignment_db(trace)
        error = "" if misalignment is None else f"{misalignment:.1f} dB"
        state = "diverged" if result.diverged else ""
        rows.append((result.algorithm, f"{result.erle_db:.1f} dB", error, state))
    return rows


def misalignment_db(trace: Trace) -> float | None:
    """How far the taps now are from the true path, if that is known."""
    curve = trace.misalignment
    return float(curve.db[-1]) if curve and len(curve.db) else None


def remarks(snapshot: Snapshot) -> list[tuple[str, str]]:
    """Each filter that diverged, under its name, then the main findings, under their codes."""
    results = [trace.result for trace in snapshot.traces]
    notes = [(result.algorithm, result.diverged) for result in results if result.diverged]
    return notes + [(one.code, one.message) for result in results[:1] for one in result.findings]


def room_table(room: Room, unknown: str = "-") -> list[tuple[str, ...]]:
    """Headings, and a row for each band."""
    rows = [("Band (Hz)", *(heading for heading, _ in FIGURES.values()), "Why not")]
    for band, (hz, reason) in enumerate(zip(room.frequencies_hz, room.reasons, strict=True)):
        figures = ((getattr(room, name)[band], places) for name, (_, places) in FIGURES.items())
        cells = (unknown if math.isnan(value) else f"{value:z.{n}f}" for value, n in figures)
        rows.append((f"{hz:g}", *cells, reason))
    return rows


def proposal(move: Move, main: str, other: str) -> str:
    """What to set so that `other` adds to `main`."""
    ms = f"{abs(move.delay_ms):.2f} ms"
    delay = f"Delay {other} by {ms}" if move.delay_ms >= 0 else f"Advance {other} by {ms}"
    instead = "" if move.delay_ms >= 0 else f" (or delay {main} by that much)"
    polarity = "keep" if move.polarity > 0 else "invert"
    return (
        f"{delay}{instead} and {polarity} its polarity. They meet at {move.crossover_hz:,.0f} Hz."
    )
