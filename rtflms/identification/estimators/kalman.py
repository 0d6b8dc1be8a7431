"""The filters that run at every hop: the steady estimate, and two that follow a moving path."""

import copy
from collections.abc import Iterable

import numpy as np

from ...dsp.arrays import Samples, aligned_zeros
from ...dsp.signals import frames, power_of_two, stretch
from ...dsp.transform import irfft, rfft
from .kalman_kernel import BAND_BINS, BLEND_THRESHOLD, DC_RATE, ROWS, TOTALS, State, track
from .kalman_steps import FILTERS, TRACKERS, VARIANCES

HOP_S = 0.008
MOST_PARTITIONS = 24

WANDER_S = (100.0, 2.0)
"""Each tracker expects the path to change wholly in this long."""

# How long the running means of the noise, the blend, the DC offset and the guard remember.
_NOISE_S, _BLEND_S, _DC_S, _GUARD_S = 0.05, 0.3, 2.0, 0.03
# A tracker joins the blend when its help stands this many standard deviations above chance. When
# the error is disturbed it must do better, because it can fit a talker's vowel for a moment.
_BLEND_SIGMAS, _DISTURBED_SIGMAS = 1.5, 5.0
# This share of the path's energy is allowed for in a decaying tail, wherever the guess put it.
_UNSEEN = 0.3
# A weight at zero can still wander, by this share of its partition's energy.
_FLOOR = 0.05


def hop_for(taps: int, samplerate: int) -> int:
    """The samples between updates. A long filter takes longer hops, to keep its cost down."""
    return max(power_of_two(max(HOP_S * samplerate, taps / MOST_PARTITIONS)), 2 * BAND_BINS)


