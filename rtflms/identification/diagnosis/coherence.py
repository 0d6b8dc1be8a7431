"""The share of the microphone's power that a path explains, at each frequency."""

import numpy as np

from ...dsp.arrays import Samples
from ...dsp.signals import TINY, hann_window, smoothed
from ...dsp.spectrogram import frame_size, spectrogram
from .uncertainty import on_frequencies

# Frames this long keep mains hum out of the frequencies a few hertz to either side.
_FRAME_S = 1.0


def power_spectra(microphone: Samples, residual: Samples, samplerate: int) -> Samples:
    """A row for each, on the grid of `frequencies`. Those of several stretches can be added."""
    size = frame_size(min(_FRAME_S * samplerate, len(microphone) / 2))
    # The signals fade at their ends, where a cut through hum would spread it.
    fade = np.minimum(hann_window(len(microphone)) * (len(microphone) / size) ** 2 / 2, 1)
    sums = (spectrogram(v * fade, size).sum(axis=0) for v in (microphone, residual))
    return np.array([on_frequencies(smoothed(total, 1), samplerate) / size for total in sums])


def coherence(spectra: Samples) -> Samples:
    microphone, residual = spectra + TINY
    return 1 - np.minimum(residual / microphone, 1)
