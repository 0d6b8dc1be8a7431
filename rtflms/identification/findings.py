"""Why a result is limited, and what to do about it."""

from collections.abc import Iterator
from dataclasses import dataclass

from .aligner import EARLIEST_S, LATEST_S
from .estimate import Events
from .excitation import gaps_hz
from .levels import Levels
from .result import Finding, Result

LOW_COHERENCE_DB = 15.0
LEAST_DRIFT_PPM = 1.0
# A tracker must beat the steady estimate by this factor, on audio that only the latter has seen.
_UNSTEADY = 1.4
# A band-limited path rings before its arrival, and may seem to start this many samples early.
_LEAST_LEAD = 1.0


@dataclass(frozen=True)
class Evidence:
    """What is known about a run, whichever algorithm reports."""

    levels: Levels
    events: Events
    gaps: int
    explained_db: float
    """The most echo that a linear filter has been seen to account for."""
    searching: bool
    """Whether it is too early to say that there is no path."""
    settled: bool
    """Whether it is late enough to judge the path that was found."""


def findings(result: Result, evidence: Evidence) -> tuple[Finding, ...]:
    """Every finding, the gravest first. A clean run has none."""
    if evidence.searching:
        return ()
    about_path = _without_path if result.delay is None else _with_path
    found = (*about_path(result, evidence), *_about_signals(evidence))
    return tuple(Finding(code, message) for code, message in found)


def _without_path(_: Result, evidence: Evidence) -> Iterator[tuple[str, str]]:
    yield (
        "no-path",
        (
            "The microphone holds no echo of the reference at any delay from "
            f"{EARLIEST_S:g} to {LATEST_S:g} s. Check the devices, channels and cables, "
            "or raise the level. A steady tone cannot show a path."
        ),
    )
    if evidence.levels.microphone.silent:
        yield (
            "silent-microphone",
            (
                "The microphone is silent. Check its channel, its mute and gain, "
                "and the system's permission to record."
            ),
        )
    if evidence.levels.reference.silent:
        yield (
            "silent-reference",
            "The reference is silent. Play a stimulus, or choose the channel that carries one.",
        )


def _about_signals(evidence: Evidence) -> Iterator[tuple[str, str]]:
    levels, slips = evidence.levels, evidence.events.slips
    if levels.identical and not levels.microphone.silent:
        yield (
            "identical-inputs",
            "The reference and the microphone are one signal. Choose two different channels.",
        )
    if clipped := _clipped(levels, evidence.explained_db):
        yield "clipping", f"There is clipping on the {clipped}. Lower the level or the input gain."
    if count := max(evidence.gaps, slips):
        realigned = f", and the delay was found again after {slips:,}" * bool(slips)
        yield (
            "dropout",
            (
                f"The audio had {count:,} dropout{'s' * (count > 1)}{realigned}. "
                "Try a larger block size, or close other programs."
            ),
        )


def _clipped(levels: Levels, explained_db: float) -> str:
    """A signal that was limited before it was played does no harm, even if a loopback shows it."""
    reference, microphone = levels.reference.clipped_samples, levels.microphone.clipped_samples
    harmed = explained_db < 2 * LOW_COHERENCE_DB
    counts = {
        "microphone": microphone
        * (microphone > 1.5 * reference or (harmed and levels.microphone.full)),
        "reference": reference * (harmed and levels.reference.full),
    }
    return " and the ".join(f"{name} ({n:,} samples)" for name, n in counts.items() if n)


def _with_path(result: Result, evidence: Evidence) -> Iterator[tuple[str, str]]:
    events, rate = evidence.events, result.samplerate
    if result.delay is not None and result.delay < -_LEAST_LEAD:
        yield (
            "microphone-leads",
            (
                f"The microphone leads the reference by {-1000 * result.delay / rate:.2f} ms. "
                "The two may be swapped, or their recordings did not start together."
            ),
        )
    if not evidence.settled:
        return
    if events.missed:
        yield (
            "too-few-taps",
            (
                f"The path is at least {events.needed_taps:,} taps long, and a filter of "
                f"{len(result.impulse_response):,} leaves out {100 * events.missed:.2g}% of its "
                "energy. Ask for more taps, or leave the length unset."
            ),
        )
    if gaps := gaps_hz(result.bands.frequencies_hz, result.bands.measured):
        named = ", ".join(f"{low:,.0f}-{high:,.0f} Hz" for low, high in gaps)
        yield (
            "weak-excitation",
            f"The reference was too weak to measure {named}. Play noise or a sweep for that.",
        )
    if abs(result.drift_ppm) >= LEAST_DRIFT_PPM:
        yield (
            "drift",
            (
                f"The two clocks differ by {result.drift_ppm:+.1f} ppm. That was corrected; "
                "to be rid of it, play and record on one device."
            ),
        )
    if events.changes or events.unsteadiness > _UNSTEADY:
        yield (
            "unsteady-path",
            (
                "The path changed during the run, and the taps show its latest state. "
                "Keep everything still, and turn off automatic gain and noise suppression."
            ),
        )
    if evidence.explained_db < LOW_COHERENCE_DB:
        yield (
            "low-coherence",
            (
                f"A linear path explains only {max(evidence.explained_db, 0):.0f} dB of the "
                "microphone. "
                "The rest is noise, other sound or distortion: raise the level against noise, "
                "and lower it against distortion."
            ),
        )
