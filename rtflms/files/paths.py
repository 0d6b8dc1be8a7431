"""From the `path` setting to responses: a built-in scene or path, a paper's system, or a file."""

from pathlib import Path

from ..analysis import Response
from ..errors import InputError
from ..filters.systems import SYSTEMS
from ..settings import MAX_TAPS
from ..simulation.paths import (
    BUILT_IN,
    DEFAULT_SAMPLERATE,
    PATH_NAMES,
    SCENES,
    SHORT_PATH_SAMPLERATE,
    Scene,
    built_in_path,
    built_in_scene,
)
from .responses import read_placed_response


def load_scene(name: str, samplerate: int | None) -> Scene:
    """Every path that the setting names, at their own sample rate unless one is given."""
    return built_in_scene(name, samplerate) if name in SCENES else ((load_path(name, samplerate),),)


def load_path(name: str, samplerate: int | None) -> Response:
    """The same for a name that means one path."""
    if name in BUILT_IN:
        return built_in_path(name, samplerate)
    if name in SYSTEMS:
        return Response(SYSTEMS[name], samplerate or SHORT_PATH_SAMPLERATE)
    if not Path(name).is_file():
        raise InputError(f"The path '{name}' is neither a file nor one of {', '.join(PATH_NAMES)}.")
    return _from_file(Path(name), samplerate)


def _from_file(file: Path, samplerate: int | None) -> Response:
    taps, own_rate, offset = read_placed_response(file)
    if not own_rate or not samplerate or own_rate == samplerate:
        return Response(taps, samplerate or own_rate or DEFAULT_SAMPLERATE, offset)
    if (length := len(taps) * samplerate // own_rate) > MAX_TAPS:
        raise InputError(
            f"{file} has {len(taps):,} taps at {own_rate:,} Hz, which make {length:,} at "
            f"{samplerate:,} Hz; the limit is {MAX_TAPS:,}. Lower the rate or shorten the file."
        )
    return Response(taps, own_rate, offset).resampled(samplerate)
