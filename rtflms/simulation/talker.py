"""A synthetic near-end talker: vowels and hisses in phrases, with pauses between them."""

import numpy as np
from numpy.typing import NDArray

_PHRASES = 5
_PHRASE_SYLLABLES = (6, 11)
_SYLLABLE_SECONDS = (0.12, 0.3)
_PAUSE_SECONDS = (1.5, 3.0)
_PITCH_HZ = (100, 190)
_FORMANTS_HZ = ((300, 800), (900, 2200), (2400, 3200))
_FORMANT_WIDTH_HZ = 130
_HISS_SHARE = 0.2


def make_talker(samplerate: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """About 20 s to loop, starting on a phrase. Its RMS is 1 during each phrase."""
    parts = []
    for _ in range(_PHRASES):
        syllables = range(rng.integers(*_PHRASE_SYLLABLES))
        phrase = np.concatenate([_syllable(samplerate, rng) for _ in syllables])
        parts.append(phrase / np.sqrt(np.mean(phrase**2)))
        parts.append(np.zeros(round(rng.uniform(*_PAUSE_SECONDS) * samplerate)))
    return np.concatenate(parts, dtype=np.float32)


def _syllable(samplerate: int, rng: np.random.Generator) -> NDArray[np.float64]:
    frames = round(rng.uniform(*_SYLLABLE_SECONDS) * samplerate)
    size = 1 << frames.bit_length()
    hz = np.fft.rfftfreq(size, 1 / samplerate)
    if rng.random() < _HISS_SHARE:
        loudness, source = 0.3, rng.standard_normal(frames)
        shape = _resonance(hz, 4500, 2500) * hz
    else:
        pitch = np.linspace(rng.uniform(*_PITCH_HZ), rng.uniform(*_PITCH_HZ), frames)
        pulses = np.diff(np.floor(np.cumsum(pitch) / samplerate), prepend=0)
        loudness, source = rng.uniform(0.5, 1), pulses - pulses.mean()
        formants = [_resonance(hz, rng.uniform(*band), _FORMANT_WIDTH_HZ) for band in _FORMANTS_HZ]
        shape = np.prod(formants, axis=0)
    sound = np.fft.irfft(np.fft.rfft(source, size) * shape)[:frames] * np.hanning(frames)
    return loudness * sound / np.sqrt(np.mean(sound**2))


def _resonance(hz: NDArray[np.floating], centre_hz: float, width_hz: float) -> NDArray:
    return centre_hz**2 / (centre_hz**2 - hz**2 + 1j * width_hz * hz)
