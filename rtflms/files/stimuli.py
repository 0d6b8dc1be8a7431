"""From the `stimulus` setting to a signal: a built-in one, or an audio file."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..audio.stimulus import (
    FALL_SECONDS,
    NAMES,
    RISE_SECONDS,
    SHORTEST_PERIOD_SECONDS,
    Stimulus,
    fade_edges,
    make_stimulus,
    shortest_period,
    stimulus_from,
)
from ..errors import InputError
from ..settings import MAX_LOUDSPEAKERS, Settings, listed, spelt
from . import atomic
from .audio import AudioReader
from .copies import SILENT, distinct, originals

MAX_FILE_SAMPLES = 1 << 27
"""The table is held in memory. This is 46 minutes of one channel at 48 kHz, in 512 MB."""
SAVED_SECONDS = 20.0
"""Noise that is saved for no longer than this never repeats, so its start is found for certain."""
SAVED_SAMPLERATE = 48000
# Any player takes these, and they lose nothing.
_SAVED_FORMATS = {".wav": "WAV", ".flac": "FLAC"}
_FLAC_CHANNELS = 8


def choose_signals(
    settings: Settings, outputs: int | None, notify: Callable[[str], None]
) -> tuple[int, ...]:
    """What each of so many outputs plays: a channel of the stimulus, from 1, or SILENT.

    With no number of outputs, there are as many as the stimulus needs.
    """
    if settings.stimulus in NAMES:
        return tuple(range(1, (outputs or 1) + 1))
    file = Path(settings.stimulus)
    if not file.is_file():
        raise InputError(
            f"The stimulus '{settings.stimulus}' is neither a file nor one of {', '.join(NAMES)}."
        )
    channels = originals(file)
    signals = distinct(channels) or (1,)
    if len(signals) == 1:
        if outputs and outputs > 1:
            notify(f"{file} holds one signal, so every loudspeaker plays the same.")
        return signals * (outputs or 1)
    if outputs is None and len(signals) > MAX_LOUDSPEAKERS:
        raise InputError(
            f"{file} holds {len(signals)} signals; the limit is {MAX_LOUDSPEAKERS} loudspeakers. "
            "Name the outputs with --output-channel."
        )
    if outputs is None:
        return tuple(np.trim_zeros(channels, "b"))
    if outputs == len(channels):
        return channels
    if outputs > len(signals):
        raise InputError(
            f"{file} holds {len(signals)} different signals, too few for {outputs} loudspeakers."
        )
    if outputs < len(signals):
        notify(f"Of the channels of {file}, only {spelt(signals[:outputs])} will play.")
    return signals[:outputs]


def load_stimulus(settings: Settings, samplerate: int, signals: Sequence[int] = (1,)) -> Stimulus:
    """The stimulus that the settings name, with a row for each of what `choose_signals` gave."""
    if settings.stimulus in NAMES:
        return make_stimulus(settings, samplerate, len(signals))
    rows = _read(Path(settings.stimulus), samplerate, signals)
    return stimulus_from(rows, settings, samplerate)


def enough_seconds(settings: Settings, loudspeakers: int, usual: float) -> float:
    """The usual length, or more, so that sweeps in turn come round twice and can show drift."""
    return max(usual, 2.0 * SHORTEST_PERIOD_SECONDS * loudspeakers * (settings.stimulus == "sweep"))


def missed_turns(settings: Settings, samplerate: int, loudspeakers: int) -> str | None:
    """A warning, if the run ends before each loudspeaker has had its sweep."""
    needed = loudspeakers * shortest_period(settings, samplerate) / samplerate
    if settings.stimulus != "sweep" or loudspeakers == 1 or (settings.seconds or needed) >= needed:
        return None
    return f"{loudspeakers} sweeps in turn take {needed:g} s. Raise --seconds to hear them all."


def save_stimulus(settings: Settings, file: Path) -> str:
    """Write what a run with these settings would play, and say in words what that is.

    Each output channel that they name has its place in the file, and the others are silent.
    """
    import soundfile

    if not (kind := _SAVED_FORMATS.get(file.suffix.lower())):
        raise InputError(f"End the name of {file} in {' or '.join(_SAVED_FORMATS)}.")
    if settings.stimulus == "none":
        raise InputError("The stimulus none is silence. Choose pink, white, sweep or a file.")
    notes: list[str | None] = []
    named, rate = listed(settings.output_channel), settings.samplerate or SAVED_SAMPLERATE
    signals = choose_signals(settings, len(named) or None, notes.append)
    outputs = named or tuple(range(1, len(signals) + 1))
    # A player spreads a file of one channel over both of a pair.
    width = max(*outputs, 2 if named else 1)
    if kind == "FLAC" and width > _FLAC_CHANNELS:
        raise InputError(f"FLAC holds {_FLAC_CHANNELS} channels, not {width}. Write a WAV file.")
    seconds = settings.seconds or enough_seconds(settings, len(signals), SAVED_SECONDS)
    shortest, longest = 2 * RISE_SECONDS, MAX_FILE_SAMPLES // (rate * width)
    if not shortest <= seconds <= longest:
        raise InputError(
            f"At {rate:,} Hz a test signal lasts {shortest:g} to {longest:,} s, not {seconds:g}."
        )
    stimulus = load_stimulus(settings, rate, signals)
    frames = np.zeros((round(seconds * rate), width), np.float32)
    frames.T[np.array(outputs) - 1] = stimulus.played(0, len(frames))
    frames *= np.float32(stimulus.gain(settings.level))
    for ramp_s, end in ((RISE_SECONDS, frames), (FALL_SECONDS, frames[::-1])):
        ramp = np.linspace(0, 1, round(ramp_s * rate), dtype=np.float32)
        end[: len(ramp)] *= ramp[:, None]
    with atomic.replacing(file) as draft, draft.open("wb") as stream:
        soundfile.write(stream, frames, rate, "PCM_24", format=kind)
    level = min(settings.level, stimulus.loudest_dbfs)
    where = f" on channel{'s' * (len(outputs) > 1)} {spelt(outputs)}" * (width > 1)
    lowered = ", lowered so that it does not clip" if level < settings.level else ""
    what = f"{seconds:g} s of {Path(settings.stimulus).name}{where}"
    notes.append(missed_turns(settings, rate, len(signals)))
    told = f"{file} holds {what} at {rate:,} Hz and {level:.1f} dBFS{lowered}."
    return " ".join(filter(None, (told, *notes)))


def _read(file: Path, samplerate: int, signals: Sequence[int]) -> NDArray[np.float32]:
    with AudioReader(file, tuple(signal or 1 for signal in signals), samplerate) as reader:
        if reader.frames > (most := MAX_FILE_SAMPLES // len(signals)):
            raise InputError(
                f"{file} lasts {reader.frames / samplerate / 60:.0f} minutes. At {samplerate} Hz "
                f"a stimulus{f' of {len(signals)} channels' * (len(signals) > 1)} can last "
                f"{most // samplerate // 60}."
            )
        rows = np.require(reader.read(reader.frames).T, np.float32, ["C", "W"])
    rows[np.equal(signals, SILENT)] = 0
    fade_edges(rows, samplerate)
    if not rows.any():
        raise InputError(f"{file} is silent, so it cannot be the stimulus.")
    return rows
