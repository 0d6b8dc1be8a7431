"""Any algorithm but `auto`, from its name and the settings."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import DTypeLike

from ...algorithms import ALGORITHMS, KALMAN
from ...errors import InputError
from ...filters.adaptive import AdaptiveFilter
from ...filters.choice import create
from ...filters.features import Feature
from ...settings import MAX_RLS_TAPS, FilterSettings
from .own import Own, require_options
from .plain_kalman import Kalman

Filter = AdaptiveFilter | Kalman | Own

_STAND_IN_TAPS = 256
# The parameters of our classes that are not settings.
_OPTIONS = ("eps", "delta", "proportion", "fast")


def build(
    name: str,
    settings: FilterSettings,
    taps: int,
    samplerate: float,
    dtype: DTypeLike = "float32",
    *,
    parsed: Feature | None = None,
    options: Mapping[str, Any] | None = None,
    inputs: int = 1,
) -> Filter:
    """As `filters.create`. `options` are the class's parameters beyond the settings."""
    if ALGORITHMS[name].estimator:
        return Own(ALGORITHMS[name], settings, taps, samplerate, dtype, options or {}, inputs)
    made: Filter
    if name == KALMAN.name:
        made = Kalman(taps, round(samplerate), dtype=dtype, inputs=inputs)
    else:
        made = create(name, settings, taps, samplerate, dtype, parsed=parsed, inputs=inputs)
    require_options(name, options or {}, [key for key in _OPTIONS if hasattr(made, key)])
    for key, value in (options or {}).items():
        setattr(made, key, value)
    return made


def stand_in(
    name: str, settings: FilterSettings, samplerate: int, parsed: Feature | None, inputs: int
) -> Filter:
    """A filter that shows, before the path's length is known, that these settings can run."""
    if settings.taps is None and ALGORITHMS[name].exact_keys[:1] == ("forgetting",):
        raise InputError(
            f"{name} needs taps to be set, to {MAX_RLS_TAPS // inputs:,} at most: "
            "its cost grows as their square."
        )
    taps = settings.taps or _STAND_IN_TAPS
    return build(name, settings, taps, samplerate, parsed=parsed, inputs=inputs)
