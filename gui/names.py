"""How the window spells algorithms, sources and numbers."""

from rtflms import algorithms
from rtflms.identification.result import Result

ALGORITHMS = {name: one.label for name, one in algorithms.ALGORITHMS.items()}
SOURCES = {"live": "Sound card", "simulate": "Simulation", "replay": "Recording"}
TRUE_PATH, UNPENALISED = "True path", "Unpenalised"
RESERVED = (TRUE_PATH, UNPENALISED, *ALGORITHMS.values())
"""The names of a run's own curves, which no kept trace may have."""
POLARITIES = {1: "normal", -1: "inverted", 0: "polarity unknown"}
_ABSENCES = {"dead-microphone": "dead mic", "unheard-loudspeaker": "speaker unheard"}
NOTHING = "–"
"""Stands in for a figure that is not known."""


def number(value: float, spec: str = ".1f", unit: str = "") -> str:
    """A figure with a true minus sign, and none on zero."""
    return f"{value:{spec.replace('.', 'z.')}} {unit}".replace("-", "−").rstrip()


def absence(result: Result) -> str:
    """What stands in place of the figures of a path that is not there."""
    causes = (_ABSENCES[one.code] for one in result.findings if one.code in _ABSENCES)
    return next(causes, "no path found" if result.findings else "searching…")


def hertz(hz: float) -> str:
    """A frequency, in kHz from 1,000 Hz up."""
    return f"{hz / 1000:.4g} kHz" if hz >= 1000 else f"{hz:.4g} Hz"
