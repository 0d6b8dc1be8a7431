"""How far the response may be from the truth at each frequency, and what follows from that."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ...dsp.arrays import Samples
from ...dsp.compiled import kernel
from ...dsp.signals import TINY, power, regridded, sine_window, smoothed
from ...dsp.spectrogram import istft, stft
from ...dsp.transform import fast_size, rfft
from ..estimate import Estimate
from ..estimators.shrinkage import band_gains
from ..path_estimate import PathEstimate
from .interference import rising_shares

_STEP_HZ, _STEPS_PER_OCTAVE = 1.0, 48
# A frequency is measured if its error is under this share of its gain, about 3 dB either way. A
# stop band is measured too, once its error is this far under the largest gain.
_SURE, _NEGLIGIBLE = 0.3, 0.01
# Other sound spoils a frequency if it raises its noise by 10 dB, and its error to 0.25 dB.
_RAISED, _SPOILT = 10.0, 0.03
# In a long decay, distortion can have this many times the power that is found.
_UNCOUNTED = 4.0
# Loudspeakers are correlated where under this share of one's signal is its own.
_OWN_SHARE = 0.25
# A frequency with under this share of the mean power, -50 dB, may hold only leakage.
_PLAYED = 1e-5
# The cut ends of the audio give every frequency up to this share of one sample's information, and
# that says next to nothing of the taps. Audio is cut about this often as it goes into the memory.
_LEAKED, _CUT_EVERY_S = 0.5, 8.0
# Only the audio band matters, up to where converters begin to cut it off.
_LOWEST_HZ, _HIGHEST_HZ, _HIGHEST_SHARE = 40.0, 20_000.0, 0.45
_LEAST_GAP_OCTAVES = 1 / 3
# Where the ridge lets less than this share of the path's power through, its gain is anyone's guess.
_UNSEEN = 0.01
# A decay is cut at about twice its noise, both before and after its peak.
_CUT = 6.0
# A decay goes on as in the last two of this many parts, each with at most this share of the last.
_PARTS, _SLOWEST = 8, 0.8
# Noise seldom has this many times its mean power in a third of an octave.
_CHANCE = 4.0
# Under this bin, a frame shows neither a sweep's speed nor which pass it is in.
_RESOLVED_BINS = 6
# The resampler that follows drift is flat up to this share of the sample rate.
_RESAMPLED = 0.455


@lru_cache(maxsize=8)
def frequencies(samplerate: int) -> Samples:
    """From 0 Hz to half the rate: even steps in the bass, and then even steps in octaves."""
    knee, top = round(_STEP_HZ * _STEPS_PER_OCTAVE / np.log(2)), samplerate / 2
    count = round(np.log2(top / knee) * _STEPS_PER_OCTAVE)
    hz = np.r_[np.arange(0, knee, _STEP_HZ), np.geomspace(knee, top, count + 1)]
    hz.flags.writeable = False
    return hz


@kernel
def _gather(
    spectrum: NDArray[np.float64], bins: NDArray[np.float64], out: NDArray[np.float64]
) -> None:
    """Each of `bins` takes those that are nearest to it, or if they are under two, a line."""
    start = 0
    for k in range(len(bins)):
        stop = int(np.ceil((bins[k] + bins[k + 1]) / 2)) if k + 1 < len(bins) else len(spectrum)
        below, total = min(int(bins[k]), len(spectrum) - 2), 0.0
        for n in range(np.uint64(start), np.uint64(stop)):
            total += spectrum[n]
        share = min(bins[k] - below, 1)
        line = (1 - share) * spectrum[below] + share * spectrum[below + 1]
        out[k], start = total / (stop - start) if stop - start > 1 else line, stop


def on_frequencies(spectrum: Samples, samplerate: int) -> Samples:
    """A power spectrum's mean around each of `frequencies`."""
    bins = frequencies(samplerate) * (2 * (len(spectrum) - 1) / samplerate)
    out = np.empty_like(bins)
    _gather(np.ascontiguousarray(spectrum, float), bins, out)
    return out


def squared_gain(taps: Samples, samplerate: int) -> Samples:
    """The power response at `frequencies`."""
    return on_frequencies(power(rfft(taps, fast_size(2 * len(taps) + 256))), samplerate)


