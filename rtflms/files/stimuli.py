"""From the `stimulus` setting to a signal: a built-in one, or an audio file."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..audio.stimulus import NAMES, Stimulus, make_stimulus, stimulus_from
from ..errors import InputError
from ..settings import Settings
from .audio import AudioReader

MAX_FILE_FRAMES = 1 << 27
"""The table is held in memory. This is 46 minutes at 48 kHz, in 512 MB."""
_EDGE_SECONDS = 0.005


def load_stimulus(settings: Settings, samplerate: int) -> Stimulus:
    """The stimulus that the settings name."""
    if settings.stimulus in NAMES:
        return make_stimulus(settings, samplerate)
    return stimulus_from(_read(settings.stimulus, samplerate), settings, samplerate)


def _read(name: str, samplerate: int) -> NDArray[np.float32]:
    file = Path(name)
    if not file.is_file():
        raise InputError(f"The stimulus '{name}' is neither a file nor one of {', '.join(NAMES)}.")
    with AudioReader(file, samplerate=samplerate) as reader:
        if reader.frames > MAX_FILE_FRAMES:
            raise InputError(
                f"{file} lasts {reader.frames / samplerate / 60:.0f} minutes. At {samplerate} Hz "
                f"a stimulus can last {MAX_FILE_FRAMES // samplerate // 60}."
            )
        samples = np.require(reader.read(reader.frames), np.float32, ["C", "W"])
    # Without these fades the loop would click at its seam.
    edge = np.linspace(0, 1, min(round(_EDGE_SECONDS * samplerate), len(samples) // 2))
    samples[: len(edge)] *= edge
    samples[len(samples) - len(edge) :] *= edge[::-1]
    if not samples.any():
        raise InputError(f"The first channel of {file} is silent, so it cannot be the stimulus.")
    return samples
