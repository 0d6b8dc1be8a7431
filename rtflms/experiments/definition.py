"""The keys of an experiment's TOML file."""

from typing import Annotated

from msgspec import Meta, Struct

from ..algorithms import LmsName
from ..settings import MAX_TAPS, FilterSettings, Penalty

MAX_ITERATIONS = 2_000_000
MAX_TRIALS = 1_000_000
MAX_ENTRIES = 8

_Positive = Annotated[float, Meta(gt=0, le=1e9)]
_Weight = Annotated[float, Meta(ge=0, le=1e9)]
_Signed = Annotated[float, Meta(ge=-1e9, le=1e9)]
_Iteration = Annotated[int, Meta(ge=1, le=MAX_ITERATIONS)]
# A built-in system's name, an impulse-response file, or the taps themselves.
System = str | Annotated[tuple[_Signed, ...], Meta(min_length=1, max_length=MAX_TAPS)]

_DEFAULTS = FilterSettings()


class Input(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Gaussian noise through one pole, or stretches of an audio file."""

    variance: _Positive = 1.0
    pole: Annotated[float, Meta(ge=-0.999, le=0.999)] = 0.0
    file: str | None = None


class Change(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """An abrupt change: the system is replaced, delayed by `shift` samples, and scaled."""

    at: _Iteration
    system: System | None = None
    shift: Annotated[int, Meta(ge=0, le=MAX_TAPS)] = 0
    gain: _Signed = 1.0


class Entry(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One curve's filter. The keys mean what they do in FilterSettings."""

    algorithm: LmsName
    label: str | None = None
    mu: _Positive | None = None
    step: Annotated[float, Meta(gt=0, lt=2)] = _DEFAULTS.step
    feature: str = _DEFAULTS.feature
    feature_after_change: str | None = None
    penalty: Penalty | None = None
    alpha: _Weight = _DEFAULTS.alpha
    lam: _Weight = _DEFAULTS.lam
    beta: _Positive = _DEFAULTS.beta


class Definition(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A whole file."""

    title: str = ""
    system: System
    taps: Annotated[int, Meta(ge=1, le=MAX_TAPS)] | None = None
    noise_variance: _Weight = 0.01
    iterations: Annotated[int, Meta(ge=10, le=MAX_ITERATIONS)] = 3000
    trials: Annotated[int, Meta(ge=1, le=MAX_TRIALS)] = 200
    seed: Annotated[int, Meta(ge=0)] = 0
    samplerate: _Positive | None = None
    input: Input = Input()
    change: Change | None = None
    algorithms: Annotated[tuple[Entry, ...], Meta(min_length=1, max_length=MAX_ENTRIES)]
