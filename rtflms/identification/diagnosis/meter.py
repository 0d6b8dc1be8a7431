"""How much echo one algorithm removes, over the last seconds with an active reference."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from ...dsp.arrays import Samples
from ...dsp.history_buffer import HistoryBuffer
from ...dsp.signals import TINY
from ...dsp.statistics import centred_energy, energy, mean
from ..alignment.audio import Audio
from .coherence import coherence, power_spectra
from .uncertainty import frequencies

MOST_DB = 150.0
"""No reading goes beyond this, either way."""

SPAN_S = 3.0
"""At most this much audio counts, and never the first half, in which the filter converged."""

_KEEP_S = 8.0
# After a pause this long what counts is put by, before it leaves the buffer.
_PAUSE_S = 1.0


@dataclass(frozen=True)
class Reading:
    erle_db: float
    usual_db: float
    """The median over short stretches, which a glitch does not spoil."""
    coherence: Samples


class Meter:
    """Keeps the residual's recent past."""

    def __init__(self, audio: Audio, start: int) -> None:
        history, self._channel = audio.history, audio.channel
        self.residual = HistoryBuffer(1, round(_KEEP_S * history.samplerate), start)
        self._microphone, self._rate = history.microphones, history.samplerate
        self._active: deque[tuple[int, int]] = deque(maxlen=256)
        self._tick_start = self._born = start
        self.active_samples = 0
        self.active_until = start
        """The end of the last tick with an active reference."""
        self._paused: Callable[[], Reading] | None = None
        self._stale: tuple[int, Reading] | None = None

    def tick(self, active: bool) -> None:
        """The residual has reached the end of a tick."""
        end = self.residual.end
        if active:
            self._active.append((self._tick_start, end))
            self.active_samples += end - self._tick_start
            self._paused, self.active_until = None, end
        elif (
            self._active and not self._paused and end - self._active[-1][1] > _PAUSE_S * self._rate
        ):
            self._paused = cache(partial(self._reading, *self._kept()))
        self._tick_start = end

    def read(self, quick: bool) -> Reading:
        """With `quick`, a reading from a moment ago will do."""
        end = self.residual.end
        if self._paused or not quick:
            return self._paused() if self._paused else self._reading(*self._kept())
        if not self._stale or end - self._stale[0] > min(0.4 * self._rate, (end - self._born) / 8):
            self._stale = end, self._reading(*self._kept())
        return self._stale[1]

    def energies(self, start: int) -> tuple[float, float]:
        """The microphone's and the residual's from this sample on, less their DC offsets."""
        end = self.residual.end
        start = min(max(start, self._born, end - self.residual.keep), end - 1)
        d, e = self._both(start, end)
        return centred_energy(d), centred_energy(e)

    def _both(self, start: int, stop: int) -> tuple[Samples, Samples]:
        return self._microphone.read(self._channel, start, stop), self.residual.read(0, start, stop)

    def _spans(self) -> list[tuple[int, int]]:
        ticks = [*self._active]
        if not ticks or ticks[-1][1] == self._tick_start:
            ticks.append((self._tick_start, self.residual.end))
        wanted = min(round(SPAN_S * self._rate), -(-sum(b - a for a, b in ticks) // 2))
        oldest, spans = ticks[-1][1] - round((_KEEP_S - 2 * _PAUSE_S) * self._rate), []
        for start, stop in reversed(ticks):
            start = max(start, stop - wanted, oldest)
            if start < stop:
                spans.append((start, stop))
                wanted -= stop - start
        return spans[::-1]

    def _kept(self) -> tuple[Samples, Samples]:
        """Copies of the microphone and the residual, as far as they count."""
        d, e = zip(*(self._both(*span) for span in self._spans() or [(0, 0)]), strict=True)
        return np.concatenate(d), np.concatenate(e)

    def _reading(self, d: Samples, e: Samples) -> Reading:
        if not len(d):
            return Reading(0.0, 0.0, 0 * frequencies(self._rate))
        most = np.float32(1e6) * np.abs(d).max()  # A diverging filter must not overflow the sums.
        e = np.clip(e, -most, most, out=e)
        d -= mean(d)
        e -= mean(e)
        parts = [np.array([energy(part) for part in np.array_split(v, 15)]) + TINY for v in (d, e)]
        ratios = parts[0].sum() / parts[1].sum(), np.sort(parts[0] / parts[1])[7]
        erle_db, usual_db = np.clip(10 * np.log10(ratios), -MOST_DB, MOST_DB).tolist()
        return Reading(erle_db, usual_db, coherence(power_spectra(d, e, self._rate)))
