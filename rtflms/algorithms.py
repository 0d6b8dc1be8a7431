"""The one list of algorithms. It imports nothing heavy, so that `--help` can read it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Algorithm:
    """What the rest of rtflms needs to know of an algorithm without running it."""

    name: str
    """As flags, configs and results spell it."""
    label: str
    """As plots and forms spell it."""
    self_scaled_keys: tuple[str, ...] = ()
    """The settings that it reads in its self-scaled form, apart from the length."""
    exact_keys: tuple[str, ...] = ()
    """Those that its published recursion reads. Giving the first of them selects that."""
    learns_feature: bool = False
    """Whether its self-scaled form can learn F."""
    estimator: Any = None
    """The class, if the algorithm is a user's."""

    def uses(self, key: str) -> bool:
        """Whether it reads this setting, in either form."""
        return key in self.self_scaled_keys or key in self.exact_keys


_STEP, _FEATURE = ("step",), ("feature", "penalty")
_PENALTY = (*_FEATURE, "alpha", "beta")

AUTO = Algorithm("auto", "auto")
LMS = Algorithm("lms", "LMS", _STEP, ("mu",))
NLMS = Algorithm("nlms", "NLMS", _STEP, ("mu",))
PLMS = Algorithm("plms", "PLMS", _STEP, ("mu",))
FLMS = Algorithm("flms", "F-LMS", _STEP + _FEATURE, ("mu", *_PENALTY), True)
L0_FLMS = Algorithm("l0-flms", "l0-F-LMS", _STEP + _FEATURE, ("mu", *_PENALTY, "lam"), True)
AP = Algorithm("ap", "AP", ("step", "order"), ("mu", "order"))
F_AP = Algorithm("f-ap", "F-AP", AP.self_scaled_keys + _FEATURE, AP.exact_keys + _PENALTY)
RLS = Algorithm("rls", "RLS", _STEP, ("forgetting",))
F_RLS = Algorithm("f-rls", "F-RLS", _STEP + _FEATURE, RLS.exact_keys + _PENALTY)
KALMAN = Algorithm("kalman", "Kalman")

LMS_FAMILY = {one.name: one for one in (LMS, NLMS, PLMS, FLMS, L0_FLMS, AP, F_AP, RLS, F_RLS)}
"""Those that `filters.create` makes, by name."""
ALGORITHMS = {AUTO.name: AUTO} | LMS_FAMILY | {KALMAN.name: KALMAN}
"""Ours, followed by those that the user has registered."""
