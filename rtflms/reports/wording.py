"""Figures in words, as the terminal, the window and the reports all give them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..analysis import Move, Room
from ..analysis.reverberation import FIGURES
from ..engine.events import merged_events
from ..engine.numbering import CHANNEL
from ..engine.snapshot import EchoPath, Snapshot, Trace
from ..identification.result import Result
from ..settings import spelt
from .measurements import common_lags, main_results

# The summary in JSON has them all.
_MOST_EVENTS, _MOST_WORDINGS, _MOST_NAMES = 8, 3, 4
# These say all that there is to say of the paths which they leave out.
_DEAD_CHANNEL = ("dead-microphone", "unheard-loudspeaker")
_POLARITIES = {1: "", -1: ", inverted", 0: ", polarity unknown"}
_POLARITY_NAMES = {1: "normal", -1: "inverted", 0: "unknown"}


def describe(snapshot: Snapshot) -> dict[str, str]:
    """The main facts of a run that has results, each under its label."""
    result = snapshot.traces[0].result
    facts = _of_several(snapshot) if snapshot.layout.paths > 1 else _of_one(snapshot.traces[0])
    facts["Audio"] = f"{snapshot.seconds:.1f} s at {result.samplerate:,} Hz"
    if snapshot.dropouts:
        facts["Dropouts"] = f"{snapshot.dropouts:,}"
    if snapshot.lost_frames:
        facts["Lost"] = f"{snapshot.lost_frames:,} frames, to a full ring"
    return facts


def _of_several(snapshot: Snapshot) -> dict[str, str]:
    found = [path.traces[0] for path in snapshot.paths if path.found]
    sources, sinks = map(len, snapshot.layout)
    sides = f"{sources} loudspeaker{'s' * (sources > 1)} to {sinks} microphone{'s' * (sinks > 1)}"
    facts = {"Paths": f"{len(found)} of {len(snapshot.paths)}, from {sides}"}
    if found:
        result = found[0].result
        facts["Echo removed"] = span_db(trace.result.erle_db for trace in found)
        if errors := span_db(map(misalignment_db, found)):
            facts["Misalignment"] = errors
        facts["Drift"] = _drift(result)
        facts["Filter"] = _filter(result, len(common_lags(snapshot)))
    return facts


def _drift(result: Result) -> str:
    return f"{result.drift_ppm:+z.1f} ppm" if result.drift_measured else "not measured"


def _filter(result: Result, taps: int) -> str:
    return f"{result.algorithm}, {taps:,} taps ({1000 * taps / result.samplerate:.4g} ms)"


def _of_one(trace: Trace) -> dict[str, str]:
    result, rate = trace.result, trace.result.samplerate
    facts = {}
    if result.delay is not None:
        polarity = _POLARITIES[result.polarity]
        facts["Delay"] = (
            f"{1000 * result.delay / rate:.3f} ms ({result.delay:.2f} samples{polarity})"
        )
        facts["Echo removed"] = f"{result.erle_db:.1f} dB"
        if (misalignment := misalignment_db(trace)) is not None:
            facts["Misalignment"] = f"{misalignment:.1f} dB"
        facts["Drift"] = _drift(result)
        if result.return_loss_db is not None:
            facts["Return loss"] = f"{result.return_loss_db:z.1f} dB"
            facts["Tail"] = f"{result.tail_ms:,.1f} ms"
            facts["Noise floor"] = f"{result.noise_floor_dbfs:.1f} dBFS"
        facts["Filter"] = _filter(result, len(result.impulse_response))
        if result.feature:
            gain = result.penalty_gain_db
            facts["Feature"] = result.feature + (f" (gains {gain:.1f} dB)" if gain else "")
    return facts


def span_db(levels: Iterable[float | None]) -> str:
    """The lowest and the highest of the levels that are known, or one if they read the same."""
    known = sorted(level for level in levels if level is not None)
    ends = dict.fromkeys(f"{level:.1f}" for level in known[:1] + known[-1:])
    return f"{' to '.join(ends)} dB" if known else ""


def path_table(snapshot: Snapshot) -> list[tuple[str, ...]]:
    """Headings, and a row for each path."""
    headings = "Path", "Delay", "Samples", "Level", "Polarity", "Echo removed", "Misalignment"
    rows: list[tuple[str, ...]] = [headings]
    for path in snapshot.paths:
        result, cells = path.result, ("no path", *[""] * (len(headings) - 2))
        if path.found:
            cells = (
                f"{path.delay_ms:.3f} ms",
                f"{result.delay:.2f}",
                span_db([path.level_db]),
                _POLARITY_NAMES[result.polarity],
                span_db([result.erle_db]),
                span_db([misalignment_db(path.traces[0])]),
            )
        rows.append((path.name, *cells))
    return rows


def happenings(snapshot: Snapshot) -> list[str]:
    """A line for each of the first events, and one that counts the rest."""
    events = merged_events(main_results(snapshot))
    lines = [f"{event.seconds:.1f} s: {event.text}" for event in events[:_MOST_EVENTS]]
    return lines + [f"and {len(events) - len(lines):,} more"] * (len(events) > len(lines))


def comparison(snapshot: Snapshot) -> list[tuple[str, ...]]:
    """Headings, and a row for each algorithm. Of several paths it gives the range."""
    rows: list[tuple[str, ...]] = [("Algorithm", "Echo removed", "Misalignment", "")]
    found = [path.traces for path in snapshot.paths if path.found] or [snapshot.traces]
    for traces in zip(*found, strict=True):
        results = [trace.result for trace in traces]
        removed = span_db(result.erle_db for result in results)
        state = "diverged" if any(result.diverged for result in results) else ""
        rows.append((results[0].algorithm, removed, span_db(map(misalignment_db, traces)), state))
    return rows


def misalignment_db(trace: Trace) -> float | None:
    """How far the taps now are from the true path, if that is known."""
    curve = trace.misalignment
    return float(curve.db[-1]) if curve and len(curve.db) else None


def remarks(snapshot: Snapshot) -> list[tuple[str, str]]:
    """Each filter that diverged, under its name, then the main findings, under their codes."""
    results = (trace.result for view in snapshot.views for trace in view.traces)
    diverged = {result.algorithm: result.diverged for result in results if result.diverged}
    return [*diverged.items(), *findings(snapshot)]


def findings(snapshot: Snapshot) -> list[tuple[str, str]]:
    """The main algorithm's codes and messages. One that only some paths have names those."""
    if snapshot.layout.paths == 1:
        results = (trace.result for trace in snapshot.traces[:1])
        return [(one.code, one.message) for result in results for one in result.findings]
    by_code: dict[str, dict[str, list[EchoPath]]] = defaultdict(lambda: defaultdict(list))
    any_found = any(path.found for path in snapshot.paths)
    for path in snapshot.paths:
        of_path = path.result.findings
        if any_found and not path.found:
            of_path = tuple(one for one in of_path if one.code in _DEAD_CHANNEL) or of_path
        for one in of_path:
            by_code[one.code][one.message].append(path)
    notes = []
    for code, wordings in by_code.items():
        messages = list(wordings.items())
        if len(messages) > _MOST_WORDINGS and code not in _DEAD_CHANNEL:
            messages[1:] = [("Likewise.", [path for _, paths in messages[1:] for path in paths])]
        for message, paths in messages:
            notes.append(
                (code, message if CHANNEL.search(message) else _scope(paths, snapshot) + message)
            )
    return notes


def _scope(paths: Sequence[EchoPath], snapshot: Snapshot) -> str:
    """Some of a run's paths, to lead a message. All of them need no naming."""
    if len(paths) == len(snapshot.paths):
        return ""
    sources, sinks = {path.loudspeaker for path in paths}, {path.microphone for path in paths}
    if len(paths) == len(sources) * len(sinks):
        sides = zip(("speaker", "mic"), (sources, sinks), snapshot.layout, strict=True)
        names = (
            f"{noun} {spelt(tuple(sorted(some)))}"
            for noun, some, every in sides
            if some != {*every}
        )
        return f"{' to '.join(names).capitalize()}: "
    named = ", ".join(path.name.lower() for path in paths[:_MOST_NAMES]).capitalize()
    return named + f" and {len(paths) - _MOST_NAMES} more" * (len(paths) > _MOST_NAMES) + ": "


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
