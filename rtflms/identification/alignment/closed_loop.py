"""Telling a closed loop from a microphone that merely leads.

In both, the reference is a later copy of the microphone. But a loop with the amplifier G and the
feedback path F multiplies the talker by 1 / (1 - FG), which adds FG + (FG)^2 / 2 + ... to the
cepstrum of both signals. That part never changes, and begins just after the amplifier's delay. A
talker's own cepstrum changes with every sound, and only decays.
"""

import numpy as np

from ...dsp.arrays import Samples
from ...dsp.signals import TINY, frames, hann_window, power, power_of_two, smoothed
from ...dsp.transform import irfft, rfft
from ..diagnosis.period import find_period
from .audio import Audio
from .clock_map import ClockMap
from .lag_map import block_size
from .sweep import find_sweep

# Under this quefrency, a cepstrum holds the talker's formants and the amplifier's equalisation.
_ENVELOPE_S = 0.002
# An amplifier fits in frames this long, and is judged on this much audio.
_AMPLIFIER_FRAME_S, _AMPLIFIER_SPAN_S = 0.064, 2.0
# The loudspeaker's sound reaches the microphone within this long, which is 20 m.
_FLIGHT_S = 0.06
# The ripple is averaged over no fewer frames than this.
_LEAST_FRAMES = 8
# A few frames give a poor variance, so this many quefrencies or bins on each side share theirs.
_NEIGHBOURS = 8
# Chance seldom gives so many bins over this many times its mean power.
_OVER_CHANCE = 2.0
# The ripple is faded in over these frequencies, since a voice's harmonics stand still below them.
# Above the last, most talkers and loudspeakers have only noise.
_FADE_HZ, _TOP_HZ = (500.0, 1500.0), 8000.0
# It is sought as a direct sound, as a cluster of reflections and as a diffuse decay.
_WIDTHS_S = (0.0005, 0.004, 0.016)
# The power of a talker's fixed ripple falls with the quefrency to about this power.
_DECAY = 1.5
# A loop's stands this many standard deviations above chance, and has this many times the power
# that the earlier quefrencies predict. With no loop, speech reaches about 8 and 3.
_SIGMAS, _RISE = 14.0, 4.0
# A delay under the first of these leaves few earlier quefrencies, and one reflection near the
# talker could pass for a loop. The rise must then be greater by the square of the shortfall. Under
# the second, no rise is enough.
_AMPLE_DELAY_S, _LEAST_DELAY_S = 0.015, 0.003
# An amplifier's equalisation counts down to this, -30 dB. Under it the reference holds only noise.
_DEEPEST_CUT = np.float32(1e-3)
# Bins this far under a frame's mean, -80 dB, hold only rounding.
_FLOOR = np.float32(1e-8)


def amplified_share(audio: Audio, lead: int, stop: int) -> float:
    """How much of the latest reference is the microphone through a short filter, `lead` later."""
    if lead < audio.samples(_LEAST_DELAY_S):
        return 0.0
    size = power_of_two(audio.samples(_AMPLIFIER_FRAME_S))
    start = max(stop - audio.samples(_AMPLIFIER_SPAN_S), 0)
    d, x = (rfft(_windowed(side, size)) for side in _sides(audio, lead, start, stop))
    # The first bins hold the converters' offsets.
    d, x = d[:, 2:].astype(complex), x[:, 2:].astype(complex)
    explained = abs((x * d.conj()).sum(axis=0)) ** 2 / ((abs(d) ** 2).sum(axis=0) + TINY)
    return float(explained.sum() / ((abs(x) ** 2).sum() + TINY))


