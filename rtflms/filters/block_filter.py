"""The self-scaled F-LMS and l0-F-LMS, which adapt once a block with a step for each band.

    w += Xᵀ H G H e,    and then    w -= S (a Fᵀ P'(Fw) + b Z'(w))

e is the error of the present taps over the last two blocks, and H a sine window. G and S are
circulant: G holds the steps, and S weakens the penalties where the input cannot pull back.
Weighting the error, and not each partition's gradient, keeps it stable however steep G is.
"""

import math
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import DTypeLike

from ..settings import Penalty
from .adaptive import AdaptiveFilter, Kernel, float_type
from .block_penalties import Penalties
from .checks import Floats
from .feature_matrix import Feature
from .kernels import block_output
from .kernels.block_output import FRAME_ROWS, OUTPUT, D, X
from .kernels.block_step import BAND_ROWS, KNOWN, PUSH, STEP, VARIANCE, choose_steps
from .kernels.block_transforms import Spectra, convolve, correlate, transform
from .kernels.scaling import SILENCE, grip
from .kernels.variant import DONE, NOT_FINITE

# A filter has from this many partitions to twice as many. Fewer resolve the input's spectrum more
# finely, and more give a steadier measure of it.
_PARTITIONS = 6
# Shorter blocks would cost mostly calls, and longer ones mostly the direct convolution.
_SHORTEST_BLOCK, _LONGEST_BLOCK = 16, 8192
# With fewer partitions the largest steps are unstable, so a shorter filter learns no faster.
_LEAST_PARTITIONS = 4
_SUMS = ["seen", "peak_d", "total_x", "total_d", "error_power"]


class _Blocks(NamedTuple):
    """The arrays for P partitions of B taps."""

    w: Floats  # (P B,)
    responses: Spectra  # (P, B + 1): the spectra of its partitions
    frames: Floats  # (FRAME_ROWS, 2 B)
    inputs: Spectra  # (P + 1, B + 1): the spectra of x's frames, newest first
    powers: Floats  # (P + 1, B + 1): the power of the same under the window
    bands: Floats  # (BAND_ROWS, B + 1)


