"""Letting go of old audio in the bands that have changed."""

from dataclasses import replace
from functools import partial

import numpy as np

from ...dsp.arrays import Samples, Spectra
from ...dsp.signals import TINY, filtered, power, regridded, stretch
from ...dsp.statistics import centred_energy, energy
from ...dsp.transform import fast_size, irfft, rfft
from ..diagnosis.band_change import changed_bands
from ..estimate import Estimate
from .acquisition import TRUSTED_DB
from .job import RECENT_S, BandChange, Job, Knowledge, Purpose
from .refinement import refine

# A loudspeaker that distorts has another gain once the microphone's power is further than this
# factor from the usual. Speech, which each syllable takes to new frequencies, is never that steady
# over this many parts.
_USUAL_LEVEL, _PARTS = 2.0, 8
# Taps hold what the other bands leak, at up to this share of their largest gain, -55 dB.
_STOP_BAND = np.float32(3e-6)


def find_change(job: Job, estimate: Estimate) -> BandChange | None:
    """In the latest audio. A poor fit may have the wrong clock, which lowers its gain as well."""
    if (
        job.request.memory
        or estimate.sweep
        or estimate.amplifier
        or estimate.explained_db < TRUSTED_DB
    ):
        return None
    audio, clock, window = job.audio, estimate.model.clock, estimate.model.window
    stop = audio.reachable(clock, estimate.peak, job.stop)
    start = stop - audio.samples(RECENT_S)
    d = audio.microphone(start, stop)
    if not _is_usual(d, estimate.fit.microphone):
        return None
    x = audio.under(clock, window, start, stop)
    y = filtered(x, estimate.fit.taps)  # The penalty lowers the gain of a weak band.
    found = changed_bands(y, d, partial(_unsure, estimate, x), estimate.frame)
    return found and BandChange((start + stop) // 2, *found)


def _is_usual(d: Samples, usual: float) -> bool:
    """Whether the sound is steady and has this power. Its slope keeps the bass from deciding."""
    level = centred_energy(d) / len(d) / (usual + TINY)
    parts = [energy(part) for part in np.array_split(np.diff(d), _PARTS)]
    return 1 / _USUAL_LEVEL < level < _USUAL_LEVEL and max(parts) < _USUAL_LEVEL**2 * min(parts)


def _unsure(estimate: Estimate, x: Samples) -> Samples:
    """A note that is new has its own error, so both are weighted by the spectrum just played."""
    size, bins, taps = fast_size(x.shape[1]), estimate.frame // 2 + 1, estimate.fit.taps
    played, gains = power(rfft(x, size)), power(rfft(taps, size))
    variances = np.array([path.noise_alone.with_bias.variance for path in estimate.paths])
    errors = regridded(variances, size // 2 + 1) * taps.shape[1] + _STOP_BAND * gains.max()
    error, echo = (regridded((played * v).sum(axis=0), bins) for v in (errors, gains))
    return error / (echo + error + np.float32(TINY))


def after_change(job: Job, known: Knowledge, old: Estimate, change: BandChange) -> Knowledge:
    """The path from the latest audio, and from the earlier as far as each band is as it was."""
    start, onset = change.start, change.start - job.audio.samples(RECENT_S / 2)
    if not old.settled:
        closing = replace(job, stop=min(old.stop, onset), purpose=Purpose.CLOSE)
        old = refine(closing, old.onward(closing.stop)) or old
    model = old.resuming(start).onward(job.stop)
    # A Kalman filter's step: the change adds its size to the variance of the taps.
    ages = (old.stop - known.start) / model.guess.size
    kept = 1 / (1 + regridded(change.misfit, model.memory.information.shape[2]) * np.float32(ages))
    taps = _equalised(model.memory.taps, change.gain)
    memory = replace(model.memory.faded(kept), taps=taps)
    new = refine(job, replace(model, guess=taps, memory=memory, settled_error=0.0))
    if new is None:
        return known
    gain_db = float(10 * np.log10((energy(new.taps) + TINY) / (energy(old.taps) + TINY)))
    event = job.event(onset, "path-change", gain_db)
    return replace(known, start=start, estimate=new).noting(event)


def _equalised(taps: Samples, gain: Spectra) -> Samples:
    half = len(gain) - 1
    response, padded = np.roll(irfft(gain), half), stretch(taps, 1 - half, taps.shape[1] + half)
    return np.array([filtered(row, response) for row in padded])
