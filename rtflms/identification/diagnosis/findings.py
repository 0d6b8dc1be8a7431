"""Why a result is limited, and what to do about it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..result import Event, EventKind, Finding, Result
from .distortion import LEAST_SHARE
from .levels import PathLevels
from .uncertainty import gaps_hz

LOW_COHERENCE_DB = 15.0
LEAST_DRIFT_PPM = 1.0
# A tracker must beat the steady estimate by this factor, on audio that only the latter has seen.
_UNSTEADY = 1.4
# A band-limited path rings before its arrival, and may seem to start this many samples early.
_LEAST_LEAD = 1.0
# A voice crosses a sweep's harmonics, so with one, distortion needs this many times the power.
_UNDER_TALK = 6
# Less of the path's energy than this, -50 dB, is not worth asking for more taps.
_LEAST_MISSED = 1e-5


@dataclass(frozen=True)
class Evidence:
    """What is known about a run, whichever algorithm reports."""

    levels: PathLevels
    delays_s: tuple[float, float] | None
    """The range in which a path was sought, or None for every lag."""
    explained_db: float = 0.0
    """The most echo that a linear filter has been seen to account for."""
    settled: bool = True
    """Whether it is late enough to judge the path that was found."""
    missed: float = 0.0
    """The share of the path's energy that lies outside the filter."""
    disturbed_hz: Sequence[tuple[float, float]] = ()
    """The bands that other sound has spoilt during a sweep."""
    confused_hz: Sequence[tuple[float, float]] = ()
    """Those in which this loudspeaker cannot be told from the others."""
    needed_taps: int = 0
    unsteadiness: float = 0.0
    superseded: bool = False
    """Whether the taps show the path as it was before the last event."""
    distortion: float = 0.0
    """Its power over the echo's."""
    short_period: int | None = None
    """The reference's period in samples, if the path is longer."""
    amplifier: int = 0
    """In a closed loop, the samples by which the reference follows the microphone."""


def findings(result: Result, evidence: Evidence) -> tuple[Finding, ...]:
    """Every finding, the gravest first. A clean run has none."""
    about_path = _without_path if result.delay is None else _with_path
    found = (*about_path(result, evidence), *_about_signals(result, evidence))
    return tuple(Finding(code, message) for code, message in found)


