"""A result as files that other tools read."""

from pathlib import Path

from ..analysis import Harmonics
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


def write_taps(taps: Samples, samplerate: int, file: Path) -> None:
    """A float WAV at true gain."""
    with FloatWavWriter(file, samplerate, 1) as writer:
        writer.write(taps)


def write_response(result: Result, trace: Trace, file: Path) -> None:
    """The FRD of a result's trace, with its own delay taken out."""
    rate, delay = result.samplerate, result.delay
    taken = "no path was found" if delay is None else f"{delay:.3f} samples"
    head = f"Frequency response from rtflms ({result.algorithm}) at {rate} Hz"
    reference_ms = trace.arrival_ms if delay is None else 1000 * delay / rate
    write_frd(trace, reference_ms, file, (head, f"{DELAY_LABEL} {taken}"))


def write_timeline(result: Result, file: Path) -> None:
    """Delay, drift, gain and echo removed against time, as CSV."""
    timeline = result.timeline
    columns = {
        "seconds": (timeline.seconds, 3),
        "delay_samples": (timeline.delay, 2),
        "delay_ms": (1000 * timeline.delay / result.samplerate, 4),
        "drift_ppm": (timeline.drift_ppm, 2),
        "gain_db": (timeline.gain_db, 2),
        "erle_db": (timeline.erle_db, 2),
    }
    write_table(file, columns)


def write_uncertainty(trace: Trace, file: Path) -> None:
    """How far the magnitude can be trusted, as CSV with a row for each of the FRD file's."""
    curve, bands = trace.curve(), trace.bands
    hz, db = curve.frequencies_hz, curve.magnitude_db
    error_db = trace.error_db(hz)
    assert bands
    assert error_db is not None
    lower_db, upper_db = ribbon_db(db, error_db)
    columns = {
        "frequency_hz": (hz, 4),
        "magnitude_db": (db, 3),
        "uncertainty_db": (error_db, 3),
        "lower_db": (lower_db, 3),
        "upper_db": (upper_db, 3),
        "coherence": (bands.coherence_at(hz), 4),
        "measured": (measured_at(hz, bands.frequencies_hz, bands.measured).astype(float), 0),
    }
    write_table(file, columns)


def write_harmonics(harmonics: Harmonics, file: Path) -> None:
    """Each order and its noise floor against the fundamental's frequency, as CSV."""
    columns = {"frequency_hz": (harmonics.frequencies_hz, 2), "thd_db": (harmonics.thd_db, 2)}
    for order, level_db in harmonics.level_db.items():
        columns[f"h{order}_db"] = level_db, 2
        columns[f"h{order}_noise_db"] = harmonics.noise_db[order], 2
    write_table(file, columns)
