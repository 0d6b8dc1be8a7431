"""A result as files that other tools read."""

from pathlib import Path

import numpy as np

from ..analysis import frequency_response
from ..analysis.uncertainty import measured_at, ribbon_db, uncertainty_db
from ..dsp.arrays import Samples
from ..identification.result import Result
from .wav import FloatWavWriter


def write_taps(taps: Samples, samplerate: int, file: Path) -> None:
    """A float WAV at true gain."""
    with FloatWavWriter(file, samplerate, 1) as writer:
        writer.write(taps)


def write_frd(result: Result, file: Path) -> None:
    """The frequency response. It keeps to three columns, which is all that FRD readers agree on."""
    delay = "no path was found" if result.delay is None else f"{result.delay:.3f} samples"
    header = (
        f"Frequency response from rtflms ({result.algorithm}) at {result.samplerate} Hz\n"
        f"Delay taken out of the phase: {delay}\n"
        "Freq(Hz) Magnitude(dB) Phase(degrees)"
    )
    rows = np.column_stack(frequency_response(result.response, delay=result.delay))
    np.savetxt(file, rows, fmt=("%.4f", "%.3f", "%.2f"), header=header, comments="* ")


def write_timeline(result: Result, file: Path) -> None:
    """Delay, drift, gain and echo removed against time, as CSV. What is not known is left empty."""
    timeline = result.timeline
    columns = {
        "seconds": (timeline.seconds, 3),
        "delay_samples": (timeline.delay, 2),
        "delay_ms": (1000 * timeline.delay / result.samplerate, 4),
        "drift_ppm": (timeline.drift_ppm, 2),
        "gain_db": (timeline.gain_db, 2),
        "erle_db": (timeline.erle_db, 2),
    }
    cells = [
        [f"{value:z.{places}f}" if np.isfinite(value) else "" for value in values]
        for values, places in columns.values()
    ]
    lines = (",".join(row) + "\n" for row in (columns, *zip(*cells, strict=True)))
    file.write_text("".join(lines))


def write_uncertainty(result: Result, file: Path) -> None:
    """How far the magnitude can be trusted, as CSV with a row for each of the FRD file's."""
    hz, db, _ = frequency_response(result.response, delay=result.delay)
    bands = result.bands
    error_db = uncertainty_db(hz, bands.frequencies_hz, bands.uncertainty)
    lower_db, upper_db = ribbon_db(db, error_db)
    columns = {
        "frequency_hz": (hz, "%.4f"),
        "magnitude_db": (db, "%.3f"),
        "uncertainty_db": (error_db, "%.3f"),
        "lower_db": (lower_db, "%.3f"),
        "upper_db": (upper_db, "%.3f"),
        "coherence": (np.interp(hz, bands.frequencies_hz, bands.coherence), "%.4f"),
        "measured": (measured_at(hz, bands.frequencies_hz, bands.measured), "%d"),
    }
    values, formats = zip(*columns.values(), strict=True)
    np.savetxt(file, np.column_stack(values), formats, ",", header=",".join(columns), comments="")
