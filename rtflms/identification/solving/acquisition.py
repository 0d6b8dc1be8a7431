"""From a sighting to a path that is beyond doubt."""

from dataclasses import replace

import numpy as np

from ...dsp.signals import TINY, filtered
from ...dsp.statistics import centred_energy
from ..alignment.clock_map import ClockMap
from ..estimate import Estimate
from ..estimators.tones import line_share
from .job import BETTER, OPEN_S, RECENT_S, Job, Knowledge
from .refinement import refine
from .search import FAINT, Sighting, search

SURE_S = 1.0
"""No path is sure before it has stood for this long."""

# It then is if its fit explains this much or predicts new audio, or if its sighting has this
# clarity. Else it is sought again with every solve, for as long as audio stays open. A fit stands
# where a sighting fades, as in a cathedral or when the reference repeats quickly.
TRUSTED_DB, _SURE_CLARITY = 12.0, 2.0
# A fit that explains under this much is made afresh.
_USELESS_DB = 1.0


def acquire(job: Job, clock: ClockMap, start: int, faint: bool = False) -> Estimate | None:
    """A path in the latest audio from `start` on. A `faint` one or a sweep's takes all of it."""
    start = max(start, job.audio.known.start)
    recent = max(start, job.ago(OPEN_S))
    seen = search(job, clock.current, recent, FAINT if faint else 1.0)
    if recent > start and (seen.sweep if seen and seen.clarity >= 1 else faint):
        seen = search(job, clock.current, start, FAINT)
    if seen is None:
        return None
    return _fitted(job, seen) if seen.clarity >= 1 else confirmed(job, seen)


def confirmed(job: Job, seen: Sighting) -> Estimate | None:
    """The path of a sighting that is too faint to count, if its fit is beyond doubt."""
    estimate = _fitted(job, seen)
    return estimate if estimate and is_trusted(job, estimate) else None


def is_trusted(job: Job, estimate: Estimate) -> bool:
    """Whether a fit has explained far more than its many taps or a shared hum could."""
    samples = estimate.fit.samples
    if estimate.fit.taps.size > BETTER * samples or estimate.explained_db < TRUSTED_DB:
        return False
    toneless = 1 - line_share(job.audio.microphone(estimate.stop - samples, estimate.stop))
    return estimate.explained_db + 10 * np.log10(max(toneless, TINY)) > TRUSTED_DB


def rechecked(job: Job, known: Knowledge, estimate: Estimate) -> Knowledge:
    """After another look at a path that may have been a coincidence."""
    model = estimate.model
    if model.remembers or is_trusted(job, estimate) or _predicts(job, estimate):
        return replace(known, sure=known.start < job.ago(SURE_S))
    seen = search(job, model.clock, max(known.start, job.audio.known.start))
    if seen is None:
        return replace(known, estimate=None)
    elsewhere = seen.lag not in model.window or estimate.peak not in seen.model.window
    # A reference that repeats is sighted a period away too, so a good fit keeps its place.
    useless = estimate.shows_time and estimate.explained_db < _USELESS_DB
    if useless or (elsewhere and estimate.explained_db < TRUSTED_DB):
        return replace(known, estimate=_fitted(job, seen))
    stood = known.start < job.ago(SURE_S if seen.clarity > _SURE_CLARITY else OPEN_S)
    return replace(known, sure=stood and estimate.shows_time)


def _predicts(job: Job, estimate: Estimate) -> bool:
    """Whether the taps remove more of the audio since their fit than a shared hum could."""
    audio, clock, window = job.audio, estimate.model.clock, estimate.model.window
    start, stop = estimate.stop, audio.reachable(clock, estimate.peak, job.stop)
    if not estimate.shows_time or stop - start < audio.samples(RECENT_S):
        return False
    d = audio.microphone(start, stop)
    y = filtered(audio.under(clock, window, start, stop), estimate.taps)
    left, heard = centred_energy(d - y), centred_energy(d)
    # The first test spares the second one's transform.
    return left < BETTER * heard and left < BETTER * heard * (1 - line_share(d))


def _fitted(job: Job, seen: Sighting) -> Estimate | None:
    """The sighting's path, from when its echo began."""
    estimate = refine(job, seen.model)
    began = _residual_rises(estimate) if estimate and estimate.shows_time else None
    if estimate and began and _played(job, estimate, began):
        later = refine(job, replace(seen.model, start=began))
        if later and later.fit.error * later.optimism < BETTER * estimate.error_since(began):
            return later
    return estimate


def _played(job: Job, estimate: Estimate, before: int) -> bool:
    """Whether the reference had been on for a while by this sample."""
    start, stop = (before - estimate.peak - job.audio.samples(k * RECENT_S) for k in (2, 1))
    x = job.audio.references(estimate.model.clock, start, job.stop - estimate.peak)
    return bool(x[:, : stop - start].var(axis=1).sum() > BETTER**2 * x.var(axis=1).sum())


def _residual_rises(estimate: Estimate) -> int | None:
    """The sample from which a fit leaves far more than before, as if the echo began only then."""
    e = estimate.fit.residual
    totals = np.cumsum(np.einsum("ij,ij->i", e, e)[::-1], dtype=float)[::-1]
    scores = totals**2 / np.arange(len(e), 0, -1)
    block = int(np.argmax(scores))
    rises = BETTER * scores[block] > scores[0]
    return estimate.model.start + (block + 1) * e.shape[1] if rises else None
