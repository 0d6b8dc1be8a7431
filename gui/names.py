"""How the window spells algorithms, sources and numbers."""

from rtflms import algorithms

ALGORITHMS = {name: one.label for name, one in algorithms.ALGORITHMS.items()}
SOURCES = {"live": "Sound card", "simulate": "Simulation", "replay": "Recording"}
NOTHING = "–"
"""Stands in for a figure that is not known."""


def number(value: float, spec: str = ".1f", unit: str = "") -> str:
    """A figure with a true minus sign, and none on zero."""
    return f"{value:{spec.replace('.', 'z.')}} {unit}".replace("-", "−").rstrip()
