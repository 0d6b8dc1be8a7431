"""An experiment ready to run: its file read, and everything that the file names found."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import resources
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..algorithms import ALGORITHMS, AUTO
from ..errors import InputError
from ..files.presets import MAX_MEGABYTES, located, read_toml
from ..files.text_file import read_text
from ..filters.checks import Floats
from ..filters.family import Penalised
from ..filters.features import Feature, parse
from ..filters.systems import SYSTEMS
from ..identification import Identifier
from ..identification.estimators.factory import Filter, build
from ..identification.estimators.own import load_plugin, named
from ..schema import convert
from .contenders import Contender, contenders_of
from .definition import Definition, Input, System
from .inputs import Source, colouring, noise, recording

_FOLDER = Path(str(resources.files("rtflms.configs"))) / "experiments"
# The taps are read this many times in a run. Each reading costs as much as 100 iterations.
CHECKPOINTS = 100
# So many taps are followed unless the file names some: more would hide each other.
_TRACKED = 4
# `auto` and the Kalman filter count in seconds, so with no sample rate they are given this.
USUAL_RATE = 16_000


@dataclass(frozen=True)
class Panel:
    """One figure: several filters that identify one system from the same random numbers."""

    name: str
    definition: Definition
    samplerate: float
    systems: tuple[Floats, ...]  # one for each stage
    sources: Mapping[float, Source]  # by pole
    contenders: tuple[Contender, ...]
    inputs: tuple[Path, ...]  # the files that it reads, which results must not replace

    @property
    def stages(self) -> list[slice]:
        """The iterations before and after the change, or all of them when there is none."""
        change, end = self.definition.change, self.definition.iterations
        return [slice(0, change.at), slice(change.at, end)] if change else [slice(0, end)]

    @cached_property
    def reach(self) -> int:
        """The length of the longest filter or system."""
        return max(*(one.taps for one in self.contenders), *map(len, self.systems))

    @cached_property
    def checkpoints(self) -> NDArray[np.intp]:
        """After how many iterations the taps are read. Empty if only the MSE is measured."""
        count = CHECKPOINTS + 1 if set(self.definition.measures) != {"mse"} else 0
        return np.unique(np.linspace(0, self.definition.iterations, count).astype(np.intp))

    @cached_property
    def tracked(self) -> NDArray[np.intp]:
        """The taps that are followed: those named, or some from the least to the greatest."""
        ranked = np.argsort(self.systems[0], kind="stable")
        spread = ranked[np.linspace(0, len(ranked) - 1, _TRACKED).astype(np.intp)]
        return np.unique(self.definition.track or spread)

    def correlation(self, contender: Contender) -> Floats:
        """Of a contender's input, at the lags of its taps."""
        return contender.variance * self.sources[contender.pole].correlation(contender.taps)

    def new_filter(self, contender: Contender) -> Filter:
        """A filter at its starting point."""
        name, options = contender.settings.algorithm, contender.options
        rate = self.samplerate if ALGORITHMS[name].exact_keys else self._audio_rate
        return build(name, contender.settings, contender.taps, rate, "float64", options=options)

    def new_identifier(self, contender: Contender) -> Identifier:
        """The same for `auto`."""
        if contender.options:
            raise InputError(f"{AUTO.name} takes no options.")
        return Identifier(self._audio_rate, contender.taps)

    @property
    def _audio_rate(self) -> float:
        return USUAL_RATE if self.samplerate == 1 else self.samplerate


def names() -> list[str]:
    """The papers' panels."""
    return sorted(file.stem for file in _FOLDER.glob("*.toml"))


def files_of(wanted: Iterable[str]) -> list[Path]:
    """The TOML files that these names stand for, once each. "all" is every built-in panel."""
    groups = (names() if name.lower() == "all" else [name] for name in wanted)
    return list(dict.fromkeys(_file_of(name) for group in groups for name in group))


def text_of(file: Path) -> str:
    """A panel's file as it is written."""
    return read_text(file, MAX_MEGABYTES)


def _file_of(name: str | Path) -> Path:
    """The TOML file of a built-in panel, or the user's own."""
    if str(name).lower() in names():
        return _FOLDER / f"{str(name).lower()}.toml"
    file = Path(name)
    if not file.is_file() and not file.suffix and len(file.parts) == 1:
        raise InputError(
            f"No panel or file is named {name}. The panels: all, {', '.join(names())}."
        )
    return file


