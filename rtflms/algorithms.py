"""The one list of algorithms. It imports nothing heavy, so that `--help` can read it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal


@dataclass(frozen=True)
class Algorithm:
    """What the rest of rtflms needs to know of an algorithm without running it."""

    name: str
    """As flags, configs and results spell it."""
    label: str
    """As plots and forms spell it."""
    self_scaled_keys: tuple[str, ...] = ()
    """The settings that it reads when `mu` is not given, apart from the length."""
    exact_keys: tuple[str, ...] = ()
    """Those that it reads when `mu` is given, which selects the published recursion."""

    def uses(self, key: str) -> bool:
        """Whether it reads this setting, with `mu` or without."""
        return key in self.self_scaled_keys or key in self.exact_keys


_FEATURE = ("feature", "penalty")

AUTO = Algorithm("auto", "auto")
LMS = Algorithm("lms", "LMS", ("step",), ("mu",))
NLMS = Algorithm("nlms", "NLMS", ("step",), ("mu",))
PLMS = Algorithm("plms", "PLMS", ("step",), ("mu",))
FLMS = Algorithm("flms", "F-LMS", ("step", *_FEATURE), ("mu", *_FEATURE, "alpha", "beta"))
L0_FLMS = Algorithm("l0-flms", "l0-F-LMS", FLMS.self_scaled_keys, (*FLMS.exact_keys, "lam"))

LMS_FAMILY = {one.name: one for one in (LMS, NLMS, PLMS, FLMS, L0_FLMS)}
"""Those that `filters.create` makes, by name."""
ALGORITHMS = {AUTO.name: AUTO} | LMS_FAMILY

# msgspec checks a value against a Literal, but a type checker cannot follow one that is computed.
if TYPE_CHECKING:
    Name = str
    LmsName = str
else:
    Name = Literal[*ALGORITHMS]
    LmsName = Literal[*LMS_FAMILY]
