"""What every filter of the family shares: taps, input history, and `process`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..errors import DivergenceError, InputError
from ..settings import MAX_TAPS, Penalty
from .checks import Floats, real_array, require_finite, whole_number
from .feature_matrix import Feature
from .kernels import stability
from .kernels.layout import lay_out
from .kernels.loop import DONE, NOT_FINITE, Kernel, kernel_for
from .kernels.variant import LEARNED, PARAMETERS, STATE, VECTOR_BYTES, Step, Variant

# Samples that the input line takes in before its history is moved back, which then costs about 1%.
_LINE_ROOM = 2048


class Diverged(DivergenceError):
    """A DivergenceError that keeps the block's errors up to that point, for those who plot them."""

    errors: Floats


@dataclass(frozen=True)
class Rule:
    """One member of the family, in the terms of the update in `update.py`."""

    mu: float
    step: Step = "fixed"
    eps: float = 0.0
    proportion: float = 0.0
    feature: Feature | None = None
    penalty: Penalty = "l1"
    feature_pull: float = 0.0
    sparse_pull: float = 0.0
    beta: float = 0.0


class AdaptiveFilter:
    """A streaming FIR filter that adapts at every sample.

    Results do not depend on how the input is cut into blocks. Separate filters can run in
    separate threads at once; one filter must not be used by two.
    """

    def __init__(
        self, taps: int, rule: Rule, weights: ArrayLike | None = None, dtype: DTypeLike = "float64"
    ) -> None:
        self._taps = whole_number("taps", taps, 1, MAX_TAPS)
        self._dtype = _float_type(dtype)
        self._state = np.zeros(1, STATE)
        self._state["taps"] = self._taps
        self._state["newest"] = self._state["home"] = _LINE_ROOM
        line = np.zeros(_LINE_ROOM + self._taps + VECTOR_BYTES, self._dtype)
        self._follow(rule, np.zeros(self._taps, self._dtype), line)
        if weights is not None:
            self.weights = weights

    def _follow(self, rule: Rule, weights: Floats, line: Floats) -> None:
        """Adapt by `rule` from now on. If it is refused, nothing changes."""
        if rule.feature:
            rule.feature.require_taps(self._taps)
        feature = rule.feature if rule.feature_pull else None
        shapes, self._memory = lay_out(feature, weights, line, rule.step == "self-scaled")
        self._variant = Variant(
            self._dtype.name,
            rule.step,
            rule.proportion > 0,
            shapes,
            rule.penalty if shapes else "l1",
            rule.sparse_pull > 0,
        )
        self._rule = rule
        self._kernel: Kernel | None = None
        for name in PARAMETERS:
            self._state[name] = getattr(rule, name)

    def prepare(self) -> Kernel:
        """Compile now, or load from the cache, so that the first block need not wait for it."""
        self._kernel = kernel_for(self._variant)
        return self._kernel

    def process(self, x: ArrayLike, d: ArrayLike) -> Floats:
        """Adapt to a block of the input x and the desired signal d; return the a-priori errors.

        A block that is refused with InputError leaves the filter as it was. After DivergenceError
        the taps are finite but of no use, and the rest of the block has not been taken in.
        """
        x, d = self._signal("x", x), self._signal("d", d)
        if len(x) != len(d):
            raise InputError(f"x and d must be equally long, not {len(x)} and {len(d)} samples.")
        e = np.empty(len(x), self._dtype)
        status = (self._kernel or self.prepare())(x, d, e, self._state, self._memory)
        if status == DONE:
            return e
        if status == NOT_FINITE:
            require_finite("x", x)
            require_finite("d", d)
        raise self._diverged(x, e[: status + 1])

    def _signal(self, name: str, values: Any) -> Floats:
        ready = type(values) is np.ndarray and values.dtype is self._dtype and values.ndim == 1
        if ready and values.flags.c_contiguous:
            return values
        return real_array(name, values, self._dtype)

    @property
    def taps(self) -> int:
        """The filter's length."""
        return self._taps

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the taps, the arithmetic and the errors."""
        return self._dtype

    @property
    def weights(self) -> Floats:
        """A copy of the taps. The first multiplies the newest sample."""
        return self._memory.w[: self._taps].copy()

    @weights.setter
    def weights(self, values: ArrayLike) -> None:
        w = require_finite("weights", real_array("weights", values, self._dtype))
        if len(w) != self._taps:
            raise InputError(f"The filter has {self._taps} taps, but {len(w)} weights were given.")
        self._memory.w[: self._taps] = w + 0.0  # -0 becomes 0, whose sign the kernels read as 0
        self._state["given_energy"] = _energy(w)

    @property
    def frozen(self) -> bool:
        """While True, the filter predicts but does not adapt."""
        return bool(self._state["frozen"][0])

    @frozen.setter
    def frozen(self, frozen: bool) -> None:
        self._state["frozen"] = bool(frozen)

    def set_history(self, x: ArrayLike) -> None:
        """Replace the past input, given oldest first. What came before it counts as zeros."""
        recent = require_finite("x", real_array("x", x, self._dtype))[::-1][: self._taps]
        history = self._history()
        history[:] = 0
        history[: len(recent)] = recent
        self._state["energy"] = _energy(recent)

    def reset(self) -> None:
        """Start again with zero taps and no past input. The parameters stay as they are."""
        self._memory.w[: self._taps] = 0
        self._memory.line[:] = 0
        self._state[list(LEARNED)] = 0
        self._state["newest"] = _LINE_ROOM

    def _history(self) -> Floats:
        return self._memory.line[self._state["newest"][0] :][: self._taps]

    def _diverged(self, x: Floats, e: Floats) -> Diverged:
        if not np.isfinite(self.weights).all():
            self.weights = np.zeros(self._taps)
        error = Diverged(f"The filter diverged: {self._cause(x)}")
        error.errors = e[np.isfinite(e)]
        return error

    def _cause(self, x: Floats) -> str:
        rule, taps, state = self._rule, self._taps, self._state[0]
        overflow = f"its values passed the limit of {self._dtype}. Scale the signals down."
        if rule.step == "normalised" and rule.mu >= stability.LOAD_LIMIT:
            return stability.normalised_limit(rule.mu)
        if rule.step != "fixed":
            return overflow
        # Long stretches give steadier figures, unless it was a loud passage that did the harm.
        powers = [_energy(x) / len(x)] if len(x) > taps else []
        powers += [state["total_load"] / (rule.mu * taps * (state["seen"] + 1))]
        powers += [_energy(self._history()) / taps]
        return stability.fixed_limit(rule.mu, taps, powers, rule.proportion > 0) or overflow

    def __getstate__(self) -> dict[str, Any]:
        """Copies and pickles have arrays of their own, and find their kernel again."""
        own = {"_state": self._state.copy(), "_memory": (self.weights, self._memory.line)}
        return {**vars(self), **own, "_kernel": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._dtype = _float_type(self._dtype)
        self._follow(self._rule, *state["_memory"])


def _energy(values: Floats) -> float:
    with np.errstate(over="ignore"):
        return float(np.square(values, dtype=float).sum())


def _float_type(dtype: Any) -> np.dtype[Any]:
    for known in map(np.dtype, ("float32", "float64")):
        if dtype in (known.name, known.type) or (
            isinstance(dtype, np.dtype | type) and known == dtype
        ):
            return known
    raise InputError(f"dtype must be float32 or float64, not {dtype!r}.")
