"""From the `path` setting to taps: a built-in path, one of the papers' systems, or a file."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError

if TYPE_CHECKING:
    from ..audio.echo import Echo


def path_names() -> list[str]:
    """Every path that can be simulated by name."""
    from ..audio.paths import BUILT_IN
    from ..filters.systems import SYSTEMS

    return [*BUILT_IN, *SYSTEMS]


def load_path(name: str, samplerate: int | None) -> tuple[Echo, int]:
    """The path and its sample rate, which is the path's own unless one is given."""
    from ..audio import paths
    from ..audio.echo import Echo
    from ..filters.systems import SYSTEMS

    if name in paths.BUILT_IN:
        taps, rate = paths.built_in_path(name, samplerate)
        return Echo(taps), rate
    if name in SYSTEMS:
        return Echo(SYSTEMS[name]), samplerate or paths.SHORT_PATH_SAMPLERATE
    if not Path(name).is_file():
        raise InputError(
            f"The path '{name}' is neither a file nor one of {', '.join(path_names())}."
        )
    taps, rate, first_lag = paths.path_from_file(Path(name), samplerate)
    return Echo(taps, first_lag), rate
