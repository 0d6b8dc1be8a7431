"""A response that is known against frequency alone: a calibration, a target, a power average."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

Column = NDArray[np.float64]

FLOOR_DB = -200.0
# Stands in for 0 Hz on a logarithmic axis.
_LEAST_HZ = 1e-3
# An unwrapped phase counts its turns from where the level first comes this close to its top.
# Further down lies noise, whose turns mean nothing.
_PASSBAND_DB = 20.0


@dataclass(frozen=True, eq=False)
class Curve:
    """Level and perhaps phase, at rising frequencies."""

    frequencies_hz: Column
    magnitude_db: Column
    phase_degrees: Column | None = None
    delay_ms: float = 0.0
    """The delay that has been taken out of `phase_degrees`."""
    name: str = ""
    """The file that it came from."""
    is_ratio: bool = False
    """Whether it compares two paths, so that the delay they share has cancelled."""

    def at(self, frequencies_hz: ArrayLike) -> NDArray[np.complex128]:
        """The complex response, with time counted from lag 0. No phase counts as 0°."""
        there = self.on(np.asarray(frequencies_hz, float))
        turns: Column | float = 0.0
        if there.phase_degrees is not None:
            turns = there.phase_degrees / 360 - there.frequencies_hz * self.delay_ms / 1000
        return np.asarray(np.exp(2j * np.pi * turns) * 10 ** (there.magnitude_db / 20), complex)

    def on(self, hz: Column) -> "Curve":
        """At other frequencies: straight between points on a logarithmic axis, level beyond."""
        new, old = (np.log(np.maximum(f, _LEAST_HZ)) for f in (hz, self.frequencies_hz))
        degrees = self.phase_degrees
        if degrees is not None:
            degrees = np.interp(new, old, np.unwrap(degrees, period=360))
        db = np.interp(new, old, self.magnitude_db)
        return replace(self, frequencies_hz=hz, magnitude_db=db, phase_degrees=degrees)

    def phase(self, reference_ms: float, *, unwrapped: bool = False) -> Column | None:
        """Degrees, with time counted from the lag `reference_ms`."""
        if self.phase_degrees is None:
            return None
        late_s = (self.delay_ms - reference_ms) / 1000
        degrees = np.unwrap(self.phase_degrees, period=360) - 360 * self.frequencies_hz * late_s
        if not unwrapped:
            return (degrees + 180) % 360 - 180
        first = np.argmax(self.magnitude_db > self.magnitude_db.max() - _PASSBAND_DB)
        return degrees - 360 * np.round(degrees[first] / 360)

    def delayed(self, ms: float) -> "Curve":
        """The same, later by this much."""
        return replace(self, delay_ms=self.delay_ms + ms)

    def scaled(self, gain: float) -> "Curve":
        """Times a linear gain. A negative one inverts the polarity."""
        degrees = self.phase_degrees
        return replace(
            self,
            magnitude_db=self.magnitude_db + decibels(gain**2),
            phase_degrees=degrees if degrees is None or gain >= 0 else degrees + 180,
        )

    def calibrated(self, microphone: "Curve") -> "Curve":
        """With a microphone's response taken out."""
        there, degrees = microphone.on(self.frequencies_hz), self.phase_degrees
        if degrees is not None and there.phase_degrees is not None:
            degrees = degrees - there.phase_degrees
        db = self.magnitude_db - there.magnitude_db
        return replace(self, magnitude_db=db, phase_degrees=degrees)


def decibels(power: ArrayLike) -> Column:
    """A power ratio in dB, no lower than FLOOR_DB."""
    return 10 * np.log10(np.maximum(power, 10 ** (FLOOR_DB / 10)))
