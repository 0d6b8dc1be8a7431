"""A result as files that other tools read."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ..analysis import Harmonics, Response
from ..analysis.trace import Trace
from ..analysis.uncertainty import measured_at, ribbon_db
from ..dsp.arrays import Samples
from ..identification.result import Result
from .exports import write_frd, write_table
from .project import SUFFIX
from .text_curve import DELAY_LABEL
from .wav import FloatWavWriter

# The files of a folder of results that are also read back.
SUMMARY = "summary.json"
TAPS = "impulse_response.wav"
UNPENALISED = "impulse_response_unpenalised.wav"
MEASUREMENT = f"measurement{SUFFIX}"

ONE_PATH_VERSION, SEVERAL_PATHS_VERSION = 1, 2
"""Of the summary's format."""

Table = dict[str, tuple[Samples, int]]
"""Under each heading, its values and their decimal places."""


def write_taps(paths: Sequence[Response], lags: range, file: Path) -> None:
    """A float WAV at true gain, with a channel for each path over the same lags."""
    frames = np.zeros((len(lags), len(paths)), np.float32)
    for channel, path in zip(frames.T, paths, strict=True):
        channel[:] = path.over(lags)
    with FloatWavWriter(file, paths[0].samplerate, len(paths)) as writer:
        writer.write(frames)


def write_tables(tables: Mapping[tuple[int, int], Table], named: bool, file: Path) -> None:
    """The tables of some paths as one CSV. If `named`, a row starts with its path's two numbers."""
    rows = [len(next(iter(table.values()))[0]) for table in tables.values()]
    joined: Table = {}
    if named:
        sources, sinks = np.repeat(np.array([*tables], float), rows, axis=0).T
        joined = {"loudspeaker": (sources, 0), "microphone": (sinks, 0)}
    places = {title: n for table in tables.values() for title, (_, n) in table.items()}
    for title, n in places.items():
        parts = [
            table[title][0] if title in table else np.full(size, np.nan)
            for table, size in zip(tables.values(), rows, strict=True)
        ]
        joined[title] = np.concatenate(parts), n
    write_table(file, joined)


def write_response(result: Result, trace: Trace, file: Path) -> None:
    """The FRD of a result's trace, with its own delay taken out."""
    rate, delay = result.samplerate, result.delay
    taken = "no path was found" if delay is None else f"{delay:.3f} samples"
    head = f"Frequency response from rtflms ({result.algorithm}) at {rate} Hz"
    reference_ms = trace.arrival_ms if delay is None else 1000 * delay / rate
    write_frd(trace, reference_ms, file, (head, f"{DELAY_LABEL} {taken}"))


def timeline_table(result: Result) -> Table:
    """Delay, drift, gain and echo removed against time."""
    timeline = result.timeline
    return {
        "seconds": (timeline.seconds, 3),
        "delay_samples": (timeline.delay, 2),
        "delay_ms": (1000 * timeline.delay / result.samplerate, 4),
        "drift_ppm": (timeline.drift_ppm, 2),
        "gain_db": (timeline.gain_db, 2),
        "erle_db": (timeline.erle_db, 2),
    }


def uncertainty_table(trace: Trace) -> Table:
    """How far the magnitude can be trusted, with a row for each of the FRD file's."""
    curve, bands = trace.curve(), trace.bands
    hz, db = curve.frequencies_hz, curve.magnitude_db
    error_db = trace.error_db(hz)
    assert bands
    assert error_db is not None
    lower_db, upper_db = ribbon_db(db, error_db)
    return {
        "frequency_hz": (hz, 4),
        "magnitude_db": (db, 3),
        "uncertainty_db": (error_db, 3),
        "lower_db": (lower_db, 3),
        "upper_db": (upper_db, 3),
        "coherence": (bands.coherence_at(hz), 4),
        "measured": (measured_at(hz, bands.frequencies_hz, bands.measured).astype(float), 0),
    }


def harmonics_table(harmonics: Harmonics) -> Table:
    """Each order and its noise floor against the fundamental's frequency."""
    columns: Table = {
        "frequency_hz": (harmonics.frequencies_hz, 2),
        "thd_db": (harmonics.thd_db, 2),
    }
    for order, level_db in harmonics.level_db.items():
        columns[f"h{order}_db"] = level_db, 2
        columns[f"h{order}_noise_db"] = harmonics.noise_db[order], 2
    return columns