def loop_clarity(audio: Audio, lead: int, start: int, stop: int) -> float:
    """How clearly there is a loop through an amplifier with this delay. 1 is the threshold."""
    rate, latest = audio.samplerate, lead + audio.samples(_FLIGHT_S)
    size = _cepstrum_size(audio, lead)
    sides = _sides(audio, lead, start, stop)
    d, x = (_windowed(side, size) for side in sides)
    heard = d.any(axis=1) & x.any(axis=1)
    if heard.sum() < _LEAST_FRAMES:
        return 0.0
    (of_d, d_error), (of_x, x_error) = (_mean_cepstrum(side[heard], rate) for side in (d, x))
    chance = d_error * x_error
    # The lesser counts, as a room between the two would leave its ripple in only one of them.
    ripple = np.minimum(of_d**2, of_x**2) - chance
    levelling = np.arange(len(ripple)) ** _DECAY
    levelled = ripple * levelling
    # A talker's ripple may be as large as chance, and not show.
    earlier = (np.maximum(ripple, chance) * levelling)[audio.samples(_ENVELOPE_S) : lead]
    rise = _RISE * max(audio.samples(_AMPLE_DELAY_S) / lead, 1) ** 2
    clarity = 0.0
    for width_s in _WIDTHS_S:
        reach = audio.samples(width_s / 2)
        before = smoothed(earlier, reach).max()
        after, over_chance = (
            smoothed(v[lead:], reach)[reach : reach + latest - lead]
            for v in (levelled, ripple / chance)
        )
        sigmas = over_chance * np.sqrt(width_s * min(_TOP_HZ, rate / 2))
        clarity = max(clarity, np.minimum(sigmas / _SIGMAS, after / (rise * before)).max())
    # A stimulus that repeats has a fixed ripple of its own.
    if find_period(sides[0]) or find_sweep(sides[0], 2 * block_size(rate), rate):
        return 0.0
    return float(clarity)


def talker_ripple(audio: Audio, lead: int, start: int, stop: int) -> Samples:
    """The squared error that the talker's own ripple gives F at each frequency, were G's gain 1.

    No fit can tell that ripple from the loop's. It is extrapolated from the quefrencies before the
    amplifier's delay, where the loop adds nothing.
    """
    sides = _sides(audio, lead, start, stop)
    d = _windowed(sides[0], _cepstrum_size(audio, lead))
    d, first = d[d.any(axis=1)], audio.samples(_ENVELOPE_S)
    if len(d) < 2:
        return np.zeros(2, np.float32)
    levelling = np.arange(first, lead, dtype=np.float32) ** np.float32(_DECAY / 2)
    cells = rfft(irfft(_levels(d))[:, first:lead] * levelling, 2 * lead)
    fixed = power(cells.mean(axis=0)) - _OVER_CHANCE * cells.var(axis=0, ddof=1) / len(d)
    later = lead ** (1 - _DECAY) / (_DECAY - 1)
    ripple = np.maximum(smoothed(fixed, _NEIGHBOURS), 0) * np.float32(later / len(levelling))
    heard, played = (power(rfft(_windowed(side, 2 * lead))).sum(axis=0) + TINY for side in sides)
    equalisation = (played / played.sum()) / (heard / heard.sum())
    return ripple / np.maximum(equalisation, _DEEPEST_CUT)


def _cepstrum_size(audio: Audio, lead: int) -> int:
    return power_of_two(3 * (lead + audio.samples(_FLIGHT_S)))


def _sides(audio: Audio, lead: int, start: int, stop: int) -> tuple[Samples, Samples]:
    """The microphone, and the reference that came of it."""
    last = max(stop - lead, start)
    return audio.microphone(start, last), audio.reference(ClockMap(), start + lead, last + lead)


def _windowed(signal: Samples, size: int) -> Samples:
    return frames(signal, size, size // 2) * hann_window(size)


def _levels(windowed: Samples) -> Samples:
    cells = power(rfft(windowed))
    return np.log(cells + _FLOOR * cells.mean(axis=1, keepdims=True) + np.float32(TINY))


def _mean_cepstrum(windowed: Samples, samplerate: int) -> tuple[Samples, Samples]:
    """The mean of the frames' cepstra, and its standard error, which a moving pitch raises."""
    levels, size = _levels(windowed), windowed.shape[1]
    # The envelope goes first, or the fade would spread it over the quefrencies.
    levels -= smoothed(levels, round(size / (2 * _ENVELOPE_S * samplerate)))
    hz = np.fft.rfftfreq(size, 1 / samplerate)
    fade = np.interp(hz, (*_FADE_HZ, _TOP_HZ, _TOP_HZ + _FADE_HZ[1]), (0, 1, 1, 0))
    cepstra = irfft(levels * fade.astype(np.float32))[:, : size // 2]
    variance = cepstra.var(axis=0, ddof=1)
    variance = np.maximum(variance, smoothed(variance, _NEIGHBOURS))
    return cepstra.mean(axis=0), np.sqrt(variance / len(cepstra) + np.float32(1e-12))
