"""From the `path` setting to a response: a built-in path, a paper's system, or a file."""

import math
from pathlib import Path

import numpy as np

from ..analysis import Response
from ..errors import InputError
from ..filters.systems import SYSTEMS
from ..settings import MAX_TAPS
from ..simulation.paths import (
    BUILT_IN,
    DEFAULT_SAMPLERATE,
    PATH_NAMES,
    SHORT_PATH_SAMPLERATE,
    built_in_path,
)
from .responses import read_placed_response


def load_path(name: str, samplerate: int | None) -> Response:
    """The path, at its own sample rate unless one is given."""
    if name in BUILT_IN:
        return built_in_path(name, samplerate)
    if name in SYSTEMS:
        return Response(SYSTEMS[name], samplerate or SHORT_PATH_SAMPLERATE)
    if not Path(name).is_file():
        raise InputError(f"The path '{name}' is neither a file nor one of {', '.join(PATH_NAMES)}.")
    return _from_file(Path(name), samplerate)


def _from_file(file: Path, samplerate: int | None) -> Response:
    """A file's taps.

    Resampling keeps the path's gain at each frequency. It also spreads each tap both ways, so
    the first lag is then earlier.
    """
    taps, own_rate, offset = read_placed_response(file)
    if not own_rate or not samplerate or own_rate == samplerate:
        return Response(taps, samplerate or own_rate or DEFAULT_SAMPLERATE, offset)
    if (length := len(taps) * samplerate // own_rate) > MAX_TAPS:
        raise InputError(
            f"{file} has {len(taps):,} taps at {own_rate:,} Hz, which make {length:,} at "
            f"{samplerate:,} Hz; the limit is {MAX_TAPS:,}. Lower the rate or shorten the file."
        )
    import soxr

    # The first lag is a whole number of samples at both rates, so no fraction of delay creeps in.
    spread = math.ceil(128 * max(own_rate / samplerate, 1))
    unit = own_rate // math.gcd(own_rate, samplerate)
    first = (offset - spread) // unit * unit
    resampled = soxr.resample(np.pad(taps, (offset - first, spread)), own_rate, samplerate, "VHQ")
    return Response(resampled * own_rate / samplerate, samplerate, first * samplerate // own_rate)
