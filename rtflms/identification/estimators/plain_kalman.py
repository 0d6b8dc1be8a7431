"""One of `auto`'s frequency-domain Kalman filters by itself, as a baseline."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ...dsp.arrays import Samples
from ...dsp.signals import TINY, stretch
from ...filters.adaptive import total_energy
from ...filters.block_filter import BlockFilter
from ...filters.checks import whole_number
from ...filters.feature_matrix import Feature
from ...settings import MAX_SAMPLERATE, MIN_SAMPLERATE
from .kalman import KalmanBank

# The covariance starts again when the path's gain proves this many times larger or smaller.
_SURPRISE = 4.0
# It allows for this many times that squared gain, since a path may have it all in a narrow band.
_DIFFUSE = 10.0


class Kalman:
    """A partitioned-block Kalman filter with a diagonal covariance, and no latency.

    It adapts after each `hop`, in single precision, and expects a path that changes wholly in
    100 s, or if `fast` in 2 s. The covariance starts from the ratio of d's power to x's.
    With several `inputs`, x and the weights have a row for each.
    """

    def __init__(
        self,
        taps: int,
        samplerate: int,
        *,
        fast: bool = False,
        weights: ArrayLike | None = None,
        dtype: DTypeLike = "float64",
        inputs: int = 1,
    ) -> None:
        self._rate = whole_number("samplerate", samplerate, MIN_SAMPLERATE, MAX_SAMPLERATE)
        # The bank takes whole hops only. A filter that never adapts predicts each sample at once.
        self._output = BlockFilter(
            taps, 1.0, Feature(()), dtype=dtype, samplerate=self._rate, inputs=inputs
        )
        self._output.frozen, self.frozen, self.taps = True, False, self._output.taps
        self.fast, self.inputs = fast, self._output.inputs
        self.reset()
        self.hop = self._bank.hop
        self.history_length = max(self._output.history_length, self._bank.history_length + self.hop)
        if weights is not None:
            self.weights = weights

    def reset(self) -> None:
        """Start again with zero taps and no past input."""
        self._output.reset()
        self._bank = KalmanBank(self.taps, self._rate, 0.0, self.inputs)
        # The hop under way: a row for each input, and then one for d.
        self._pending, self._count = np.zeros((self.inputs + 1, self._bank.hop), np.float32), 0
        self._energies, self._gain = np.zeros(2), 0.0
        self._past = np.zeros((self.inputs, self._bank.history_length), np.float32)

    def prepare(self) -> None:
        """Compile now, or load from the cache."""
        Kalman(1, self._rate, dtype=self._output.dtype).process(*np.ones((2, self.hop)))

    @property
    def weights(self) -> Samples:
        """A copy of the taps. The first multiplies the newest sample."""
        return self._output.weights

    @weights.setter
    def weights(self, taps: ArrayLike) -> None:
        self._output.weights = taps
        self._bank.weights = self.weights.astype(np.float32)

    def set_history(self, x: ArrayLike) -> None:
        """Replace the past input, given oldest first. The hop under way starts again."""
        self._output.set_history(x)
        past, self._count = np.atleast_2d(np.asarray(x, np.float32)), 0
        self._past = stretch(past, past.shape[1] - self._past.shape[1], past.shape[1])
        self._bank.set_history(self._past)

    def process(self, x: ArrayLike, d: ArrayLike) -> Samples:
        """Adapt to a block of any length, and return the a-priori errors."""
        signals = np.vstack(self._output.checked(x, d))
        errors, ends = [], range(self.hop - self._count, signals.shape[1], self.hop)
        for part in np.split(signals, ends, axis=1):
            errors.append(self._output.process(part[:-1], part[-1]))
            self._pending[:, self._count :][:, : part.shape[1]] = part
            self._count = (self._count + part.shape[1]) % self.hop
            if part.size and not self._count:
                self._adapt()
        return np.concatenate(errors)

    def _adapt(self) -> None:
        x, d = self._pending[:-1], self._pending[-1]
        if not self.frozen:
            self._energies += [total_energy(x), total_energy(d)]
            self._allow_for(self._energies[1] / max(self._energies[0], TINY))
        self._bank.frozen = self.frozen
        self._bank.process(x, d)
        self._past = np.hstack([self._past[:, self.hop :], x])
        if not self.frozen:  # This also constrains every partition, where the bank takes turns.
            self.weights = self._bank.taps_of(2 if self.fast else 1)

    def _allow_for(self, gain: float) -> None:
        """Start the covariance again if the path's squared gain is far from what it was set for."""
        if self._energies[0] <= TINY or 1 / _SURPRISE < gain / (self._gain + TINY) < _SURPRISE:
            return
        self._bank = KalmanBank(self.taps, self._rate, 0.0, self.inputs)
        self._bank.set_history(self._past)
        size = np.sqrt(_DIFFUSE * gain / self.taps)
        self._bank.expect(np.full((self.inputs, self.taps), size, np.float32))
        self._bank.inflate_covariance(1.0)
        # Taps that were learned under too large a gain hold that much noise.
        self.weights = self.weights * (gain / self._gain if gain < self._gain else 1)
        self._gain = gain
