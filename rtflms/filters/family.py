"""The published recursions, as classes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, get_args

from numpy.typing import ArrayLike, DTypeLike

from ..dsp.signals import TINY
from ..errors import DivergenceError, InputError
from ..settings import MAX_ORDER, Penalty
from . import features
from .checks import number, whole_number
from .features import Feature
from .kernels import stability
from .sample_filter import Rule, SampleFilter

# Half of PLMS's step is shared evenly, so that a tap at zero can still move.
PROPORTION = 0.5
# NLMS stops adapting when the energy under its taps falls below this: -90 dBFS at 1,000 taps.
EPS = 1e-6
# RLS starts as if it had heard this much energy in every direction: ten samples at -30 dBFS.
DELTA = 0.01

_positive = partial(number, positive=True)


class _Parameter:
    """An attribute that is checked when set, and takes effect from the next sample."""

    def __init__(self, check: Callable[[str, Any], Any]) -> None:
        self.check = check

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, owner: Any, kind: type) -> Any:
        return self if owner is None else owner._parameters[self.name]

    def __set__(self, owner: Any, value: Any) -> None:
        changed = {**owner._parameters, self.name: self.check(self.name, value)}
        owner._follow(owner._rule_for(**changed), owner.weights, owner._memory.line)
        owner._parameters = changed


class _Exact(SampleFilter):
    """A published recursion, whose parameters are attributes that may change between blocks."""

    _rule_for: Callable[..., Rule]

    def __init__(
        self, taps: int, weights: ArrayLike | None, dtype: DTypeLike, inputs: int, **parameters: Any
    ) -> None:
        self._parameters = {
            name: getattr(type(self), name).check(name, value) for name, value in parameters.items()
        }
        super().__init__(taps, self._rule_for(**self._parameters), weights, dtype, inputs=inputs)

    def __repr__(self) -> str:
        values = "".join(f"{name}={value!r}, " for name, value in self._parameters.items())
        values += f"inputs={self.inputs}, " if self.inputs > 1 else ""
        return f"{type(self).__name__}(taps={self.taps}, {values}dtype={self.dtype.name!r})"


class LMS(_Exact):
    """Least mean squares: w += mu e x."""

    mu = _Parameter(_positive)

    def __init__(
        self,
        taps: int,
        mu: float,
        *,
        weights: ArrayLike | None = None,
        dtype: DTypeLike = "float64",
        inputs: int = 1,
    ) -> None:
        super().__init__(taps, weights, dtype, inputs, mu=mu)

    @staticmethod
    def _rule_for(mu: float) -> Rule:
        return Rule(mu)


def _normalised_step(name: str, value: Any) -> float:
    if _positive(name, value) >= stability.LOAD_LIMIT:
        raise DivergenceError(stability.normalised_limit(value))
    return float(value)


class NLMS(_Exact):
    """Normalised LMS: w += mu e x / (eps + xᵀx)."""

    mu = _Parameter(_normalised_step)
    eps = _Parameter(number)

    def __init__(
        self,
        taps: int,
        mu: float = 0.5,
        *,
        eps: float = EPS,
        weights: ArrayLike | None = None,
        dtype: DTypeLike = "float64",
        inputs: int = 1,
    ) -> None:
        super().__init__(taps, weights, dtype, inputs, mu=mu, eps=eps)

    @staticmethod
    def _rule_for(mu: float, eps: float) -> Rule:
        return Rule(mu, "normalised", eps=max(eps, TINY))


class PLMS(_Exact):
    """Proportionate LMS: w += mu e G x, where large taps take large steps.

    G is diagonal, with G[i] = 1 - proportion + proportion * |w[i]| / mean(|w|), and the identity
    while all taps are zero. Its mean is 1, so `mu` compares with that of LMS.
    """

    mu = _Parameter(_positive)
    proportion = _Parameter(partial(number, below=1))

    def __init__(
        self,
        taps: int,
        mu: float,
        *,
        proportion: float = PROPORTION,
        weights: ArrayLike | None = None,
        dtype: DTypeLike = "float64",
        inputs: int = 1,
    ) -> None:
        super().__init__(taps, weights, dtype, inputs, mu=mu, proportion=proportion)

    @staticmethod
    def _rule_for(mu: float, proportion: float) -> Rule:
        return Rule(mu, proportion=proportion)


def _feature(name: str, value: Any) -> Feature:
    if isinstance(value, Feature):
        return value
    if value is None:
        return Feature(())
    if callable(value):
        raise InputError(f"{name} must be a feature or a matrix: call it, as in lowpass().")
    return features.parse(value) if isinstance(value, str) else features.matrix(value)


def _penalty(name: str, value: Any) -> Penalty:
    if value not in get_args(Penalty):
        raise InputError(f"{name} must be one of {', '.join(get_args(Penalty))}, not {value!r}.")
    return value


class Penalised(_Exact):
    """A recursion that takes the papers' two penalties."""

    alpha = _Parameter(number)
    feature = _Parameter(_feature)
    lam = _Parameter(number)
    beta = _Parameter(_positive)
    penalty = _Parameter(_penalty)