class BlockFilter(AdaptiveFilter):
    """Predicts every sample at once, and adapts after each `block`, in double precision.

    With `feature=None` it learns F from its taps. `sparse` adds the l0 penalty on the taps.
    """

    _memory: _Blocks

    def __init__(
        self,
        taps: int,
        step: float,
        feature: Feature | None,
        penalty: Penalty = "l0",
        sparse: bool = False,
        dtype: DTypeLike = "float64",
    ) -> None:
        super().__init__(taps, dtype)
        size = 1 << max(self._taps // _PARTITIONS, _SHORTEST_BLOCK).bit_length() - 1
        self.block = size = min(size, _LONGEST_BLOCK)
        count = max(-(-self._taps // size), _LEAST_PARTITIONS)
        self.history_length, self._step, self._grip = (count + 3) * size, step, grip(step)
        self._largest = float(np.finfo(self._dtype).max)
        self._penalties = Penalties(self._taps, feature, penalty, sparse)
        window = np.sin(np.pi * (np.arange(2 * size) + 0.5) / (2 * size))
        self._windows = np.array([np.ones(2 * size), window])
        self._memory = _Blocks(
            np.zeros(count * size),
            np.zeros((count, size + 1), complex),
            np.zeros((FRAME_ROWS, 2 * size)),
            np.zeros((count + 1, size + 1), complex),
            np.zeros((count + 1, size + 1)),
            np.zeros((BAND_ROWS, size + 1)),
        )
        # Rows of two blocks: with zeros in the second, and with zeros in the first.
        self._early, self._late = np.zeros((count, 2 * size)), np.zeros((2, 2 * size))
        self._signals, self._spectra = self._early.copy(), self._memory.responses.copy()
        self._errors = np.zeros((2, size + 1), complex)

    @property
    def learned_feature(self) -> Feature | None:
        """F as it was last learned, or None if it was given."""
        return self._penalties.learned

    def resume(self, other: "BlockFilter") -> None:
        """Take over what a filter on the same path, of any length, knows of each band."""
        self._state[_SUMS] = other._state[_SUMS]
        here, there = (np.linspace(0, 1, one.block + 1) for one in (self, other))
        for row in range(STEP):
            self._memory.bands[row] = np.interp(here, there, other._memory.bands[row])

    def reset(self) -> None:
        super().reset()
        self._memory.bands[:] = 0
        self._load_history(np.zeros(0))

    def _load_history(self, x: Floats) -> None:
        """The past of d is kept only if there is enough of x to go with it."""
        memory, size, state = self._memory, self.block, self._state
        if len(x) < self.history_length:
            state["newest"] = state["held"] = 0
        begun = int(state["newest"][0])
        past = np.zeros(self.history_length - size + begun)
        past[max(len(past) - len(x), 0) :] = x[-len(past) :]
        frames = sliding_window_view(past, 2 * size)[::size][::-1]
        memory.inputs[:] = np.fft.rfft(frames)
        memory.powers[:] = abs(np.fft.rfft(frames * self._windows[1])) ** 2
        memory.frames[X, : size + begun] = past[-size - begun :]

    def _compile(self) -> Kernel:
        self._output = block_output.kernel_for(self._dtype.name)
        return self._run

    def prepare(self) -> Kernel:
        """A few blocks on a filter of the same kind load every kernel."""
        if self._kernel is None:
            self._kernel = self._compile()
            twin = BlockFilter(1, self._step, Feature(()), dtype=self._dtype)
            twin._kernel = twin._compile()
            twin.process(*np.ones((2, 2 * twin.block)))
            deepcopy(self._penalties).change(self._memory.w[: self._taps], 0.0, 1.0)
        return self._kernel

    def _run(self, x: Floats, d: Floats, e: Floats, state: Any, memory: _Blocks) -> int:
        s, done = state[0], 0
        while done < len(x):
            if not s["current"]:
                self._ready_output()
                s["current"] = True
            start, done = done, self._output(x, d, e, state, memory.frames, done)
            if done in (start, NOT_FINITE):
                return done
            if s["shrink"]:
                self._shrink(1 - s["shrink"])
                s["shrink"] = s["current"] = 0
            if s["newest"] == self.block:
                self._end_block(s)
                s["newest"] = s["regulariser"] = s["current"] = 0
        if len(x) > s["newest"] and not abs(memory.w).max() < self._largest:
            return len(x) - 1
        return DONE

    def _ready_output(self) -> None:
        w, responses, frames, inputs, _, _ = self._memory
        self._early[:, : self.block] = w.reshape(-1, self.block)
        transform(self._early, responses, len(responses), True)
        convolve(inputs, responses, -1, self._spectra[0])
        transform(frames[OUTPUT:], self._spectra, 1, False)
        frames[OUTPUT, : self.block] = w[self.block - 1 :: -1]

    def _shrink(self, factor: float) -> None:
        """Scale down taps that were fitted to noise, and what is thought to be known of them."""
        w, responses, *_, bands = self._memory
        for values in (w, responses, bands[KNOWN], bands[VARIANCE], bands[VARIANCE]):
            values *= factor

    def _end_block(self, s: Any) -> None:
        _, _, frames, inputs, powers, _ = self._memory
        transform(frames[X] * self._windows, self._spectra, 2, True)
        inputs[1:], powers[1:] = inputs[:-1], powers[:-1]
        inputs[0], powers[0] = self._spectra[0], abs(self._spectra[1]) ** 2
        if s["held"] >= 2 * self.block and s["total_x"] > SILENCE:
            self._adapt(s)
        frames[:OUTPUT, : self.block] = frames[:OUTPUT, self.block :]

    def _adapt(self, s: Any) -> None:
        _, responses, frames, inputs, powers, bands = self._memory
        size, window, signals, errors = self.block, self._windows[1:], self._signals, self._errors
        convolve(inputs, responses, 1, errors[0])
        convolve(inputs, responses, 0, errors[1])
        transform(signals, errors, 2, False)
        transform(window * (frames[D] - signals[:2, size:].ravel()), errors, 1, True)

        if s["given_energy"] and s["seen"] <= 2 * size:
            # Taps that were given are as wrong as their first errors show.
            bands[KNOWN] = max(1 - s["error_power"] * s["seen"] / (s["total_d"] + SILENCE), 0)
        path_power, regulariser = s["total_d"] / s["total_x"] / self._taps, s["regulariser"] / size
        variance, pushed = choose_steps(
            bands, powers, errors[0], self._step, regulariser, path_power
        )

        errors[0] *= bands[STEP]
        transform(signals, errors, 1, False)
        self._late[:, size:] = (window * signals[0]).reshape(2, size)
        transform(self._late, errors, 2, True)
        correlate(inputs, errors[0], errors[1], self._spectra)
        self._add_spectra()
        if variance > path_power:
            self._shrink(path_power / variance)
        elif pushed and self._penalties:
            self._penalise(variance, pushed)

    def _add_spectra(self) -> None:
        transform(self._signals, self._spectra, len(self._spectra), False)
        self._memory.w[: self._taps] += self._signals[:, : self.block].ravel()[: self._taps]

    def _penalise(self, variance: float, pushed: float) -> None:
        """Pull as hard as the noise has just pushed, and less in the bands where it pushed less."""
        w, size = self._memory.w, self.block
        unit = pushed / math.sqrt(variance) * self._grip
        change = np.zeros(len(w))
        change[: self._taps] = self._penalties.change(w[: self._taps], unit, variance)
        self._early[:, :size] = change.reshape(-1, size)
        transform(self._early, self._spectra, len(self._early), True)
        self._spectra *= np.maximum(self._memory.bands[PUSH] / -pushed, -1)
        self._add_spectra()

    def __getstate__(self) -> dict[str, Any]:
        """Copies and pickles have arrays of their own, and find their kernel again."""
        return deepcopy({**vars(self), "_kernel": None, "_output": None})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._dtype = float_type(self._dtype)
