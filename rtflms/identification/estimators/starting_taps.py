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
from ..result import Paths


def checked_paths(initial: Any, samplerate: int, shape: tuple[int, int]) -> list[Samples | None]:
    """For each microphone, its paths on one time axis, or None if it has none."""
    if initial is None:
        return [None] * shape[0]
    rows = initial.rows if isinstance(initial, Paths) else ((initial,),)
    if (len(rows), len(rows[0])) != shape:
        raise InputError(
            "initial must be the Paths of {} microphones and {} loudspeakers.".format(*shape)
        )
    first = [[_checked_taps(one, samplerate) for one in row] for row in rows]
    taps = initial.on_common_axis()[0] if isinstance(initial, Paths) else np.array(first)
    return [row if row.any() else None for row in taps]


def _checked_taps(initial: Any, samplerate: int) -> Samples:
    """The taps of a `Result`, a `Response` or an array."""
    initial = getattr(initial, "response", initial)
    if isinstance(initial, Response):
        if initial.samplerate != samplerate:
            raise InputError(
                f"The initial taps are at {initial.samplerate} Hz, and the audio at {samplerate}."
            )
        initial = initial.taps
    taps = require_finite("initial", real_array("initial", initial, np.float32))
    if len(taps) > MAX_TAPS:
        raise InputError(f"initial has {len(taps):,} taps, and the limit is {MAX_TAPS:,}.")
    return taps


def placed(taps: Samples, found: Samples) -> Samples:
    """The taps, moved by whole samples to where they best match the paths that were `found`.

    Their own lags are of no use, since a sound card's latency differs from run to run.
    """
    given, length = taps.shape[1], found.shape[1]
    size = fast_size(given + length)
    match = irfft((rfft(found, size) * rfft(taps, size).conj()).sum(axis=0))
    shift = (int(np.argmax(match)) + given) % size - given
    return stretch(taps, -shift, length - shift)
