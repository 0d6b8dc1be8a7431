"""Where the filter sits, and how long it is."""

from dataclasses import dataclass

import numpy as np

from ..dsp.signals import TINY, energy, filtered, stretch
from .aligner import EARLIEST_S, LATEST_S, LONGEST_S, Aligner
from .arrivals import MARGIN_S, Arrivals, find_arrivals
from .estimate import Estimate
from .least_squares import solve
from .result import Samples
from .survey import Sighting, survey

SURVEY_S = 4.0
"""The most audio that one look at the residual covers."""

# A trial fit takes this many filter lengths of audio, so that most of its residual is noise.
_TRIAL_LENGTHS, _LONGEST_TRIAL_S = 8, 12.0
# Less of the path's energy than this, -50 dB, is not worth asking for more taps.
_LEAST_MISSED = 1e-5


@dataclass(frozen=True)
class Placement:
    """A filter whose first tap is `shift` later than today's, and a guess at its taps."""

    shift: int
    guess: Samples
    missed: float = 0.0
    """The share of the path's energy that does not fit, if it is more than the filter's noise."""
    needed: int = 0
    """The length that would hold it all."""


def look(aligner: Aligner, signal: Samples, stop: int, latest_s: float) -> Sighting | None:
    """Search the microphone, or what is left of it, for the reference. `signal` ends at `stop`."""
    start, latest = stop - len(signal), aligner.samples(latest_s)
    first = max(start - latest, 0)
    reference = aligner.reference.read(first, aligner.horizon)
    lags = aligner.samples(EARLIEST_S), latest
    return survey(reference, signal, start - first, lags, aligner.samplerate)


def _trial(
    aligner: Aligner, guess: Samples, shift: int, start: int, stop: int, quiet: int = 0
) -> tuple[Samples, Arrivals] | None:
    """Fit a filter that starts `shift` later, and see where the path lies in it."""
    stop = aligner.reachable(stop, -shift)
    wanted_s = min(_TRIAL_LENGTHS * len(guess) / aligner.samplerate, _LONGEST_TRIAL_S)
    start = max(start, stop - aligner.samples(max(wanted_s, SURVEY_S)))
    if stop <= start:
        return None
    x, d = aligner.aligned(start, stop, len(guess), -shift), aligner.microphone.read(start, stop)
    fit = solve(x, d, stop, guess, aligner.samplerate)
    arrivals = fit and find_arrivals(fit.memory, quiet)
    return (fit.memory.taps, arrivals) if fit and arrivals else None


def _placement(shift: int, taps: Samples, arrivals: Arrivals, first: int, length: int) -> Placement:
    missed = arrivals.outside(first, length)
    share = missed / (float(arrivals.energy.sum()) + TINY)
    share *= missed > length * arrivals.noise and share > _LEAST_MISSED
    guess = stretch(taps, first, first + length)
    return Placement(shift + first, guess, share, max(arrivals.needed(_LEAST_MISSED), length + 1))


def place_first(
    aligner: Aligner, sighting: Sighting, taps: int | None, start: int, stop: int
) -> Placement | None:
    """The filter for a path that has just been sighted, or None if a fit does not bear it out."""
    first, last = sighting.main_span()
    trial = _trial(
        aligner, np.zeros(last - first, np.float32), first, start, stop, sighting.blur // 2
    )
    return trial and _placement(first, *trial, *trial[1].place(taps, aligner.samplerate))


def place_again(
    aligner: Aligner,
    estimate: Estimate,
    taps: int | None,
    start: int,
    stop: int,
    afresh: bool = False,
) -> Placement | None:
    """A better place for the filter, judged on the audio from `start` to `stop`.

    With no fixed length the filter only grows, unless it is placed `afresh`.
    """
    w = estimate.unpenalised
    first, last = _suspected(aligner, w, estimate.arrivals, start, stop)
    if (first, last) == (0, len(w)) and not afresh:
        return None
    trial = _trial(aligner, stretch(w, first, last), first, start, stop)
    if trial is None:
        return None
    wide, found = trial
    begin, length = found.place(taps, aligner.samplerate)
    here, margin = -first, aligner.samples(MARGIN_S) // 2
    if taps is None and not afresh and found.outside(here, len(w)) < 0.999 * found.energy.sum():
        end = begin + length if found.reaches(here + len(w)) else here + len(w)
        begin = begin if found.first < here + margin else here
        length = max(end, here + len(w)) - begin
    elif taps == len(w) and not _worth_moving(found, here, begin, taps):
        begin = here
    if taps is None and length > aligner.samples(LONGEST_S):
        length = aligner.samples(LONGEST_S)
    return _placement(first, wide, found, begin, length)


def _worth_moving(found: Arrivals, here: int, there: int, taps: int) -> bool:
    """A move costs what was learned from audio past recall, so it must hold clearly more."""
    gain = found.outside(here, taps) - found.outside(there, taps)
    if found.stop - found.first <= taps:
        return (
            gain > 0.03 * taps * found.noise or 0 <= 4 * (found.first - here) < found.first - there
        )
    return gain > 0.1 * found.outside(here, taps) + 2 * abs(here - there) * found.noise


def _suspected(
    aligner: Aligner, w: Samples, arrivals: Arrivals | None, start: int, stop: int
) -> tuple[int, int]:
    """The taps, counted from today's first, that may hold some of the path."""
    first, last, margin = 0, len(w), aligner.samples(MARGIN_S)
    if arrivals and arrivals.first < min(margin // 2, len(w) // 32 + 1):
        first = -max(len(w) // 2, 4 * margin)
    if arrivals and arrivals.reaches(len(w)):
        last += max(len(w), 4 * margin)
    start = max(start, stop - aligner.samples(SURVEY_S))
    d = aligner.microphone.read(start, stop)
    residual = (d - filtered(aligner.aligned(start, stop, len(w)), w)) * (d != 0)
    # Rounding error follows the reference too, and is no arrival.
    worth_a_look = energy(residual) > 1e-8 * energy(d)
    sighting = look(aligner, residual, stop, LATEST_S + 2.0) if worth_a_look else None
    if sighting is None:
        return first, last
    lag = round(aligner.lag(stop))
    early, late = sighting.widen(lag, lag + len(w))
    return min(first, early - lag), max(last, late - lag)
