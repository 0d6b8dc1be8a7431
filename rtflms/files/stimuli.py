"""From the `stimulus` setting to a signal: a built-in one, or an audio file."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..audio.stimulus import (
    FALL_SECONDS,
    NAMES,
    RISE_SECONDS,
    Stimulus,
    looped,
    make_stimulus,
    stimulus_from,
)
from ..errors import InputError
from ..settings import Settings
from . import atomic
from .audio import AudioReader

MAX_FILE_FRAMES = 1 << 27
"""The table is held in memory. This is 46 minutes at 48 kHz, in 512 MB."""
_EDGE_SECONDS = 0.005
SAVED_SECONDS = 20.0
"""Noise that is saved for no longer than this never repeats, so its start is found for certain."""
SAVED_SAMPLERATE = 48000
# Any player takes these, and they lose nothing.
_SAVED_FORMATS = {".wav": "WAV", ".flac": "FLAC"}


def load_stimulus(settings: Settings, samplerate: int) -> Stimulus:
    """The stimulus that the settings name."""
    if settings.stimulus in NAMES:
        return make_stimulus(settings, samplerate)
    return stimulus_from(_read(settings.stimulus, samplerate), settings, samplerate)


def save_stimulus(settings: Settings, file: Path) -> str:
    """Write what a run with these settings would play, and say in words what that is."""
    import soundfile

    rate, seconds = settings.samplerate or SAVED_SAMPLERATE, settings.seconds or SAVED_SECONDS
    if not (kind := _SAVED_FORMATS.get(file.suffix.lower())):
        raise InputError(f"End the name of {file} in {' or '.join(_SAVED_FORMATS)}.")
    if settings.stimulus == "none":
        raise InputError("The stimulus none is silence. Choose pink, white, sweep or a file.")
    shortest, longest = 2 * RISE_SECONDS, MAX_FILE_FRAMES // rate
    if not shortest <= seconds <= longest:
        raise InputError(
            f"At {rate:,} Hz a test signal lasts {shortest:g} to {longest:,} s, not {seconds:g}."
        )
    stimulus = load_stimulus(settings, rate)
    samples = looped(stimulus.table, 0, round(seconds * rate))
    samples *= np.float32(stimulus.gain(settings.level))
    for ramp_s, end in ((RISE_SECONDS, samples), (FALL_SECONDS, samples[::-1])):
        ramp = np.linspace(0, 1, round(ramp_s * rate), dtype=np.float32)
        end[: len(ramp)] *= ramp
    with atomic.replacing(file) as draft, draft.open("wb") as stream:
        soundfile.write(stream, samples, rate, "PCM_24", format=kind)
    level = min(settings.level, stimulus.loudest_dbfs)
    lowered = ", lowered so that it does not clip" if level < settings.level else ""
    name = Path(settings.stimulus).name
    return f"{file} holds {seconds:g} s of {name} at {rate:,} Hz and {level:.1f} dBFS{lowered}."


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
