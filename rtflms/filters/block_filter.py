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

from ..dsp.signals import TINY
from ..settings import Penalty
from .adaptive import AdaptiveFilter, Kernel, float_type
from .block_penalties import Penalties
from .checks import Floats
from .feature_matrix import Feature
from .kernels import block_output
from .kernels.block_output import D, X
from .kernels.block_step import BAND_ROWS, KNOWN, PUSH, STEP, VARIANCE, choose_steps
from .kernels.block_transforms import (
    Spectra,
    gradient,
    ready_output,
    take_block,
    weaken,
    weigh_error,
)
from .kernels.scaling import grip
from .kernels.variant import DONE, NOT_FINITE

# A filter has from this many partitions to twice as many. Fewer resolve the input's spectrum more
# finely, and more give a steadier measure of it.
_PARTITIONS = 6
# Shorter blocks would cost mostly calls, and longer ones mostly the direct convolution.
_SHORTEST_BLOCK, _SHORTEST_BLOCK_S, _LONGEST_BLOCK = 32, 0.001, 8192
# The error's frame spans this many, so a shorter filter learns no faster.
_LEAST_PARTITIONS = 2
_SUMS = ["seen", "peak_d", "total_x", "total_d", "error_power"]


class _Blocks(NamedTuple):
    """The arrays for L inputs, each with P partitions of B taps."""

    w: Floats  # (L, P B)
    responses: Spectra  # (L P, B + 1): the spectra of its partitions
    frames: Floats  # (X + L, 2 B)
    past: Spectra  # (L, P + 2, B + 1): the spectra of x's frames, from the one under way back
    powers: Floats  # (L, P + 1, B + 1): the power of the whole ones under the window
    bands: Floats  # (BAND_ROWS, L, B + 1)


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
        samplerate: float = 1.0,
        *,
        inputs: int = 1,
    ) -> None:
        super().__init__(taps, dtype, inputs)
        least = max(_SHORTEST_BLOCK, 2 * math.ceil(_SHORTEST_BLOCK_S * samplerate) - 1)
        size = 1 << max(self._taps // _PARTITIONS, least).bit_length() - 1
        self.block = size = min(size, _LONGEST_BLOCK)
        count = max(-(-self._taps // size), _LEAST_PARTITIONS)
        self.history_length, self._step, self._grip = (count + 3) * size, step, grip(step)
        self._largest = float(np.finfo(self._dtype).max)
        self._penalties = [Penalties(self._taps, feature, penalty, sparse) for _ in range(inputs)]
        self._window = np.sin(np.pi * (np.arange(2 * size) + 0.5) / (2 * size))
        self._memory = _Blocks(
            np.zeros((inputs, count * size)),
            np.zeros((inputs * count, size + 1), complex),
            np.zeros((X + inputs, 2 * size)),
            np.zeros((inputs, count + 2, size + 1), complex),
            np.zeros((inputs, count + 1, size + 1)),
            np.zeros((BAND_ROWS, inputs, size + 1)),
        )
        self._signals, self._change = np.zeros((inputs * count, 2 * size)), self._memory.w.copy()
        self._spectra, self._pair = self._memory.responses.copy(), np.zeros((2, size + 1), complex)
        self._noises = np.zeros((inputs, 2))
        self._direct = np.zeros((2, inputs, size), self._dtype)

    @property
    def learned_features(self) -> list[Feature | None]:
        """Each input's F as it was last learned, or None if it was given."""
        return [penalties.learned for penalties in self._penalties]

    @property
    def learned_feature(self) -> Feature | None:
        """That of the first input."""
        return self._penalties[0].learned

    def resume(self, other: "BlockFilter") -> None:
        """Take over what a filter on the same paths, of any length, knows of each band."""
        self._state[_SUMS] = other._state[_SUMS]
        here, there = (np.linspace(0, 1, one.block + 1) for one in (self, other))
        for line in np.ndindex(STEP, self._inputs):
            self._memory.bands[line] = np.interp(here, there, other._memory.bands[line])

    def reset(self) -> None:
        super().reset()
        self._memory.bands[:] = 0
        self._load_history(np.zeros((self._inputs, 0)))

    def _load_history(self, x: Floats) -> None:
        """The past of d is kept only if there is enough of x to go with it."""
        memory, size, state = self._memory, self.block, self._state
        if x.shape[1] < self.history_length:
            state["newest"] = state["held"] = 0
        begun = int(state["newest"][0])
        length = self.history_length - size + begun
        past = np.zeros((self._inputs, length))
        past[:, max(length - x.shape[1], 0) :] = x[:, -length:]
        frames = sliding_window_view(past, 2 * size, axis=1)[:, ::size][:, ::-1]
        memory.past[:, 1:] = np.fft.rfft(frames)
        memory.powers[:] = abs(np.fft.rfft(frames * self._window)) ** 2
        memory.frames[X:, : size + begun] = past[:, -size - begun :]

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
            twin._penalise(0, 1.0, 0.0)
            deepcopy(self._penalties[0]).change(self._memory.w[0, : self._taps], 0.0, 1.0)
        return self._kernel

    @np.errstate(over="ignore", invalid="ignore")  # Overflow shows in the errors or the taps.
    def _run(self, x: Floats, d: Floats, e: Floats, state: Any, memory: _Blocks) -> int:
        s, done = state[0], 0
        while done < len(d):
            if not s["current"]:
                self._ready_output()
                s["current"] = True
            start, done = done, self._output(x, d, e, state, memory.frames, self._direct, done)
            if done in (start, NOT_FINITE):
                return done
            if s["shrink"]:
                for n in range(self._inputs):
                    self._shrink(n, 1 - s["shrink"])
                s["shrink"] = s["current"] = 0
            if s["newest"] == self.block:
                self._end_block(s)
                s["newest"] = s["regulariser"] = s["current"] = 0
        if len(d) > s["newest"] and not abs(memory.w).max() < self._largest:
            return len(d) - 1
        return DONE

    def _ready_output(self) -> None:
        (w, responses, frames, past, _, _), size = self._memory, self.block
        ready_output(w, responses, frames, past, self._signals, self._spectra)
        self._direct[0], self._direct[1] = w[:, size - 1 :: -1], frames[X:, size:]

    def _shrink(self, n: int, factor: float) -> None:
        """Scale down one input's taps that were fitted to noise, and what is known of them."""
        w, *_, bands = self._memory
        for values in (w[n], bands[KNOWN, n], bands[VARIANCE, n], bands[VARIANCE, n]):
            values *= factor
        self._memory.responses.reshape(self._inputs, -1)[n] *= factor

    def _end_block(self, s: Any) -> None:
        _, _, frames, past, powers, _ = self._memory
        take_block(frames, self._window, past, powers, self._signals, self._pair)
        if s["held"] >= 2 * self.block and s["total_x"] > TINY:
            self._adapt(s)
        frames[D:, : self.block] = frames[D:, self.block :]

    def _adapt(self, s: Any) -> None:
        w, responses, frames, past, powers, bands = self._memory
        signals, pair, change = self._signals, self._pair, self._change
        error = weigh_error(responses, frames, self._window, past, signals, pair)
        if s["given_energy"] and s["seen"] <= 2 * self.block:
            # Taps that were given are as wrong as their first errors show.
            bands[KNOWN] = max(1 - s["error_power"] * s["seen"] / (s["total_d"] + TINY), 0)
        path_power, floor = s["total_d"] / s["total_x"] / self._taps, s["regulariser"] / self.block
        choose_steps(bands, powers, pair[0], self._step, floor, path_power, self._noises)

        # A tone lies in several bands, whose steps add up. So the update is held to what would
        # move the output no further than the error.
        moved = gradient(
            change, self._taps, bands[STEP, 0], self._window, past, signals, self._spectra, pair
        )
        load = math.sqrt(moved / (error + TINY**2))
        w += change / max(load / max(self._step, 1), 1)
        for n, (variance, pushed) in enumerate(self._noises.tolist()):
            if variance > path_power:
                self._shrink(n, path_power / variance)
            elif pushed and self._penalties[n]:
                self._penalise(n, variance, pushed)

    def _penalise(self, n: int, variance: float, pushed: float) -> None:
        """Pull as hard as the noise has just pushed, and less in the bands where it pushed less."""
        w, unit = self._memory.w[n], pushed / math.sqrt(variance) * self._grip
        taps, change = self._taps, self._change[:1]  # which is zero past the last tap
        change[0, :taps] = self._penalties[n].change(w[:taps], unit, variance)
        weaken(change, taps, self._memory.bands[PUSH, n], self._signals, self._spectra)
        w -= change[0]

    def __getstate__(self) -> dict[str, Any]:
        """Copies and pickles have arrays of their own, and find their kernel again."""
        return deepcopy({**vars(self), "_kernel": None, "_output": None})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._dtype = float_type(self._dtype)