def _without_path(_: Result, evidence: Evidence) -> Iterator[tuple[str, str]]:
    where, further = "at any delay", ""
    if evidence.delays_s:
        where += " from {:g} to {:g} s".format(*evidence.delays_s)
        further = " For a later echo, raise the longest delay (max_delay)."
    yield (
        "no-path",
        (
            f"The microphone holds no echo of the reference {where}. Check the devices, "
            f"channels and cables, or raise the level.{further} A steady tone cannot show a path."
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


def _events(result: Result, *kinds: EventKind) -> list[Event]:
    return [event for event in result.events if event.kind in kinds]


def _about_signals(result: Result, evidence: Evidence) -> Iterator[tuple[str, str]]:
    levels, gaps, slips = evidence.levels, _events(result, "dropout"), _events(result, "delay-jump")
    if levels.identical and not levels.microphone.silent:
        yield (
            "identical-inputs",
            "The reference and the microphone are one signal. Choose two different channels.",
        )
    if clipped := _clipped(levels, evidence.explained_db):
        yield "clipping", f"There is clipping on the {clipped}. Lower the level or the input gain."
    if count := max(len(gaps), len(slips)):
        jumps = [f"{jump.size:+,g} samples at {jump.seconds:.1f} s" for jump in slips[:3]]
        more = " and more" * (len(slips) > len(jumps))
        told = f"The delay jumped by {', '.join(jumps)}{more}, and was followed."
        yield (
            "dropout",
            (
                f"The audio had {count:,} dropout{'s' * (count > 1)}. "
                f"{told if slips else f'The first was at {gaps[0].seconds:.1f} s.'} "
                "Try a larger block size, or close other programs."
            ),
        )


def _clipped(levels: PathLevels, explained_db: float) -> str:
    """A signal that was limited before it was played does no harm, even if a loopback shows it."""
    reference, microphone = levels.reference.clipped_samples, levels.microphone.clipped_samples
    harmed = explained_db < 2 * LOW_COHERENCE_DB
    counts = {
        "microphone": microphone
        * (microphone > 1.5 * reference or (harmed and levels.microphone.full)),
        "reference": reference * (harmed and levels.reference.full),
    }
    return " and the ".join(f"{name} ({n:,} samples)" for name, n in counts.items() if n)


def _about_changes(result: Result, evidence: Evidence) -> Iterator[tuple[str, str]]:
    stops, changes = _events(result, "echo-stopped", "echo-resumed"), _events(result, "path-change")
    if stops and stops[-1].kind == "echo-stopped":
        yield (
            "echo-stopped",
            (
                f"The echo stopped at {stops[-1].seconds:.1f} s, and the taps show the path until "
                "then. Check the amplifier, the cables and the mute."
            ),
        )
    advice = "Keep everything still, and turn off automatic gain and noise suppression."
    if changes:
        last = changes[-1].seconds
        times = f" {len(changes):,} times, last" * (len(changes) > 1)
        stopped = stops and stops[-1].seconds > last
        side = "before" if evidence.superseded and not stopped else "after"
        yield (
            "unsteady-path",
            f"The path changed{times} at {last:.1f} s, and the taps show it {side} that. {advice}",
        )
    elif evidence.unsteadiness > _UNSTEADY and not evidence.amplifier:
        yield "unsteady-path", f"The path keeps moving, and the taps show its mean. {advice}"


def _named(bands: Sequence[tuple[float, float]]) -> str:
    return ", ".join(f"{low:,.0f}-{high:,.0f} Hz" for low, high in bands)


def _with_path(result: Result, evidence: Evidence) -> Iterator[tuple[str, str]]:
    rate = result.samplerate
    if result.delay is not None and result.delay < -_LEAST_LEAD:
        yield (
            "microphone-leads",
            (
                f"The microphone leads the reference by {-1000 * result.delay / rate:.2f} ms. "
                "The two may be swapped, or their recordings did not start together. If the "
                "reference is this microphone amplified, the taps show only the amplifier: open "
                "the loop and play noise."
            ),
        )
    if evidence.amplifier:
        yield (
            "closed-loop",
            (
                "The reference is the microphone, amplified and "
                f"{1000 * evidence.amplifier / rate:.2f} ms later. The taps show the feedback path "
                "from the loudspeaker to the microphone. Speech and music bias them: for a better "
                "measurement, open the loop and play noise."
            ),
        )
    yield from _about_changes(result, evidence)
    if not evidence.settled:
        return
    if period := evidence.short_period:
        yield (
            "short-period",
            (
                f"The reference repeats every {1000 * period / rate:,.4g} ms ({period:,} samples) "
                "and the path lasts longer, so its tail may be folded onto its start. "
                "Use a longer period, or noise."
            ),
        )
    # A path that moves leaves a residual that follows the signal, as distortion does.
    moves = _events(result, "path-change") or evidence.unsteadiness > _UNSTEADY
    least = LEAST_SHARE * (_UNDER_TALK if evidence.disturbed_hz else 1)
    if evidence.distortion > least and not moves:
        yield (
            "distortion",
            (
                f"At least {100 * evidence.distortion**0.5:.1f}% of the echo's amplitude is "
                "distortion, which no linear path can predict. Lower the level or the input gain."
            ),
        )
    if evidence.missed > _LEAST_MISSED:
        yield (
            "too-few-taps",
            (
                f"The path is at least {evidence.needed_taps:,} taps long, and a filter of "
                f"{len(result.impulse_response):,} leaves out {100 * evidence.missed:.2g}% of its "
                "energy. Ask for more taps, or leave the length unset."
            ),
        )
    if evidence.confused_hz:
        yield (
            "correlated-references",
            (
                f"The loudspeakers play much the same at {_named(evidence.confused_hz)}. Their "
                "echo is removed, but their paths cannot be told apart there. Play independent "
                "noise from each, or sweeps in turn."
            ),
        )
    if evidence.disturbed_hz:
        yield (
            "interference",
            (
                f"Other sound came as the sweep passed {_named(evidence.disturbed_hz)}, and the "
                "response is less sure there. Measure again in quiet, or let the sweep repeat."
            ),
        )
    hz, known = result.bands.frequencies_hz, result.bands.measured
    for low, high in evidence.confused_hz:
        known = known | ((hz >= low) & (hz <= high))
    if gaps := gaps_hz(known, rate):
        named = _named(gaps)
        yield (
            "weak-excitation",
            (
                f"The response is too uncertain at {named}: the reference was weak there, or other "
                "sound covered it. Play noise or a sweep, louder or for longer, and keep quiet."
            ),
        )
    if abs(result.drift_ppm) >= LEAST_DRIFT_PPM:
        yield (
            "drift",
            (
                f"The two clocks differ by {result.drift_ppm:+.1f} ppm. That was corrected; "
                "to be rid of it, play and record on one device."
            ),
        )
    if evidence.explained_db < LOW_COHERENCE_DB and not evidence.amplifier:
        rest = (
            "Distortion is part of the rest: try a lower level."
            if evidence.distortion > LEAST_SHARE
            else "Against noise or other sound, raise the level or run for longer."
        )
        explained = max(evidence.explained_db, 0)
        yield (
            "low-coherence",
            f"A linear path explains only {explained:.0f} dB of the microphone. {rest}",
        )
