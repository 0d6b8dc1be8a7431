"""Harmonic distortion against frequency."""

from dataclasses import dataclass

import numpy as np

from .curve import Column, Curve, decibels


@dataclass(frozen=True, eq=False)
class Harmonics:
    """Levels against the fundamental's. NaN where it was not swept, or the harmonic is too high."""

    frequencies_hz: Column
    """Of the fundamental."""
    level_db: dict[int, Column]
    """For each order from 2 to 5."""
    noise_db: dict[int, Column]
    """What each order would read from the noise alone."""

    @property
    def thd_db(self) -> Column:
        """All the orders that are known, together."""
        return _together(self.level_db)

    @property
    def thd_noise_db(self) -> Column:
        """What that would read from the noise alone."""
        return _together(self.noise_db)

    def calibrated(self, microphone: Curve) -> "Harmonics":
        """With a microphone taken out, which hears a harmonic otherwise than its fundamental."""
        hz = self.frequencies_hz
        gains = {k: microphone.on(k * hz).magnitude_db for k in (1, *self.level_db)}
        levels, floors = (
            {order: db - gains[order] + gains[1] for order, db in part.items()}
            for part in (self.level_db, self.noise_db)
        )
        return Harmonics(hz, levels, floors)


def _together(orders: dict[int, Column]) -> Column:
    levels = np.array(list(orders.values()))
    summed = decibels(np.nansum(10 ** (levels / 10), axis=0))
    return np.where(np.isnan(levels).all(axis=0), np.nan, summed)
