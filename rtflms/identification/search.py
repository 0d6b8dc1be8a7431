"""The start of a run: looking for a path until one is found."""

import numpy as np

from ..dsp.signals import mean, power, sine_window
from ..dsp.transform import fast_size, rfft
from .aligner import LATEST_S, Aligner
from .placement import Placement, look, place_first
from .result import Samples

HOLD_BACK_S = 2.0
"""The most audio that waits for the path to be found, so as to be gone over again."""

# Looks come after this share of the time so far, within these limits.
_WAIT, _LEAST_WAIT_S, _MOST_WAIT_S = 0.25, 0.128, 0.5
_SPAN_S = 8.0
# A path's strongest part can lie this long after its bulk delay.
_RISE_S = 0.3
_ONE_TONE = 0.995


class Search:
    """Looks at fixed sample counts, so the outcome does not depend on how the audio arrives."""

    def __init__(self, aligner: Aligner) -> None:
        self._aligner = aligner
        self.due = aligner.samples(_LEAST_WAIT_S)
        """When the next look comes."""

    @property
    def given_up(self) -> int:
        """The audio before this cannot wait for the next look."""
        return max(self.due - self._aligner.samples(HOLD_BACK_S), 0)

    def look(self, now: int, taps: int | None) -> tuple[int, Placement] | None:
        """If there is a path by `now`: from where to learn it, and the filter that holds it."""
        aligner = self._aligner
        wait = min(max(_WAIT * now / aligner.samplerate, _LEAST_WAIT_S), _MOST_WAIT_S)
        self.due, aligner.horizon = now + aligner.samples(wait), now
        start = max(now - aligner.samples(_SPAN_S), 0)
        sighting = look(aligner, aligner.microphone.read(start, now), now, LATEST_S + _RISE_S)
        if sighting is None or _is_tone(aligner.reference.read(start, now)):
            return None
        found = place_first(aligner, sighting, taps, start, now)
        return (start, found) if found else None


def _is_tone(x: Samples) -> bool:
    """One steady frequency fits every delay equally well."""
    spectrum = power(rfft((x - mean(x)) * sine_window(len(x)) ** 2, fast_size(len(x))))
    peak = int(np.argmax(spectrum))
    return bool(spectrum[max(peak - 3, 0) : peak + 4].sum() > _ONE_TONE * spectrum.sum())
