"""Letting go of old audio in the bands that have changed."""

from dataclasses import replace

import numpy as np

from ...dsp.signals import TINY, energy, filtered, power, regridded
from ...dsp.transform import fast_size, rfft
from ..diagnosis.band_change import band_misfit
from ..estimate import Estimate
from .job import RECENT_S, BandChange, Job, Knowledge, Purpose
from .refinement import refine


def find_change(job: Job, estimate: Estimate) -> BandChange | None:
    """In the latest audio."""
    audio, clock, window = job.audio, estimate.model.clock, estimate.model.window
    stop = audio.reachable(clock, estimate.peak, job.stop)
    start, bins = stop - audio.samples(RECENT_S), estimate.frame // 2 + 1
    x = audio.references(clock, start - window[-1], stop - window.start)
    y, d = filtered(x, estimate.taps), audio.microphone(start, stop)
    if not (d != d[0]).any():
        return None
    # A note that is new has its own error, so both are weighted by the spectrum just played.
    size = fast_size(x.shape[1])
    played = power(rfft(x, size))
    errors = [
        regridded(path.noise_alone.with_bias.variance, size // 2 + 1) for path in estimate.paths
    ]
    unsure = regridded((played * errors).sum(axis=0), bins) * np.float32(len(window) / x.shape[1])
    echo = regridded(power(rfft(y, size)), bins) / np.float32(len(y))
    misfit = band_misfit(y, d, unsure / (echo + np.float32(TINY)), estimate.frame)
    return None if misfit is None else BandChange((start + stop) // 2, misfit)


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
    new = refine(job, replace(model, memory=model.memory.faded(kept), settled_error=0.0))
    if new is None:
        return known
    gain_db = float(10 * np.log10((energy(new.taps) + TINY) / (energy(old.taps) + TINY)))
    event = job.event(onset, "path-change", gain_db)
    return replace(known, start=start, estimate=new).noting(event)