def squared_error(
    estimate: Estimate, row: int, samplerate: int, distorted: bool = False
) -> Samples:
    """For one path at `frequencies`: the noise in the cells that were kept, and the bias.

    If the echo is `distorted`, the taps have taken a falling sweep's harmonics for late arrivals.
    """
    one, size = estimate.paths[row], estimate.frame
    cells, variance = stft(one.taps, size), one.noise.variance
    gains = band_gains(cells, one.noise_alone)
    # What was cut from a band began at the level of its noise, and decays as the rest does. The
    # less the band stands above its noise, the more frames' worth of noise that is.
    clear = (power(cells) * gains).max(axis=0) / one.noise_alone.in_frames(size, sine_window)
    kept = (gains.sum(axis=0) + 1) * (1 + _CUT / np.log(np.e + smoothed(clear, 1)))
    taps = np.minimum(kept * (size / 2), 2 * len(one.taps))
    noise = on_frequencies(variance * regridded(taps, len(variance)), samplerate)
    # In a closed loop much of the error is bias, which no feature removes.
    if one.penalised.over_bands is not None and not estimate.amplifier:
        noise *= on_frequencies(one.penalised.over_bands, samplerate)
    levels = power(cells) * gains
    noise += _octave_mean(on_frequencies(_beyond(levels), samplerate))
    if _raised(estimate, row, samplerate).any():
        risen = (levels * rising_shares(power(cells))).sum(axis=0)
        noise += _octave_mean(on_frequencies(risen, samplerate), 1 / 6)
    if distorted and (sweep := estimate.sweep) and not sweep.rising:
        lags = estimate.model.window.start - one.peak + np.arange(len(cells)) * (size / 2)
        hz = np.arange(cells.shape[1]).clip(_RESOLVED_BINS) * (samplerate / size)
        linear = sweep.is_linear(lags / samplerate, hz)
        noise += squared_gain(istft(cells * gains * ~linear, len(one.taps)), samplerate)
    # Whatever the penalty has taken away beyond the noise was path.
    taken = _octave_mean(squared_gain(one.taps - one.penalised.taps, samplerate))
    had = _octave_mean(on_frequencies(one.noise_alone.with_bias.variance, samplerate))
    noise += np.maximum(taken - _CHANCE * len(one.taps) * had, 0)

    fit, precision = estimate.fit, one.noise.precision
    samples = max(fit.samples, estimate.model.remembers * _CUT_EVERY_S * samplerate)
    leaked = np.minimum(np.float32(_LEAKED * precision.mean() / samples) / precision, 1) ** 2
    lost = np.minimum(one.noise.ridge / precision + leaked, 1)
    if not estimate.model.clock.exact:
        lost[round(2 * _RESAMPLED * len(lost)) :] = 1
    shown, missing = (on_frequencies(share**2, samplerate) for share in (1 - lost, lost))
    if estimate.unheard is not None:
        to_come = _to_come(levels, estimate.unheard[row])
        if estimate.sweep and estimate.sweep.rising:  # The next pass may have begun down there.
            to_come[:_RESOLVED_BINS] = to_come[:_RESOLVED_BINS].clip(max=to_come[_RESOLVED_BINS])
        to_come = on_frequencies(to_come, samplerate)
        shown, missing = shown * (1 - to_come), np.maximum(missing, to_come)
    seen = _octave_mean(squared_gain(one.penalised.taps, samplerate))
    path = (seen + _UNSEEN * fit.squared_gain) / (_octave_mean(shown) + _UNSEEN)
    if estimate.slip_error is not None:
        noise += on_frequencies(estimate.slip_error, samplerate) * seen
    return noise + missing * path


def _beyond(levels: Samples) -> Samples:
    """By bin, the squared gain of a decay that goes on past these frames."""
    part = (len(levels) - 2) // _PARTS
    if part < 2:
        return np.zeros(2, np.float32)
    before, last = (levels[-2 - k * part :][:part].sum(axis=0) for k in (2, 1))
    ratio = float(last.sum()) / (float(before.sum()) + TINY)
    ratio = min(ratio, _SLOWEST) * (ratio < _CHANCE)  # A steep rise is an arrival, and no decay.
    return last * np.float32(ratio / (1 - ratio))