class KalmanBank:
    """An `Estimator` that takes whole hops. Its `weights`, the steady filter's, are given."""

    frozen = False
    resting = False
    """While True only the steady filter runs, at a fraction of the cost."""

    def __init__(
        self,
        taps: int,
        samplerate: int,
        microphone_dc: float,
        inputs: int = 1,
        longest_hop: int | None = None,
    ) -> None:
        self.taps, self.inputs = taps, inputs
        usual = hop_for(inputs * taps, samplerate)
        self.hop = hop = longest_hop if longest_hop and longest_hop < usual else usual
        self._depth = -(-taps // hop)
        partitions, bins = inputs * self._depth, hop + BAND_BINS
        seconds = np.array([*WANDER_S, _NOISE_S, _BLEND_S, _DC_S, _GUARD_S, np.inf])
        self._state = State(
            x=aligned_zeros((partitions, 2, bins), np.float32),
            w=aligned_zeros((partitions, VARIANCES + TRACKERS, bins), np.float32),
            floor=np.zeros(partitions, np.float32),
            noise=np.zeros((TRACKERS, bins), np.float32),
            blend=np.zeros((4, FILTERS, hop // BAND_BINS), np.float32),
            guard=np.ones(1, np.float32),
            dc=np.array([microphone_dc, 0.0]),
            hops=np.array([0, taps, self._depth], np.int64),
            totals=np.zeros(TOTALS),
            rates=-np.expm1(-hop / samplerate / seconds).astype(np.float32),
            sums=aligned_zeros((2, 3 * FILTERS, bins), np.float32),
            spectra=np.zeros((1 + inputs, ROWS, bins), np.complex64),
            signals=np.zeros((ROWS, 2 * hop), np.float32),
            axes=np.array([1], np.uint64),
        )
        self._last_hop = np.zeros((inputs, hop), np.float32)
        self.set_blend_threshold(disturbed=False)
        self.expect(np.zeros((inputs, taps), np.float32))

    def copy(self) -> "KalmanBank":
        twin = copy.copy(self)
        twin._state = copy.deepcopy(self._state)
        return twin

    @property
    def microphone_dc(self) -> float:
        return float(self._state.dc[0])

    def take_totals(self) -> list[float]:
        """The sums of the hops' mean powers since this was last called."""
        totals = self._state.totals.tolist()
        self._state.totals.fill(0)
        return totals

    def significant_dc(self) -> float:
        """The microphone's offset if it is beyond doubt, and otherwise exactly zero."""
        dc, sureness = self._state.dc.tolist()
        return dc if not sureness or dc * dc * sureness * self._state.rates[DC_RATE] > 0.1 else 0.0

    @property
    def history_length(self) -> int:
        """How many past samples of the reference `set_history` needs."""
        return (self._depth + 1) * self.hop

    def _partitioned(self, taps: Samples) -> Samples:
        return stretch(taps, 0, self._depth * self.hop).reshape(-1, self.hop)

    def expect(self, taps: Samples) -> None:
        """Take from these taps only the level that each part of the path may have."""
        parts = self._partitioned(taps)
        levels = np.einsum("ij,ij->i", parts, parts).reshape(self.inputs, -1)
        after = np.maximum(np.arange(self._depth) - levels.argmax(axis=1)[:, None], 0)
        decay = np.exp(-5 * after / self._depth)
        unseen = _UNSEEN * levels.sum(axis=1) / decay.sum(axis=1)
        self._levels = (levels + unseen[:, None] * decay).reshape(-1)
        self._state.floor[:] = _FLOOR * self._levels

    def inflate_covariance(self, share: float) -> None:
        """Have the trackers allow that this share of the path's energy is wrong."""
        variances = self._state.w[:, VARIANCES:]
        np.maximum(variances, share * self._levels[:, None, None], out=variances)

    def set_blend_threshold(self, disturbed: bool) -> None:
        """Set how clearly a tracker must help before its prediction is used."""
        sigmas = _DISTURBED_SIGMAS if disturbed else _BLEND_SIGMAS
        self._state.rates[BLEND_THRESHOLD] = sigmas**2 / (2 * BAND_BINS)

    def wake(self) -> None:
        """If the trackers are resting, start them from the steady filter."""
        if self.resting:
            for m in range(1, FILTERS):
                self._spectra(m)[:] = self._spectra(0)
            self._state.blend[:], self.resting = 0, False

    def set_history(self, x: Samples) -> None:
        """Replace the past of the reference, given oldest first."""
        x = np.ascontiguousarray(x).reshape(self.inputs, -1)
        spectra = np.roll(rfft(frames(x, 2 * self.hop, self.hop)), self._state.hops[0] + 1, axis=1)
        spectra, ring = spectra.reshape(-1, self.hop + 1), self._state.x[..., : self.hop + 1]
        ring[:, 0], ring[:, 1] = spectra.real, spectra.imag
        self._last_hop = x[:, -self.hop :].copy()

    def set_taps(self, taps: Samples, trackers: Iterable[int]) -> None:
        """Give new taps to the steady filter, which is number 0, and to these trackers."""
        spectra = rfft(self._partitioned(taps), 2 * self.hop)
        steady = self._spectra(0)
        steady[:, 0], steady[:, 1] = spectra.real, spectra.imag
        for m in () if self.resting else trackers:
            self._spectra(m)[:] = steady

    @property
    def weights(self) -> Samples:
        return self.taps_of(0)

    @weights.setter
    def weights(self, taps: Samples) -> None:
        self.set_taps(taps, range(1, FILTERS))

    def taps_of(self, m: int) -> Samples:
        """One filter's taps, with a row for each input."""
        return self._taps(self._spectra(0 if self.resting else m))

    def taps_in_use(self) -> Samples:
        """The steady filter's, moved towards the trackers' as far as the prediction is."""
        w = self._spectra(0)
        for m in () if self.resting else range(1, FILTERS):
            shares = np.repeat(self._state.blend[0, m - 1], BAND_BINS)
            w = w + np.append(shares, np.float32(0)) * (self._spectra(m) - w)
        return self._taps(w)

    def _spectra(self, m: int) -> Samples:
        """A view of one filter's weights: by partition, the real and the imaginary part."""
        return self._state.w[:, 2 * m : 2 * m + 2, : self.hop + 1]

    def _taps(self, w: Samples) -> Samples:
        spectra = np.empty(w.shape[::2], np.complex64)
        spectra.real, spectra.imag = w[:, 0], w[:, 1]
        return irfft(spectra)[:, : self.hop].reshape(self.inputs, -1)[:, : self.taps]

    def process(self, x: Samples, d: Samples) -> Samples:
        """The residual of the blended prediction."""
        e = np.empty_like(d)
        x = np.concatenate([self._last_hop, x.reshape(self.inputs, -1)], axis=1)
        track(self._state, x, d, e, not self.frozen, self.resting)
        self._last_hop = x[:, -self.hop :]
        return e
