"""What every filter of the family shares: its checks, its state record, and `process`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..errors import DivergenceError, InputError
from ..settings import MAX_TAPS
from .checks import Floats, real_array, require_finite, whole_number
from .kernels.variant import DONE, LEARNED, NOT_FINITE, STATE

Kernel = Callable[[Any, Any, Any, Any, Any], int]
"""(x, d, e, state, memory): fills in e, and returns DONE, NOT_FINITE or where it diverged."""


class Diverged(DivergenceError):
    """A DivergenceError that keeps the block's errors up to that point, for those who plot them."""

    def __init__(self, message: str, errors: ArrayLike = ()) -> None:
        super().__init__(message)
        self.errors: Floats = np.asarray(errors)


class AdaptiveFilter(ABC):
    """A streaming FIR filter with no latency.

    Results do not depend on how the input is cut into blocks. Separate filters can run in
    separate threads at once; one filter must not be used by two.
    """

    _memory: Any
    """The kernel's arrays, of which `w` starts with the taps."""

    history_length: int
    """How many past samples of x it has use for."""

    def __init__(self, taps: int, dtype: DTypeLike) -> None:
        self._taps = whole_number("taps", taps, 1, MAX_TAPS)
        self._dtype = float_type(dtype)
        self._state = np.zeros(1, STATE)
        self._state["taps"] = self._taps
        self._kernel: Kernel | None = None

    @abstractmethod
    def _compile(self) -> Kernel: ...

    @abstractmethod
    def _load_history(self, x: Floats) -> None: ...

    def prepare(self) -> Kernel:
        """Compile now, or load from the cache, so that the first block need not wait for it."""
        self._kernel = self._compile()
        return self._kernel

    def process(self, x: ArrayLike, d: ArrayLike) -> Floats:
        """Adapt to a block of the input x and the desired signal d; return the a-priori errors.

        A block that is refused with InputError leaves the filter as it was. After DivergenceError
        the taps are finite but of no use, and the rest of the block has not been taken in.
        """
        x, d = self._signal("x", x), self._signal("d", d)
        if len(x) != len(d):
            self.checked(x, d)
        e = np.empty(len(x), self._dtype)
        status = (self._kernel or self.prepare())(x, d, e, self._state, self._memory)
        if status == DONE:
            return e
        if status == NOT_FINITE:
            self.checked(x, d)
        if not np.isfinite(self.weights).all():
            self.weights = np.zeros(self._taps)
        e = e[: status + 1]
        raise Diverged(f"The filter diverged: {self._cause(x)}", e[np.isfinite(e)])

    def checked(self, x: ArrayLike, d: ArrayLike) -> tuple[Floats, Floats]:
        """A block as `process` takes it, or the InputError with which it would be refused."""
        x, d = self._signal("x", x), self._signal("d", d)
        if len(x) != len(d):
            raise InputError(f"x and d must be equally long, not {len(x)} and {len(d)} samples.")
        return require_finite("x", x), require_finite("d", d)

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
        """The type of the signals, the taps and the errors."""
        return self._dtype

    @property
    def weights(self) -> Floats:
        """A copy of the taps. The first multiplies the newest sample."""
        return self._memory.w[: self._taps].astype(self._dtype)

    @weights.setter
    def weights(self, values: ArrayLike) -> None:
        w = require_finite("weights", real_array("weights", values, self._dtype))
        if len(w) != self._taps:
            raise InputError(f"The filter has {self._taps} taps, but {len(w)} weights were given.")
        self._memory.w[: self._taps] = w + 0.0  # -0 becomes 0, whose sign the kernels read as 0
        self._state["given_energy"], self._state["current"] = energy(w), False

    @property
    def frozen(self) -> bool:
        """While True, the filter predicts but does not adapt."""
        return bool(self._state["frozen"][0])

    @frozen.setter
    def frozen(self, frozen: bool) -> None:
        self._state["frozen"] = bool(frozen)

    def set_history(self, x: ArrayLike) -> None:
        """Replace the past input, given oldest first. What came before it counts as zeros."""
        self._load_history(require_finite("x", real_array("x", x, self._dtype)))
        self._state["current"] = False

    def reset(self) -> None:
        """Start again with zero taps and no past input. The parameters stay as they are."""
        self._memory.w[: self._taps] = 0
        self._state[list(LEARNED)] = 0

    def _cause(self, x: Floats) -> str:
        return f"its values passed the limit of {self._dtype}. Scale the signals down."


def energy(values: Floats) -> float:
    """The sum of squares, in double precision."""
    with np.errstate(over="ignore"):
        return float(np.square(values, dtype=float).sum())


def float_type(dtype: Any) -> np.dtype[Any]:
    """NumPy's own object for float32 or float64, however it was spelt."""
    for known in map(np.dtype, ("float32", "float64")):
        if dtype in (known.name, known.type) or (
            isinstance(dtype, np.dtype | type) and known == dtype
        ):
            return known
    raise InputError(f"dtype must be float32 or float64, not {dtype!r}.")
