"""The keys of an experiment's TOML file. A swept key gives a curve for each value in a list."""

from typing import Annotated, Any, Literal, TypeAlias, TypeVar, get_args

from msgspec import Meta, Struct

from ..settings import MAX_ORDER, MAX_TAPS, Name, Penalty

MAX_ITERATIONS = 2_000_000
MAX_TRIALS = 1_000_000
MAX_CURVES = 12
MAX_TRACKED = 1024
MAX_POLES = 64

Measure = Literal["mse", "misalignment", "taps"]

_T = TypeVar("_T")
_Swept: TypeAlias = _T | Annotated[tuple[_T, ...], Meta(min_length=1)]
_Positive = Annotated[float, Meta(gt=0, le=1e9)]
_Weight = Annotated[float, Meta(ge=0, le=1e9)]
_Signed = Annotated[float, Meta(ge=-1e9, le=1e9)]
_Iteration = Annotated[int, Meta(ge=1, le=MAX_ITERATIONS)]
_Lag = Annotated[int, Meta(ge=0, le=MAX_TAPS)]
# A built-in system's name, an impulse-response file, or the taps themselves.
System = str | Annotated[tuple[_Signed, ...], Meta(min_length=1, max_length=MAX_TAPS)]


class Input(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Gaussian noise through one pole or any filter, or stretches of an audio file."""

    variance: _Swept[_Positive] = 1.0
    pole: _Swept[Annotated[float, Meta(ge=-0.999, le=0.999)]] = 0.0
    numerator: System = (1.0,)
    denominator: Annotated[tuple[_Signed, ...], Meta(min_length=1, max_length=MAX_POLES + 1)] = (1,)
    file: str | None = None


class Change(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """An abrupt change: the system is replaced, delayed by `shift` samples, and scaled."""

    at: _Iteration
    system: System | None = None
    shift: _Lag = 0
    gain: _Signed = 1.0


class Entry(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One filter. The keys mean what they do in FilterSettings, and None is "not given"."""

    algorithm: Name
    label: str | None = None
    mu: _Swept[_Positive] | None = None
    forgetting: _Swept[Annotated[float, Meta(gt=0, le=1)]] | None = None
    step: _Swept[Annotated[float, Meta(gt=0, lt=2)]] | None = None
    order: _Swept[Annotated[int, Meta(ge=1, le=MAX_ORDER)]] | None = None
    feature: _Swept[str] | None = None
    feature_after_change: _Swept[str] | None = None
    penalty: _Swept[Penalty] | None = None
    alpha: _Swept[_Weight] | None = None
    lam: _Swept[_Weight] | None = None
    beta: _Swept[_Positive] | None = None
    options: dict[str, Any] = {}
    """The class's further parameters."""


class Definition(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A whole file."""

    title: str = ""
    system: System
    taps: _Swept[Annotated[int, Meta(ge=1, le=MAX_TAPS)]] | None = None
    noise_variance: _Swept[_Weight] = 0.01
    iterations: Annotated[int, Meta(ge=10, le=MAX_ITERATIONS)] = 3000
    trials: Annotated[int, Meta(ge=1, le=MAX_TRIALS)] = 200
    seed: Annotated[int, Meta(ge=0)] = 0
    samplerate: _Positive | None = None
    measures: Annotated[tuple[Measure, ...], Meta(min_length=1)] = get_args(Measure)
    track: Annotated[tuple[_Lag, ...], Meta(max_length=MAX_TRACKED)] = ()
    input: Input = Input()
    change: Change | None = None
    algorithms: Annotated[tuple[Entry, ...], Meta(min_length=1, max_length=MAX_CURVES)]
