"""An experiment's curves: one for each entry, and for each value of every list."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from msgspec import structs

from ..algorithms import ALGORITHMS
from ..errors import InputError
from ..settings import TUNING_KEYS, FilterSettings, idle_settings, is_learned
from .definition import MAX_CURVES, Definition, Entry

_SYMBOLS = {"mu": "μ", "alpha": "α", "lam": "λ", "beta": "β"}
_OPTION = "options."


@dataclass(frozen=True)
class Contender:
    """One curve's filter, and the levels of its signals."""

    name: str  # unique within the panel
    legend: str
    settings: FilterSettings
    taps: int
    noise_variance: float
    variance: float
    pole: float
    feature_after_change: str | None
    options: dict[str, Any]


def contenders_of(
    definition: Definition, taps: int, locate: Callable[[str], str]
) -> tuple[Contender, ...]:
    """`taps` is the default length, and `locate` finds the files that a feature names."""
    shared = {
        "taps": definition.taps or taps,
        "noise_variance": definition.noise_variance,
        "variance": definition.input.variance,
        "pole": definition.input.pole,
    }
    choices = [_choices(_given(entry) | shared) for entry in definition.algorithms]
    count = sum(math.prod(map(len, values.values())) for values in choices)
    if count > MAX_CURVES:
        raise InputError(f"the lists make {count:,} curves, and the limit is {MAX_CURVES}.")
    contenders: list[Contender] = []
    for entry, values in zip(definition.algorithms, choices, strict=True):
        swept = [key for key, options in values.items() if len(options) > 1]
        points = (dict(zip(values, point, strict=True)) for point in product(*values.values()))
        family = [_contender(entry, point, swept, locate) for point in points]
        _refuse_idle(entry, swept, [one.settings for one in family])
        contenders += family
    return tuple(_numbered(contenders))


def _given(entry: Entry) -> dict[str, Any]:
    values = {key: value for key, value in structs.asdict(entry).items() if value is not None}
    options = {_OPTION + key: value for key, value in entry.options.items()}
    return {k: v for k, v in values.items() if k not in ("algorithm", "label", "options")} | options


def _choices(values: dict[str, Any]) -> dict[str, list[Any]]:
    if empty := [key for key, value in values.items() if value == []]:
        raise InputError(f"{empty[0]} is an empty list.")
    return {key: list(v) if isinstance(v, list | tuple) else [v] for key, v in values.items()}


def _contender(
    entry: Entry, point: dict[str, Any], swept: list[str], locate: Callable[[str], str]
) -> Contender:
    located = point | {key: locate(point[key]) for key in point if key.startswith("feature")}
    tuning: dict[str, Any] = {key: value for key, value in located.items() if key in TUNING_KEYS}
    settings = FilterSettings(algorithm=entry.algorithm, **tuning)
    algorithm = ALGORITHMS[entry.algorithm]
    shown = {key.removeprefix(_OPTION): _spelt(point[key]) for key in swept}
    name = ", ".join([entry.label or entry.algorithm, *(f"{k} = {v}" for k, v in shown.items())])
    words = [entry.label or algorithm.label.replace("l0", "ℓ₀")]
    if settings.is_exact(entry.algorithm):
        shown = {key: _spelt(point[key]) for key in algorithm.exact_keys[:1]} | shown
    elif algorithm.exact_keys:
        words += ["self-scaled", f"step {shown.pop('step', _spelt(settings.step))}"]
    words += [f"{_SYMBOLS.get(key, key.replace('_', ' '))} = {v}" for key, v in shown.items()]
    return Contender(
        name,
        ", ".join(words),
        settings,
        feature_after_change=located.get("feature_after_change"),
        options={key: point[_OPTION + key] for key in entry.options},
        **{key: point[key] for key in ("taps", "noise_variance", "variance", "pole")},
    )


def _spelt(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _refuse_idle(entry: Entry, swept: list[str], family: list[FilterSettings]) -> None:
    """A key must bear on some curve, and a list on every one, or two curves would be the same."""
    for key in filter(_given(entry).__contains__, TUNING_KEYS):
        reasons = [idle_settings(settings).get(key) for settings in family]
        if any(reasons) if key in swept else all(reasons):
            raise InputError(f"{entry.algorithm} ignores {key}: {next(filter(None, reasons))}.")
    for settings in family if entry.feature else ():
        if is_learned(settings.feature) and settings.feature_of(entry.algorithm) == "lowpass":
            raise InputError("only flms and l0-flms without mu can learn their feature.")


def _numbered(contenders: list[Contender]) -> Iterator[Contender]:
    """With a number wherever several share a name."""
    counts, seen = Counter(one.name for one in contenders), Counter[str]()
    for one in contenders:
        seen[one.name] += 1
        mark = f" #{seen[one.name]}" * (counts[one.name] > 1)
        title, comma, rest = one.legend.partition(",")
        yield replace(one, name=one.name + mark, legend=title + mark + comma + rest)
