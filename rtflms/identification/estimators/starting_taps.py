"""Taps to start from, such as yesterday's result."""

from typing import Any

import numpy as np

from ...analysis.response import Response
from ...dsp.arrays import Samples
from ...dsp.signals import stretch
from ...dsp.transform import fast_size, irfft, rfft
from ...errors import InputError
from ...filters.checks import real_array, require_finite
from ...settings import MAX_TAPS


def checked_taps(initial: Any, samplerate: int) -> Samples | None:
    """The taps of a `Result`, a `Response` or an array. None if there are none, or only zeros."""
    initial = getattr(initial, "response", initial)
    if initial is None:
        return None
    if isinstance(initial, Response):
        if initial.samplerate != samplerate:
            raise InputError(
                f"The initial taps are at {initial.samplerate} Hz, and the audio at {samplerate}."
            )
        initial = initial.taps
    taps = require_finite("initial", real_array("initial", initial, np.float32))
    if len(taps) > MAX_TAPS:
        raise InputError(f"initial has {len(taps):,} taps, and the limit is {MAX_TAPS:,}.")
    return taps.copy() if taps.any() else None


def placed(taps: Samples, found: Samples) -> Samples:
    """The taps, moved by whole samples to where they best match the path that has been `found`.

    Their own lags are of no use, since a sound card's latency differs from run to run.
    """
    size = fast_size(len(taps) + len(found))
    match = irfft(rfft(found, size) * rfft(taps, size).conj())
    shift = (int(np.argmax(match)) + len(taps)) % size - len(taps)
    return stretch(taps, -shift, len(found) - shift)
