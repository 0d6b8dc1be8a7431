"""Read an impulse response from audio, a NumPy array or text."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..settings import MAX_TAPS
from .audio import EXTENSIONS, AudioReader
from .text_response import StoredResponse, check_length, response_from, stored_response
from .text_table import read_table
from .uncompressed import is_sample_container


def is_audio_name(path: Path) -> bool:
    """Whether the file's extension is that of audio or video."""
    return path.suffix[1:].lower() in EXTENSIONS


def read_response(path: Path | str) -> tuple[NDArray[np.float64], int | None]:
    """The taps, and their sample rate if the file states one. Of several channels, the first."""
    return read_placed_response(Path(path))[:2]


def is_text(path: Path) -> bool:
    """Whether a response's file is neither an array nor audio."""
    return not (path.suffix.lower() == ".npy" or is_audio_name(path) or _opens_as_audio(path))


def read_placed_response(path: Path, channel: int = 1) -> StoredResponse:
    """The same, with the lag of the first tap."""
    if is_text(path):
        return response_from(path, read_table(path))
    if path.suffix.lower() == ".npy":
        return stored_response(path, _read_array(path), None)
    return read_responses(path, (channel,))[0]


def read_responses(path: Path, channels: tuple[int, ...]) -> list[StoredResponse]:
    """These channels of an audio file."""
    with AudioReader(path, channels) as reader:
        check_length(path, reader.frames)
        rows = reader.read(MAX_TAPS).T.astype(np.float64, order="C")
    return [stored_response(path, taps, reader.samplerate) for taps in rows]


def _opens_as_audio(path: Path) -> bool:
    """Convolvers give WAV files extensions of their own, such as .irs."""
    try:
        return is_sample_container(path)
    except OSError:
        return False


def _read_array(path: Path) -> NDArray[np.float64]:
    try:
        array = np.lib.format.open_memmap(path, "r")  # mapped, so that a huge one is never loaded
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"Cannot read {path} as a NumPy array of numbers: {error}") from None
    if array.dtype.kind == "c":
        raise InputError(
            f"{path} holds complex numbers, as a frequency response does. "
            "An impulse response is needed: real taps against time."
        )
    if array.dtype.kind not in "fiu" or array.squeeze().ndim > 1:
        raise InputError(
            f"{path} holds {array.dtype} with shape {array.shape}; one row or column of numbers "
            "is needed."
        )
    check_length(path, array.size)
    taps = np.array(array, np.float64).ravel()
    if not np.isfinite(taps).all():
        index = int(np.argmin(np.isfinite(taps)))
        raise InputError(f"{path} has {taps[index]} at index {index}; every tap must be finite.")
    return taps
