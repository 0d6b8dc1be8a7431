"""What every filter of the family shares: its checks, its state record, and `process`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..errors import DivergenceError, InputError
from ..settings import MAX_LOUDSPEAKERS, MAX_TAPS
from .checks import Floats, real_array, real_rows, require_finite, whole_number
from .kernels.variant import DONE, LEARNED, NOT_FINITE, STATE

Kernel = Callable[[Any, Any, Any, Any, Any], int]
"""(x, d, e, state, memory): fills in e, and returns DONE, NOT_FINITE or where it diverged.

x has the inputs end to end.
"""


class Diverged(DivergenceError):
    """A DivergenceError that keeps the block's errors up to that point, for those who plot them."""

    def __init__(self, message: str, errors: ArrayLike = ()) -> None:
        super().__init__(message)
        self.errors: Floats = np.asarray(errors)


class AdaptiveFilter(ABC):
    """A streaming FIR filter with no latency.

    Results do not depend on how the input is cut into blocks. Separate filters can run in
    separate threads at once; one filter must not be used by two.

    With several `inputs`, x and the weights have a row for each. The regressor is theirs stacked,
    there is one error, and a feature acts on each row of taps by itself.
    """

    _memory: Any
    """The kernel's arrays, of which `w` has a row that starts with each input's taps."""

    history_length: int
    """How many past samples of x it has use for."""

    def __init__(self, taps: int, dtype: DTypeLike, inputs: int) -> None:
        self._taps = whole_number("taps", taps, 1, MAX_TAPS)
        self._inputs = whole_number("inputs", inputs, 1, MAX_LOUDSPEAKERS)
        self._dtype = float_type(dtype)
        self._state = np.zeros(1, STATE)
        self._state["taps"], self._state["inputs"] = self._taps, self._inputs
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
        x, d = self._block(x, d)
        e, flat = np.empty(len(d), self._dtype), x if x.ndim == 1 else x.ravel()
        status = (self._kernel or self.prepare())(flat, d, e, self._state, self._memory)
        if status == DONE:
            return e
        if status == NOT_FINITE:  # the kernel is quick to notice, and these name the sample
            require_finite("x", x)
            require_finite("d", d)
        if not np.isfinite(self.weights).all():
            self.weights = np.zeros((self._inputs, self._taps))
        e = e[: status + 1]
        raise Diverged(f"The filter diverged: {self._cause(x)}", e[np.isfinite(e)])

    def checked(self, x: ArrayLike, d: ArrayLike) -> tuple[Floats, Floats]:
        """A block as `process` takes it, or the InputError with which it would be refused."""
        x, d = self._block(x, d)
        return require_finite("x", x), require_finite("d", d)

    def _block(self, x: Any, d: Any) -> tuple[Floats, Floats]:
        if not (self._inputs == 1 and self._is_signal(x)):
            x = self._rows("x", x)
        if not self._is_signal(d):
            d = real_array("d", d, self._dtype)
        if x.size != self._inputs * len(d):
            raise InputError(
                f"x and d must be equally long, not {x.shape[-1]} and {len(d)} samples."
            )
        return x, d

    def _is_signal(self, values: Any) -> bool:
        ready = type(values) is np.ndarray and values.dtype is self._dtype and values.ndim == 1
        return ready and values.flags.c_contiguous

    def _rows(self, name: str, values: ArrayLike) -> Floats:
        return real_rows(name, values, self._dtype, self._inputs)

    @property
    def taps(self) -> int:
        """The filter's length, for each input."""
        return self._taps

    @property
    def inputs(self) -> int:
        """How many signals it filters and sums."""
        return self._inputs

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the signals, the taps and the errors."""
        return self._dtype

    @property
    def weights(self) -> Floats:
        """A copy of the taps. The first multiplies the newest sample."""
        w = self._memory.w[:, : self._taps].astype(self._dtype)
        return w if self._inputs > 1 else w[0]

    @weights.setter
    def weights(self, values: ArrayLike) -> None:
        w = require_finite("weights", self._rows("weights", values))
        if (given := w.shape[-1]) != self._taps:
            raise InputError(f"The filter has {self._taps} taps, but {given} weights were given.")
        self._memory.w[:, : self._taps] = w + 0.0  # -0 becomes 0, whose sign the kernels read as 0
        self._state["given_energy"], self._state["current"] = total_energy(w), False

    @property
    def frozen(self) -> bool:
        """While True, the filter predicts but does not adapt."""
        return bool(self._state["frozen"][0])

    @frozen.setter
    def frozen(self, frozen: bool) -> None:
        self._state["frozen"] = bool(frozen)

    def set_history(self, x: ArrayLike) -> None:
        """Replace the past input, given oldest first. What came before it counts as zeros."""
        self._load_history(np.atleast_2d(require_finite("x", self._rows("x", x))))
        self._state["current"] = False

    def reset(self) -> None:
        """Start again with zero taps and no past input. The parameters stay as they are."""
        self._memory.w[:, : self._taps] = 0
        self._state[list(LEARNED)] = 0

    def _cause(self, x: Floats) -> str:
        return f"its values passed the limit of {self._dtype}. Scale the signals down."


def total_energy(values: Floats) -> float:
    """That of all rows, in double precision, since a loud signal's would overflow single."""
    return float(np.einsum("i,i", values.ravel(), values.ravel(), dtype=float))


def float_type(dtype: Any) -> np.dtype[Any]:
    """NumPy's own object for float32 or float64, however it was spelt."""
    for known in map(np.dtype, ("float32", "float64")):
        if dtype in (known.name, known.type) or (
            isinstance(dtype, np.dtype | type) and known == dtype
        ):
            return known
    raise InputError(f"dtype must be float32 or float64, not {dtype!r}.")