class FeatureLMS(Penalised):
    """F-LMS and, with lam > 0, l0-F-LMS: w += mu (e x - alpha Fᵀ P'(Fw) - lam G'(w)).

    This is (2) of Diniz, Yazdanpanah and Lima, "Feature LMS Algorithms", and (6) of its sequel.
    G'(w) = beta sgn(w) / (1 + beta |w|)² is the Geman-McClure slope. `penalty` chooses P'(z):
    "l1" is sgn(z), "reweighted" is sgn(z) / (1 + beta |z|), and "l0" is G'(z).

    `feature` is one from `features`, its name, a dense or sparse matrix, or None. Assign to it
    between blocks for a time-varying F(k). The defaults are the papers', which suit an input of
    unit variance and taps near 0.4, and not audio.
    """

    mu = _Parameter(_positive)

    def __init__(
        self,
        taps: int,
        mu: float,
        alpha: float = 0.05,
        feature: Any = "lowpass",
        lam: float = 0.0,
        beta: float = 20.0,
        weights: ArrayLike | None = None,
        dtype: DTypeLike = "float64",
        *,
        penalty: Penalty = "l1",
        inputs: int = 1,
    ) -> None:
        parameters = {"mu": mu, "alpha": alpha, "feature": feature, "lam": lam, "beta": beta}
        super().__init__(taps, weights, dtype, inputs, **parameters, penalty=penalty)

    @staticmethod
    def _rule_for(
        mu: float, alpha: float, feature: Feature, lam: float, beta: float, penalty: Penalty
    ) -> Rule:
        return Rule(
            mu,
            feature=feature,
            penalty=penalty,
            feature_pull=mu * alpha * (beta if penalty == "l0" else 1),
            sparse_pull=mu * lam * beta,
            beta=beta,
        )


class AffineProjection(Penalised):
    """Affine projection: w += mu X (XᵀX + eps I)⁻¹ (d - Xᵀw), over the last `order` inputs.

    Order 1 is NLMS. `alpha` or `lam` adds the penalties of `FeatureLMS`, times mu. Setting the
    taps or the history starts the columns of X afresh.
    """

    mu = _Parameter(_normalised_step)
    eps = _Parameter(number)

    def __init__(
        self,
        taps: int,
        mu: float = 0.5,
        order: int = 4,
        *,
        eps: float = EPS,
        alpha: float = 0.0,
        feature: Any = "lowpass",
        lam: float = 0.0,
        beta: float = 20.0,
        penalty: Penalty = "l1",
        weights: ArrayLike | None = None,
        dtype: DTypeLike = "float64",
        inputs: int = 1,
    ) -> None:
        self._order = whole_number("order", order, 1, MAX_ORDER)
        terms = {"alpha": alpha, "feature": feature, "lam": lam, "beta": beta, "penalty": penalty}
        super().__init__(taps, weights, dtype, inputs, mu=mu, eps=eps, **terms)

    @property
    def order(self) -> int:
        """How many inputs it projects onto."""
        return self._order

    def _rule_for(self, mu: float, eps: float, **terms: Any) -> Rule:
        rule = replace(FeatureLMS._rule_for(mu, **terms), step="normalised", eps=max(eps, TINY))
        return replace(rule, method="projection", order=self._order)


def _forgetting(name: str, value: Any) -> float:
    if _positive(name, value) > 1:
        raise InputError(f"{name} must be above 0 and up to 1, not {value!r}.")
    return float(value)


class RLS(Penalised):
    """Recursive least squares: w += e P x, where P⁻¹ = forgetting P⁻¹ + x xᵀ from `delta` I on.

    `alpha` or `lam` adds the penalties of `FeatureLMS`, times 1 - forgetting. That is the step of
    the LMS filter that RLS comes to equal on white input of unit variance.
    """

    forgetting = _Parameter(_forgetting)
    delta = _Parameter(_positive)

    def __init__(
        self,
        taps: int,
        forgetting: float = 0.9999,
        *,
        delta: float = DELTA,
        alpha: float = 0.0,
        feature: Any = "lowpass",
        lam: float = 0.0,
        beta: float = 20.0,
        penalty: Penalty = "l1",
        weights: ArrayLike | None = None,
        dtype: DTypeLike = "float64",
        inputs: int = 1,
    ) -> None:
        terms = {"alpha": alpha, "feature": feature, "lam": lam, "beta": beta, "penalty": penalty}
        super().__init__(taps, weights, dtype, inputs, forgetting=forgetting, delta=delta, **terms)

    @staticmethod
    def _rule_for(forgetting: float, delta: float, **terms: Any) -> Rule:
        rule = FeatureLMS._rule_for(1 - forgetting, **terms)
        return replace(rule, step="normalised", eps=delta, method="least-squares")