def load(
    name: str | Path | Mapping[str, Any] | None = None,
    *,
    plugin: str | Path | None = None,
    **keys: Any,
) -> Panel:
    """A built-in panel, a TOML file, or the same keys in a dictionary. `keys` are laid over it.

    File names are relative to the TOML file. `plugin` is a Python file of the user's algorithms.
    """
    if plugin is not None:
        load_plugin(plugin)
    given = _plain({key: value for key, value in keys.items() if value is not None})
    if name is None or isinstance(name, Mapping):
        return _resolve(Path("study"), convert(_plain(dict(name or {})) | given, Definition))
    file = _file_of(name)
    definition = convert(msgspec.to_builtins(read_toml(file, Definition)) | given, Definition)
    try:
        return _resolve(file, definition)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _plain(value: Any) -> Any:
    """As a TOML file would hold it, with users' classes by their names."""
    if isinstance(value, dict):
        return {k: named(v) if k == "algorithm" else _plain(v) for k, v in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(_plain, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return str(value) if isinstance(value, Path | Feature) else value


def _resolve(file: Path, definition: Definition) -> Panel:
    system, rate = _system(file, definition.system)
    systems = (system, *_after_change(file, definition, system))
    contenders = contenders_of(definition, len(system), partial(_beside, file, "feature"))
    sources, rate = _sources(file, definition.input, {one.pole for one in contenders}, rate)
    samplerate = definition.samplerate or rate or 1.0
    read = definition.system, definition.input.numerator, getattr(definition.change, "system", None)
    inputs = tuple(Path(_beside(file, "path", name)) for name in read if isinstance(name, str))
    panel = Panel(file.stem, definition, samplerate, systems, sources, contenders, inputs)
    if panel.tracked[-1] >= panel.reach:
        raise InputError(f"track names tap {panel.tracked[-1]}, and the last is {panel.reach - 1}.")
    for contender in contenders:
        _rehearse(panel, contender)
    return panel


def _sources(
    file: Path, wanted: Input, poles: set[float], rate: int | None
) -> tuple[dict[float, Source], int | None]:
    """The input for each pole, and the sample rate as far as it is known."""
    if wanted.file is None:
        numerator, _ = _system(file, wanted.numerator)
        denominators = {
            p: np.trim_zeros(np.convolve(wanted.denominator, [1, -p]), "b") for p in poles
        }
        return {p: noise(colouring(numerator, a)) for p, a in denominators.items()}, rate
    if wanted != Input(file=wanted.file, variance=wanted.variance):
        raise InputError("[input] takes a file, or a pole or a filter, not both.")
    source, rate = recording(Path(_beside(file, "path", wanted.file)), rate)
    return {0.0: source}, rate


def _beside(file: Path, key: str, value: str) -> str:
    """`value`, read as the setting `key` is in a config: its files are found from `file`."""
    return str(located({key: value}, file.absolute().parent)[key])


def _system(file: Path, system: System) -> tuple[Floats, int | None]:
    if not isinstance(system, str):
        return np.array(system, float), None
    if system in SYSTEMS:
        return SYSTEMS[system], None
    where = Path(_beside(file, "path", system))
    if not where.exists():
        raise InputError(
            f"the system {system!r} is neither a file nor one of {', '.join(SYSTEMS)}."
        )
    from ..files.responses import read_response

    return read_response(where)


def _after_change(file: Path, definition: Definition, system: Floats) -> tuple[Floats, ...]:
    change = definition.change
    if change is None:
        return ()
    if change.at >= definition.iterations:
        raise InputError(
            f"change.at = {change.at} must be below iterations = {definition.iterations}."
        )
    if change.system is not None:
        system, _ = _system(file, change.system)
    return (change.gain * np.pad(system, (change.shift, 0)),)


def _rehearse(panel: Panel, contender: Contender) -> None:
    """Build the filter once, so that a fault in it shows before any panel has run."""
    is_auto = contender.settings.algorithm == AUTO.name
    made = (panel.new_identifier if is_auto else panel.new_filter)(contender)
    if contender.feature_after_change is not None:
        if not (panel.definition.change and isinstance(made, Penalised) and made.alpha):
            raise InputError(
                "feature_after_change needs a [change], and an exact filter with a feature."
            )
        made.feature = parse(contender.feature_after_change, panel.samplerate)