def _to_come(levels: Samples, unheard: Samples) -> Samples:
    """By bin, the share of the path's energy at lags that are `unheard`.

    Each frequency is taken to decay as the median one of those that were heard there.
    """
    unheard = unheard[: len(levels)].astype(float)
    heard = (1 - unheard).clip(0)
    totals = (levels * heard).sum(axis=0)
    counted = (heard > 0.5) & (totals > 0)
    ranked = np.sort(np.where(counted, levels / (totals + TINY), np.inf), axis=1)
    decay = np.where(
        counted.any(axis=1), ranked[np.arange(len(ranked)), counted.sum(axis=1) // 2], 0
    )
    return np.minimum(decay @ unheard**2 / (decay.sum() + TINY), 1)


def disturbed(
    estimate: Estimate, row: int, gain: Samples, error: Samples, samplerate: int, distortion: float
) -> NDArray[np.bool_]:
    """Whether other sound during a sweep has spoilt each frequency.

    Harmonics ring on ahead of the sweep too, but spoil no more than their share, `distortion`.
    """
    spoilt = _relative_error(gain, error) > max(_SPOILT**2, _UNCOUNTED * distortion)
    return _raised(estimate, row, samplerate) & spoilt


def _raised(estimate: Estimate, row: int, samplerate: int) -> NDArray[np.bool_]:
    """Whether other sound has raised each frequency's noise. What a slip leaves is no sound."""
    if estimate.interference is None or estimate.slip_error is not None:
        return np.zeros(len(frequencies(samplerate)), bool)
    return _octave_mean(on_frequencies(estimate.interference[row], samplerate)) > _RAISED


def confused(path: PathEstimate, known: NDArray[np.bool_], samplerate: int) -> NDArray[np.bool_]:
    """The frequencies that were played, but are not `known` as other loudspeakers had them."""
    own = path.noise_alone
    shared, lost = (
        _octave_mean(on_frequencies(share, samplerate))
        for share in (path.noise.precision / own.precision, own.ridge / own.precision)
    )
    played = on_frequencies(own.precision, samplerate) > _PLAYED * own.precision.mean()
    return ~known & (shared < _OWN_SHARE) & (lost < _SURE) & played


def measured(gain: Samples, error: Samples) -> NDArray[np.bool_]:
    """Whether each frequency is known, given its squared gain and squared error."""
    return _relative_error(gain, error) < _SURE**2


def confidence(gain: Samples, error: Samples, samplerate: int) -> float:
    """The share of the audio band that is known, with each octave counting the same."""
    hz = frequencies(samplerate)
    inside = (hz >= _LOWEST_HZ) & (hz <= _top_hz(samplerate))
    known = 1 / (1 + _relative_error(gain, error))
    return float(np.average(known[inside], weights=np.gradient(hz)[inside] / hz[inside]))


def gaps_hz(known: NDArray[np.bool_], samplerate: int) -> list[tuple[float, float]]:
    """The unmeasured stretches of the audio band that are wide enough to matter."""
    hz = frequencies(samplerate)
    edges = np.flatnonzero(np.diff(np.r_[True, known, True])).reshape(-1, 2)
    gaps = [(float(hz[first]), float(hz[stop - 1])) for first, stop in edges]
    return [
        (low, high)
        for low, high in gaps
        if min(high, _top_hz(samplerate)) > max(low, _LOWEST_HZ) * 2**_LEAST_GAP_OCTAVES
    ]


def _top_hz(samplerate: int) -> float:
    return min(_HIGHEST_HZ, _HIGHEST_SHARE * samplerate)


def _octave_mean(values: Samples, share: float = 1 / 3) -> Samples:
    return smoothed(values, round(share * _STEPS_PER_OCTAVE / 2))


def _relative_error(gain: Samples, error: Samples) -> Samples:
    """A room's notches are as well known as the peaks beside them, so both are smoothed."""
    gain = _octave_mean(gain)
    return _octave_mean(error, 1 / 6) / (
        gain + (_NEGLIGIBLE / _SURE) ** 2 * gain.max() + 1e-12 * error.max() + TINY
    )
