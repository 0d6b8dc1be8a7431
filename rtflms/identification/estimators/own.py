"""Users' own algorithms: classes that are made with a number of taps, and are `Estimator`s."""

import inspect
import re
import runpy
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...algorithms import ALGORITHMS, Algorithm
from ...dsp.arrays import Samples
from ...errors import InputError
from ...filters.adaptive import Diverged
from ...filters.checks import real_rows
from ...settings import TUNING_KEYS, FilterSettings

_METHODS = ("process", "set_history")
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,31}")
_MODULE = "rtflms_plugin"
# Taps or errors this large have run away, and their squares would soon overflow single precision.
_RUNAWAY = 1e15


def register(estimator: type) -> str:
    """Add a class to the algorithms, under its `name` or else its own in lower case."""
    title, name = estimator.__name__, getattr(estimator, "name", estimator.__name__.lower())
    if missing := [method for method in _METHODS if not hasattr(estimator, method)]:
        raise InputError(f"The class {title} is no estimator: it lacks {' and '.join(missing)}.")
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise InputError(f"{title} needs a name of up to 32 small letters, digits, - and _.")
    if name in ALGORITHMS and not ALGORITHMS[name].estimator:
        raise InputError(f'{name} is built in. Give it as "{name}", or give {title} another name.')
    keys = tuple(key for key in parameters_of(estimator) if key in TUNING_KEYS)
    label = name if hasattr(estimator, "name") else title
    ALGORITHMS[name] = Algorithm(name, label, keys, estimator=estimator)
    return name


def named(value: Any) -> Any:
    """The value with each class in it registered, and replaced by its name."""
    if isinstance(value, list | tuple):
        return [named(entry) for entry in value]
    return register(value) if isinstance(value, type) else value


def parameters_of(estimator: type) -> list[str]:
    """The names that a class takes after the number of taps."""
    return list(inspect.signature(estimator).parameters)[1:]


def require_options(name: str, options: Mapping[str, Any], known: list[str]) -> None:
    """Refuse an option that the algorithm does not have."""
    if unknown := [key for key in options if key not in known]:
        raise InputError(f"{name} has no option {unknown[0]}. It has {', '.join(known) or 'none'}.")


def load_plugin(file: str | Path) -> None:
    """Run a Python file, and register each public class of its own that has a `process`."""
    if not Path(file).is_file():
        raise InputError(f"The plugin {file} is not a file.")
    with _blamed_on(f"The plugin {file}"):
        names = _run(Path(file).resolve(), Path(file).stat().st_mtime_ns)
    classes = [
        value
        for name, value in names.items()
        if isinstance(value, type) and value.__module__ == _MODULE and not name.startswith("_")
    ]
    if not [register(one) for one in classes if hasattr(one, "process")]:
        raise InputError(f"The plugin {file} defines no class with a process method.")


@cache
def _run(file: Path, _modified: int) -> dict[str, Any]:
    return runpy.run_path(str(file), run_name=_MODULE)


@contextmanager
def _blamed_on(who: str) -> Iterator[None]:
    """A fault in a user's code is no fault of ours: say where it lies."""
    try:
        yield
    except Diverged:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [f for f in frames if f.filename != __file__ and "runpy" not in f.filename]
        place = f" at {Path(own[0].filename).name}, line {own[0].lineno}" if own else ""
        raise InputError(f"{who} raised {type(error).__name__}{place}: {error}") from error


class Own:
    """Runs a user's class on float64 copies of the signals, and checks what it gives back."""

    def __init__(
        self,
        algorithm: Algorithm,
        settings: FilterSettings,
        taps: int,
        samplerate: float,
        dtype: DTypeLike,
        options: Mapping[str, Any],
        inputs: int,
    ) -> None:
        parameters = parameters_of(algorithm.estimator)
        if inputs > 1 and "inputs" not in parameters:
            raise InputError(
                f"{algorithm.name} cannot run on {inputs} loudspeakers: "
                "its class has no parameter named inputs."
            )
        further = [key for key in parameters if key not in (*TUNING_KEYS, "inputs")]
        require_options(algorithm.name, options, further)
        values = {key: getattr(settings, key) for key in algorithm.self_scaled_keys}
        if "feature" in values:
            values["feature"] = settings.feature_of(algorithm.name)
        facts = {"samplerate": samplerate, "inputs": inputs}
        values |= {key: value for key, value in facts.items() if key in parameters}
        self._values = {key: v for key, v in values.items() if v is not None} | dict(options)
        self._class, self._who = algorithm.estimator, f"The algorithm {algorithm.name}"
        self.taps, self.inputs, self._dtype, self.frozen = taps, inputs, dtype, False
        self.reset()
        self.history_length = getattr(self._estimator, "history_length", taps)

    def reset(self) -> None:
        with _blamed_on(self._who):
            self._estimator = self._class(self.taps, **self._values)
        self._read_weights()

    def prepare(self) -> None:
        """A user's class is made ready by its first block."""

    @property
    def weights(self) -> Samples:
        return np.nan_to_num(self._read_weights()).clip(-_RUNAWAY, _RUNAWAY).astype(self._dtype)

    @weights.setter
    def weights(self, taps: Samples) -> None:
        with _blamed_on(self._who):
            self._estimator.weights = np.array(taps, float)

    def set_history(self, x: Samples) -> None:
        with _blamed_on(self._who):
            self._estimator.set_history(np.array(x, float))

    def process(self, x: Samples, d: Samples) -> Samples:
        with _blamed_on(self._who), np.errstate(over="ignore", invalid="ignore"):
            self._estimator.frozen = self.frozen
            errors = self._estimator.process(np.array(x, float), np.array(d, float))
        e = self._sized("errors", errors, len(d))
        if not (sound := abs(e) < _RUNAWAY).all():
            so_far = e[: np.argmin(sound)].astype(self._dtype)
            raise Diverged(f"{self._who} diverged: its error passed {_RUNAWAY:g}.", so_far)
        return e.astype(self._dtype)

    def _read_weights(self) -> Samples:
        with _blamed_on(self._who):
            weights = self._estimator.weights
        return self._sized("weights", weights, self.taps, self.inputs)

    def _sized(self, what: str, values: Any, length: int, rows: int = 1) -> Samples:
        array = real_rows(f"{self._who}'s {what}", values, float, rows)
        if (given := array.shape[-1]) != length:
            raise InputError(f"{self._who} gave {given} {what}, where {length} were due.")
        return array
