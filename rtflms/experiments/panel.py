"""An experiment ready to run: its file read, and everything that the file names found."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import msgspec
import numpy as np

from ..algorithms import ALGORITHMS
from ..errors import InputError
from ..files.presets import MAX_MEGABYTES, located, read_toml
from ..files.text_file import read_text
from ..filters import AdaptiveFilter, FeatureLMS, create
from ..filters.checks import Floats
from ..filters.features import Feature, parse
from ..filters.systems import SYSTEMS
from ..schema import convert
from ..settings import FilterSettings
from .definition import Definition, Entry, System
from .inputs import Source, noise, recording

_FOLDER = Path(str(resources.files("rtflms.configs"))) / "experiments"


@dataclass(frozen=True)
class Contender:
    """One curve's filter."""

    name: str  # unique within the panel
    legend: str
    settings: FilterSettings
    features: tuple[Feature, ...]  # one for each stage if the feature changes, and otherwise none


@dataclass(frozen=True)
class Panel:
    """One figure: several filters that identify one system from the same signals."""

    name: str
    definition: Definition
    taps: int
    samplerate: float
    systems: tuple[Floats, ...]  # one for each stage
    source: Source
    contenders: tuple[Contender, ...]
    inputs: tuple[Path, ...]  # the systems' files, which results must not replace

    @property
    def stages(self) -> list[slice]:
        """The iterations before and after the change, or all of them when there is none."""
        change, end = self.definition.change, self.definition.iterations
        return [slice(0, change.at), slice(change.at, end)] if change else [slice(0, end)]

    def new_filter(self, contender: Contender) -> AdaptiveFilter:
        """A filter at its starting point."""
        settings = contender.settings
        return create(settings.algorithm, settings, self.taps, self.samplerate, "float64")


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
    name: str | Path, *, trials: int | str | None = None, seed: int | str | None = None
) -> Panel:
    """A built-in panel or a TOML file. File names in it are relative to that file."""
    file = _file_of(name)
    given = {
        key: value for key, value in {"trials": trials, "seed": seed}.items() if value is not None
    }
    definition = read_toml(file, Definition)
    definition = convert(msgspec.to_builtins(definition) | given, Definition)
    try:
        return _resolve(file, definition)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _resolve(file: Path, definition: Definition) -> Panel:
    system, rate = _system(file, definition.system)
    systems = (system, *_after_change(file, definition, system))
    taps = definition.taps or len(system)
    if definition.input.file is None:
        source = noise(definition.input)
    else:
        where = Path(_beside(file, "path", definition.input.file))
        source, rate = recording(where, definition.input, rate)
    samplerate = definition.samplerate or rate or 1.0
    contenders = tuple(
        _contender(file, entry, name, samplerate, definition.change is not None)
        for entry, name in zip(definition.algorithms, _unique_names(definition), strict=True)
    )
    named = definition.system, definition.change and definition.change.system
    inputs = tuple(Path(_beside(file, "path", name)) for name in named if isinstance(name, str))
    panel = Panel(file.stem, definition, taps, samplerate, systems, source, contenders, inputs)
    for contender in contenders:
        _rehearse(panel, contender)
    return panel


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


def _unique_names(definition: Definition) -> list[str]:
    """Each entry's label or algorithm, numbered where several share one."""
    wanted = [entry.label or entry.algorithm for entry in definition.algorithms]
    counts = Counter(wanted)
    return [
        name if counts[name] == 1 else f"{name} #{wanted[: n + 1].count(name)}"
        for n, name in enumerate(wanted)
    ]


def _contender(file: Path, entry: Entry, name: str, samplerate: float, changes: bool) -> Contender:
    values = msgspec.structs.asdict(entry)
    label, later = values.pop("label"), values.pop("feature_after_change")
    values["feature"] = _beside(file, "feature", entry.feature)
    algorithm = ALGORITHMS[entry.algorithm]
    features: tuple[Feature, ...] = ()
    if later is not None:
        if not (changes and entry.mu and algorithm.uses("feature")):
            raise InputError("feature_after_change needs a [change], and flms or l0-flms with mu.")
        texts = values["feature"], _beside(file, "feature", later)
        features = tuple(parse(text, samplerate) for text in texts)
    step = f"μ = {entry.mu:g}" if entry.mu else f"self-scaled, step {entry.step:g}"
    title = label or name.replace(entry.algorithm, algorithm.label.replace("l0", "ℓ₀"))
    return Contender(name, f"{title}, {step}", FilterSettings(**values), features)


def _rehearse(panel: Panel, contender: Contender) -> None:
    """Build the filter once, so that a fault in it shows before any panel has run."""
    adaptive = panel.new_filter(contender)
    if isinstance(adaptive, FeatureLMS) and contender.features:
        adaptive.feature = contender.features[-1]
