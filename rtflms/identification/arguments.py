"""What callers hand to an identifier, checked and in the form that it works with."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import schema
from ..dsp.arrays import Samples
from ..errors import InputError
from ..filters import features
from ..filters.checks import real_array, require_finite
from ..settings import FilterSettings
from .estimators.own import named

LARGEST_SAMPLE = 1e12
"""The powers of much larger ones would overflow single precision."""


def checked_signal(name: str, values: ArrayLike, ndim: int = 1) -> Samples:
    """The values as samples that an identifier can take."""
    samples = real_array(name, values, np.float32, ndim)
    if not -LARGEST_SAMPLE <= samples.min(initial=0) <= samples.max(initial=0) <= LARGEST_SAMPLE:
        largest = samples.flat[np.argmax(abs(require_finite(name, samples)))]
        raise InputError(
            f"The {name} has a sample of {largest:.3g}, and the limit is "
            f"{LARGEST_SAMPLE:g}. Scale it down."
        )
    return samples


def checked_frames(name: str, values: ArrayLike) -> Samples:
    """The same with a column for each channel. One channel may come as a 1-D array."""
    if getattr(values, "ndim", None) == 1 or (
        isinstance(values, list | tuple) and not _nested(values)
    ):
        return checked_signal(name, values)[:, None]
    return checked_signal(name, values, 2)


def checked_rows(name: str, values: ArrayLike, channels: int) -> Samples:
    """The same with a row for each of this many channels."""
    frames = checked_frames(name, values)
    if frames.shape[1] != channels:
        raise InputError(
            f"The {name} must have the shape (frames, {channels}), a column for each channel "
            f"that the Identifier was made for, not {np.shape(values)}."
        )
    return frames.T


def converted(values: dict[str, Any], samplerate: int) -> FilterSettings:
    """Keyword arguments as settings."""
    plain = {key: _as_setting(key, value, samplerate) for key, value in values.items()}
    return schema.convert(plain, FilterSettings)


def _nested(values: list[Any] | tuple[Any, ...]) -> bool:
    return bool(values) and np.iterable(values[0])


def _as_setting(key: str, value: Any, samplerate: int) -> Any:
    """Settings hold only what a file can, so a feature is passed on as its name."""
    if key == "feature" and not isinstance(value, str | features.Feature):
        raise InputError(
            f"feature must be a name, not {type(value).__name__}. "
            "Save a matrix with numpy.save and pass the file's name."
        )
    if key in ("algorithm", "compare"):
        value = named(value)
    if isinstance(value, np.ndarray):
        return value.tolist()
    if not isinstance(value, features.Feature):
        return value.item() if isinstance(value, np.generic) else value
    if value.taps or features.parse(str(value), samplerate) != value:
        raise InputError(
            f"The feature {value} cannot be named at {samplerate} Hz. Give bandpass this sample "
            "rate; save a matrix with numpy.save and pass the file's name."
        )
    return str(value)
