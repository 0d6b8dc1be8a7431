"""A change of gain in some bands, as when an equaliser is turned.

It may raise the error too little to see. But in its bands the error is then a multiple of the
prediction, which no noise or talker is.
"""

from collections.abc import Callable

import numpy as np

from ...dsp.arrays import Samples, Spectra
from ...dsp.signals import TINY, frames, hann_window, power
from ...dsp.spectrogram import band_grid
from ...dsp.statistics import centred
from ...dsp.transform import rfft

# The least change that counts, in nepers: 0.7 dB.
_LEAST_CHANGE = 0.08
# It must explain this many times what the taps' own error may, and what chance would.
_OVER_ERROR, _OVER_CHANCE = 4.0, 15.0
# It must also explain this share of the band's error, which distortion or a moving path would not.
_EXPLAINED = 0.25
# Above this share of the sample rate, converters and our resampler alias and cut off.
_HIGHEST_SHARE = 0.44


def changed_bands(
    y: Samples, d: Samples, unsure: Callable[[], Samples], frame: int
) -> tuple[Spectra, Samples] | None:
    """By bin: the change's gain, and the error that it has brought over the noise. Or None.

    `y` predicts the microphone `d`. `unsure` gives, by bin, the share of its power that may be the
    taps' own error. Both halves of the audio must show the change, so it came before the second.
    """
    bands, half = band_grid(frame), len(d) // 2
    signals = centred(np.array([y[:half], y[-half:], d[:half], d[-half:]]))
    signals /= abs(signals).max()  # Products of powers would overflow.
    predicted, heard = np.split(rfft(frames(signals, frame, frame) * hann_window(frame)), 2)
    top = round(_HIGHEST_SHARE * frame)
    predicted[..., top:] = heard[..., top:] = 0
    left = heard - predicted
    own, errors = power(predicted), power(left)

    def sums(cells: np.ndarray) -> np.ndarray:
        return np.add.reduceat(cells.sum(axis=1), bands.starts, axis=-1)

    echo, error, chance = (sums(cells).astype(float) for cells in (own, errors, own * errors))
    cross = sums(left * predicted.conj()).astype(complex)
    gains = cross / (echo + TINY)
    explained, changes = abs(gains * cross), np.log(abs(1 + gains) + TINY)
    shown = (
        (abs(changes) > _LEAST_CHANGE)
        & (explained > _EXPLAINED * error)
        & (abs(cross) ** 2 > _OVER_CHANCE * chance)
        & (changes[0] * changes[1] > 0)
    ).all(axis=0)
    if not shown.any():  # Nearly always, which spares working out the taps' error.
        return None
    doubt = sums(own * unsure())
    if not (shown & (explained > _OVER_ERROR * doubt).all(axis=0)).any():
        return None
    # Each band changes only by as much as neither chance nor the taps' own error explains.
    real = np.maximum(explained - 2 * chance / (echo + TINY), 0)[1] * (explained > doubt)[1]
    misfit = (real / (error - explained + TINY)[1]).clip(0)
    gain = 1 + gains[1] * real / (explained[1] + TINY)
    smooth = np.interp(np.arange(frame // 2 + 1), bands.starts + bands.widths / 2, gain)
    return smooth.astype(np.complex64), bands.spread(misfit).astype(np.float32)
