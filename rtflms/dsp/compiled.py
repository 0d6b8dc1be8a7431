"""How every kernel is compiled, and kept on disk so that it is compiled only once."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.ccallback import CFunc
from numba.core.runtime import rtsys


class _WriteProbe:
    """In place of numba's, whose `tempfile` tries a forbidden folder for hours on Windows."""

    get_cache_path: Callable[[], str]

    def ensure_cache_path(self) -> None:
        probe = Path(self.get_cache_path(), uuid4().hex)
        probe.parent.mkdir(parents=True, exist_ok=True)
        probe.touch()
        probe.unlink()


class _ProbedFolders(CompileResultCacheImpl):
    _locator_classes = tuple(
        type(locator.__name__, (_WriteProbe, locator), {})
        for locator in CompileResultCacheImpl._locator_classes
    )


class _OptionalCache(FunctionCache):
    """numba's disk cache, where a damaged file or a full disk costs only the time to compile."""

    _impl_class = _ProbedFolders

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            # numba would first load its whole compiler, which takes a quarter of a second. Code
            # that is already compiled needs only the runtime.
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)
        except Exception:  # A damaged pickle can raise nearly anything.
            # Saving reads the index first, so an empty one has to take its place.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def _cached(compiled: Any, function: Callable[..., Any]) -> Any:
    # This is all that `cache=True` does, but that raises where no folder can be written.
    with suppress(RuntimeError):
        compiled._cache = _OptionalCache(function)
    return compiled


def jit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit` with these options, cached on disk where that is possible."""
    return lambda function: _cached(numba.njit(**options)(function), function)


def c_function(function: Callable[..., Any], signature: Any, **options: Any) -> Any:
    """The same for `numba.cfunc`. The result is compiled, and has an `address`."""
    compiled = CFunc(function, (signature.args, signature.return_type), {}, options)
    _cached(compiled, function).compile()
    return compiled


_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
}

kernel: Any = jit(**_OPTIONS)
"""For signal processing. Fast-math leaves out `nnan` and `ninf`, so comparisons keep their meaning.

numba's cache does not notice a change in another file. So a kernel calls only those of its own,
and `columnwise` steps, after an edit to which its cache must be deleted.
"""
inner: Any = numba.njit(no_cpython_wrapper=True, **_OPTIONS)
"""For a part of a kernel that Python never calls. It compiles sooner, and is cached with it."""
