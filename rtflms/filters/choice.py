"""The member of the family that the settings ask for."""

from dataclasses import replace
from typing import Any

from numpy.typing import DTypeLike

from .. import algorithms
from ..algorithms import Algorithm
from ..errors import InputError
from ..settings import MAX_LOUDSPEAKERS, MAX_ORDER, MAX_TAPS, FilterSettings, is_learned
from . import features
from .adaptive import AdaptiveFilter
from .block_filter import BlockFilter
from .checks import number, whole_number
from .family import DELTA, EPS, LMS, NLMS, PLMS, PROPORTION, RLS, AffineProjection, FeatureLMS
from .features import Feature
from .kernels.scaling import FEATURE_PULLS
from .sample_filter import Rule, SampleFilter

# The self-scaled RLS remembers this many times as long as NLMS does with the same step. It has the
# same memory in every band, and needs that much to outlast a band's pauses in speech.
RLS_MEMORY = 32

_PROJECTIONS = (algorithms.AP, algorithms.F_AP)
_RECURSIVE = (algorithms.RLS, algorithms.F_RLS)


def create(
    algorithm: str,
    settings: FilterSettings,
    taps: int,
    samplerate: float,
    dtype: DTypeLike = "float32",
    *,
    parsed: Feature | None = None,
    inputs: int = 1,
) -> AdaptiveFilter:
    """The filter that the settings ask for: exact if they give its step, and else self-scaled.

    `parsed` is their feature, from a caller that has already read it.
    """
    if algorithm not in algorithms.LMS_FAMILY:
        names = ", ".join(algorithms.LMS_FAMILY)
        raise InputError(f"The algorithm must be one of {names}, not {algorithm!r}.")
    member, text = algorithms.LMS_FAMILY[algorithm], settings.feature_of(algorithm)
    feature = None
    if text is not None and not is_learned(text):
        feature = features.parse(text, samplerate) if parsed is None else parsed
    if settings.is_exact(algorithm):
        return _exact(member, settings, taps, feature, dtype, inputs)
    return _self_scaled(member, settings, taps, feature, dtype, samplerate, inputs)


def _self_scaled(
    member: Algorithm,
    settings: FilterSettings,
    taps: int,
    feature: Feature | None,
    dtype: DTypeLike,
    samplerate: float,
    inputs: int,
) -> AdaptiveFilter:
    step, penalty = number("step", settings.step, positive=True, below=2), settings.penalty or "l0"
    if member.learns_feature:
        sparse = member.uses("lam")
        return BlockFilter(taps, step, feature, penalty, sparse, dtype, samplerate, inputs=inputs)
    rule = Rule(
        step, "self-scaled", feature=feature, penalty=penalty, feature_pull=FEATURE_PULLS[penalty]
    )
    if member is algorithms.PLMS:
        rule = replace(rule, proportion=PROPORTION)
    elif member in _PROJECTIONS:
        order = whole_number("order", settings.order, 1, MAX_ORDER)
        rule = replace(rule, method="projection", order=order)
    elif member in _RECURSIVE:
        inputs = whole_number("inputs", inputs, 1, MAX_LOUDSPEAKERS)
        step /= RLS_MEMORY * inputs * whole_number("taps", taps, 1, MAX_TAPS)
        rule = replace(rule, mu=step, method="least-squares", eps=DELTA)
    return SampleFilter(taps, rule, dtype=dtype, inputs=inputs)


def _exact(
    member: Algorithm,
    settings: FilterSettings,
    taps: int,
    feature: Feature | None,
    dtype: DTypeLike,
    inputs: int,
) -> AdaptiveFilter:
    values: dict[str, Any] = {key: getattr(settings, key) for key in member.exact_keys}
    if member is algorithms.NLMS:  # unlike the class, it lets an unstable step run until it shows
        return SampleFilter(taps, NLMS._rule_for(values["mu"], EPS), dtype=dtype, inputs=inputs)
    if feature:
        values |= {"feature": feature, "penalty": settings.penalty or "l1"}
    classes: dict[Algorithm, Any] = {algorithms.LMS: LMS, algorithms.PLMS: PLMS}
    classes |= dict.fromkeys(_PROJECTIONS, AffineProjection) | dict.fromkeys(_RECURSIVE, RLS)
    return classes.get(member, FeatureLMS)(taps, dtype=dtype, inputs=inputs, **values)
