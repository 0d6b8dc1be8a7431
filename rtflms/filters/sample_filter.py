"""A filter that adapts at every sample, by a `Rule`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..dsp.arrays import VECTOR_BYTES
from ..errors import InputError
from ..settings import MAX_RLS_TAPS, Penalty
from .adaptive import AdaptiveFilter, Kernel, float_type, total_energy
from .checks import Floats
from .feature_matrix import Feature
from .kernels import loop, second_order, stability
from .kernels.layout import lay_out
from .kernels.variant import PARAMETERS, Method, Step, Variant

# Samples that the input line takes in before its history is moved back, which then costs about 1%.
_LINE_ROOM = 2048


@dataclass(frozen=True)
class Rule:
    """One member of the family, in the terms of `update.py` and `second_order.py`."""

    mu: float
    step: Step = "fixed"
    eps: float = 0.0
    proportion: float = 0.0
    feature: Feature | None = None
    penalty: Penalty = "l1"
    feature_pull: float = 0.0
    sparse_pull: float = 0.0
    beta: float = 0.0
    method: Method = "gradient"
    order: int = 0


class SampleFilter(AdaptiveFilter):
    """Runs the kernel that is generated for its rule."""

    def __init__(
        self,
        taps: int,
        rule: Rule,
        weights: ArrayLike | None = None,
        dtype: DTypeLike = "float64",
        *,
        inputs: int = 1,
    ) -> None:
        super().__init__(taps, dtype, inputs)
        inputs, total = self._inputs, self._inputs * self._taps
        if rule.method == "least-squares" and total > MAX_RLS_TAPS:
            given = f"{inputs} times {self._taps:,}" if inputs > 1 else f"{total:,}"
            raise InputError(
                f"RLS takes up to {MAX_RLS_TAPS:,} taps, not {given}: "
                "its cost grows as their square."
            )
        self.history_length = self._taps + rule.order
        self._state["newest"] = self._state["home"] = _LINE_ROOM
        self._state["order"] = rule.order
        self._work = second_order.workspace(rule.method, total, rule.order)
        line = np.zeros((inputs, _LINE_ROOM + self.history_length + VECTOR_BYTES), self._dtype)
        self._follow(rule, np.zeros((inputs, self._taps), self._dtype), line)
        if weights is not None:
            self.weights = weights

    def _follow(self, rule: Rule, weights: Floats, line: Floats) -> None:
        """Adapt by `rule` from now on. If it is refused, nothing changes."""
        if rule.feature:
            rule.feature.require_taps(self._taps)
        feature = rule.feature if rule.feature_pull else None
        shapes, self._memory = lay_out(
            feature, np.atleast_2d(weights), line, rule.step == "self-scaled"
        )
        self._variant = Variant(
            self._dtype.name,
            rule.step,
            rule.proportion > 0,
            shapes,
            rule.penalty if shapes else "l1",
            rule.sparse_pull > 0,
            rule.method,
            self._inputs > 1,
        )
        self._rule, self._kernel = rule, None
        for name in PARAMETERS:
            self._state[name] = getattr(rule, name)

    def _compile(self) -> Kernel:
        if self._rule.method == "gradient":
            return loop.kernel_for(self._variant)
        kernel, work = second_order.kernel_for(self._variant), self._work
        return lambda *arguments: kernel(*arguments, work)

    def _load_history(self, x: Floats) -> None:
        recent, history = x[:, ::-1][:, : self.history_length], self._history()
        history[:] = 0
        history[:, : recent.shape[1]] = recent
        self._state["energy"] = total_energy(recent[:, : self._taps])

    def reset(self) -> None:
        super().reset()
        self._memory.line[:] = 0
        self._state["newest"] = _LINE_ROOM

    def _history(self) -> Floats:
        return self._memory.line[:, self._state["newest"][0] :][:, : self.history_length]

    def _cause(self, x: Floats) -> str:
        rule, taps, state = self._rule, self._inputs * self._taps, self._state[0]
        if rule.step == "normalised" and rule.mu >= stability.LOAD_LIMIT:
            return stability.normalised_limit(rule.mu)
        if rule.step != "fixed":
            return super()._cause(x)
        # Long stretches give steadier figures, unless it was a loud passage that did the harm.
        powers = [total_energy(x) / x.size] if x.size > taps else []
        powers += [state["total_load"] / (rule.mu * taps * (state["seen"] + 1))]
        powers += [total_energy(self._history()) / taps]
        limit = stability.fixed_limit(rule.mu, taps, powers, rule.proportion > 0)
        return limit or super()._cause(x)

    def __getstate__(self) -> dict[str, Any]:
        """Copies and pickles have arrays of their own, and find their kernel again."""
        own = {"_state": self._state.copy(), "_memory": (self.weights, self._memory.line)}
        return {**vars(self), **own, "_work": self._work.copy(), "_kernel": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._dtype = float_type(self._dtype)
        self._follow(self._rule, *state["_memory"])
