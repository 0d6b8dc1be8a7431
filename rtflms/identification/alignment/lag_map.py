"""Spectral division over a wide span of lags, as a level for each band and each frame of lags.

Given the microphone it shows where the path lies. Given a residual it shows what the taps have
missed, and the lags that hold nothing show each band's noise.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...dsp.arrays import Samples, Spectra
from ...dsp.compiled import kernel
from ...dsp.signals import TINY, hann_window, power, regridded, smoothed
from ...dsp.spectrogram import BandGrid, band_grid, cell_power, frame_size, spectrogram
from ...dsp.statistics import centred, dot, energy, mean
from ...dsp.transform import fast_size, irfft, rfft
from .audio import Audio
from .clock_map import ClockMap

FRAME_S = 0.032
"""It resolves the bass to 31 Hz, and is short beside the decay of a room."""

# A map reaches this far past the lags that may hold a path, so as to see the noise there.
_BEYOND_S = 0.5
# The division is regularised at this share of the reference's mean power.
_REGULARISATION = 1e-5
# A band with less than this share of it shows nothing.
_UNEXCITED = 1e-7
# One with less than this share of the loudest band's power may hold only its leakage.
_LEAKED = 1e-4
# The reference's spectrum is smoothed over this share of a bin, which resolves musical notes.
_SMOOTHING = 0.25
# A lag counts in a band if the two signals overlap there by this share of the most that they do.
_OVERLAP = 0.15
# At least this share of the lags is taken to hold no path. Lags within the second factor of their
# level are noise too.
_EMPTY, _SCATTER = 0.3, 4.0


def block_size(samplerate: int) -> int:
    """Half a frame: the step of the lags, and the stretch of audio that has one weight."""
    return frame_size(FRAME_S * samplerate) // 2


@dataclass(frozen=True)
class LagMap:
    """Rows are frames of lags, half a frame apart. Columns are bins or bands."""

    lags: NDArray[np.int64]
    """The centre of each frame."""
    levels: Samples
    """By bin, scaled so that noise reads as its power in the signal that was mapped."""
    valid: NDArray[np.bool_]
    """By band: where the reference was heard at that lag, and no taps have been fitted."""
    weight: Samples
    """By band: what turns `floor` into the weighted noise that a tap at each lag draws on."""
    bands: BandGrid
    excited: NDArray[np.bool_]
    """For each band, whether the reference has more there than other bands leak."""

    @property
    def block(self) -> int:
        return self.levels.shape[1] - 1

    @cached_property
    def relative(self) -> Samples:
        """By band, with each bin taken over its own mean."""
        means = self._mean(self.valid)
        return self.bands.mean(self.levels, 1 / np.where(means > TINY, means, np.float32(np.inf)))

    @cached_property
    def quiet(self) -> NDArray[np.bool_]:
        """By band: the lags that hold only noise."""
        level, count = (smoothed((v * self.valid).T, 2).T for v in (self.relative, np.ones(1)))
        level = np.where(self.valid, level / (count + TINY), np.inf)
        rank = (_EMPTY * self.valid.sum(axis=0)).astype(np.intp)
        return self.valid & (level <= _SCATTER * np.sort(level, axis=0)[rank, np.arange(len(rank))])

    @cached_property
    def floor(self) -> Samples:
        """By bin: the power of the noise."""
        return self._mean(self.quiet)

    @cached_property
    def over_floor(self) -> Samples:
        """By band: the level over the noise, and 1 where nothing is known."""
        return np.where(self.valid, self.bands.mean(self.levels, 1 / (self.floor + TINY)), 1)

    def colour(self, lag: int) -> Samples:
        """By bin: the weighted noise that a tap at this lag draws on."""
        weight = self.weight[np.argmin(abs(self.lags - lag))]
        known = self.bands.spread(self.quiet.any(axis=0) & (weight > 0))
        return np.where(known, self.floor * self.bands.spread(weight), np.float32(1))

    def _mean(self, chosen: NDArray[np.bool_]) -> Samples:
        shares = chosen / np.maximum(chosen.sum(axis=0), 1).astype(np.float32)
        return np.einsum("ij,ij->j", self.levels, self.bands.spread(shares))


def map_lags(
    audio: Audio,
    clock: ClockMap,
    e: Samples,
    weights: Samples,
    start: int,
    reach: range,
    fitted: range = range(0),
    coincident: bool = False,
    marks_end: int = 0,
) -> list[LagMap]:
    """For each loudspeaker, map the blocks `e` from the sample `start` on, over `reach` and beyond.

    With `coincident`, noise counts for more at the lags where it comes with the reference, as
    distortion does. That needs a reference that repeats: after a sweep, so does all of the echo.
    The reference is left out up to the sample `marks_end`.
    """
    beyond, stop, block = audio.samples(_BEYOND_S), start + e.size, e.shape[1]
    # Lags at which the two signals do not overlap show nothing.
    first = max(reach.start - beyond, min(start - audio.known.stop, reach.start))
    lags = range(first, max(min(reach.stop + beyond, stop), fitted.stop, first + 1) + block, block)
    shares, window = weights / (weights.max() + np.float32(TINY)), hann_window(2 * block)
    offset = dot(np.einsum("ij->i", e), shares) / (float(shares.sum()) * block + TINY)
    weighted = ((e - np.float32(offset)) * shares[:, None]).reshape(-1)
    weighted[:block] *= window[:block]
    weighted[-block:] *= window[block:]
    own = None
    if coincident:
        own = _shares(weighted[block // 2 :], block)[:, : len(e)]
        own = own * (energy(shares) / (own.sum(axis=1, keepdims=True) + np.float32(TINY)))
    played = range(start - lags[-1], stop - first)
    heard = rfft(weighted, fast_size(len(played)))
    np.conjugate(heard, out=heard)
    del weighted  # It is as long as the audio.
    divisors = (
        audio.of(row).shared(_Divisor.of, clock.line, played, stop, block, marks_end)
        for row in range(audio.loudspeakers)
    )
    return [_divided(divisor, heard, own, weights, lags, fitted) for divisor in divisors]


@dataclass(frozen=True)
class _Divisor:
    """All that a map needs of one loudspeaker's signal."""

    inverse: Spectra
    """The conjugate of its regularised inverse."""
    noise_gain: Samples
    """By bin: the power that the division gives to white noise."""
    density: Samples
    """By band, over the mean."""
    shares: Samples

    @classmethod
    def of(
        cls, audio: Audio, clock: ClockMap, played: range, stop: int, block: int, marks_end: int
    ) -> "_Divisor":
        x, size = centred(audio.reference(clock, played.start, played.stop)), fast_size(len(played))
        # Cut off sharply, both signals would end in a click, and the two clicks would match.
        end = max(audio.known.stop + round(clock.lag(stop)) - played.start, block)
        fading = x[end - block : end]
        fading *= hann_window(2 * block)[block:][: len(fading)]
        x[end:] = 0
        if marks_end:
            x *= np.clip((np.arange(len(x)) + played.start - marks_end) / (4 * block), 0, 1)
        shares, reference = _shares(x, block), rfft(x, size)
        del x, fading
        spectrum = smoothed(power(reference), round(_SMOOTHING * size / (4 * block)))
        usual = np.float32(mean(spectrum) + TINY)
        inverse = 1 / (spectrum + np.float32(_REGULARISATION * usual + TINY))
        # Under a third of a bin there is only what is left of the two DC offsets.
        lowest = max(size // (6 * block), 1)
        inverse[:lowest] *= hann_window(2 * lowest)[:lowest]
        reference *= inverse
        noise_gain = cell_power(spectrum * inverse * inverse, 2 * block, hann_window)
        density = band_grid(2 * block).mean(regridded(spectrum, block + 1)) / usual
        return cls(reference, noise_gain, density, shares)


def _divided(
    divisor: _Divisor,
    heard: Spectra,
    own: Samples | None,
    weights: Samples,
    lags: range,
    fitted: range,
) -> LagMap:
    """`heard` is the conjugate spectrum of what is mapped. `own` is its shares, if they count."""
    block, shares, density = lags.step, divisor.shares, divisor.density
    bands, z = band_grid(2 * block), irfft(divisor.inverse * heard)[lags[-1] - lags[0] :: -1]
    levels = spectrogram(z[: (len(lags) + 1) * block], 2 * block)[: len(lags)]
    weights, scale = weights / (weights.max() + np.float32(TINY)), weights.max()
    overlap, total = (_correlated(shares, v[None], len(lags)) for v in (weights > 0, weights))
    weight = total / (overlap + TINY)
    noise = overlap * weight**2
    valid = (overlap > _OVERLAP * overlap.max(axis=0)) & (weight > 1e-12)
    if own is not None:
        sandwich = _correlated(shares, own, len(lags))
        usual = np.where(valid, sandwich / (noise + TINY), np.inf)
        usual = np.sort(usual, axis=0)[valid.sum(axis=0) // 2, np.arange(len(valid.T))]
        usual[~valid.any(axis=0)] = 0
        noise = np.maximum(sandwich, usual * noise)
    valid &= density > _UNEXCITED
    centres = np.arange(lags.start, lags.stop, block)
    valid[[0, -1]] = False
    valid[(centres >= fitted.start) & (centres < fitted.stop)] = False
    gain = np.where(valid, 1 / np.maximum(noise, TINY), 0).astype(np.float32)
    levels *= bands.spread(gain) / (divisor.noise_gain + np.float32(TINY))
    return LagMap(
        centres,
        levels,
        valid,
        (noise * scale / np.maximum(total, 1e-12)).astype(np.float32),
        bands,
        density > _LEAKED * density.max(),
    )


def _shares(signal: Samples, block: int) -> Samples:
    """By band and frame: the share of each frequency's energy that comes then."""
    cells = spectrogram(signal, 2 * block)
    return band_grid(2 * block).mean(cells, 1 / (cells.sum(axis=0) + np.float32(TINY))).T.copy()


@kernel
def _correlate(shares: Samples, values: Samples, out: Samples) -> None:
    for band in range(len(shares)):
        row = np.uint64(band % len(values))
        for shift in range(min(len(out), shares.shape[1])):
            total = np.float32(0)
            for n in range(min(values.shape[1], shares.shape[1] - shift)):
                total += shares[band, np.uint64(shift + n)] * values[row, n]
            out[shift, band] = total


def _correlated(shares: Samples, values: NDArray, count: int) -> Samples:
    """At each lag and band, the mean of some values by block over the reference's frames.

    They have one row, or one for each band.
    """
    sums = np.zeros((count + 1, len(shares)))
    _correlate(shares, np.ascontiguousarray(values, np.float32), sums)
    # Frames are centred on the edges of blocks.
    return (sums[count - 1 :: -1] + sums[count:0:-1]) / 2
