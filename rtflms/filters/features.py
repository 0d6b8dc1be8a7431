"""The features that F-LMS can seek. Each is a matrix F that makes Fw sparse for some systems.

Equation numbers are those of Diniz, Yazdanpanah and Lima, "Feature LMS Algorithms".
"""

import math
import re
from collections.abc import Callable
from functools import partial, reduce
from operator import add
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..settings import LEARNED, MAX_TAPS, is_learned
from .checks import number, whole_number
from .feature_matrix import Feature, Matrix, Mirror, Stencil, Term, spelt

__all__ = [
    "Feature",
    "antisymmetric",
    "bandpass",
    "highpass",
    "identity",
    "linear_phase",
    "lowpass",
    "matrix",
    "parse",
]

# The binomial coefficients reach 5e6 here, so deeper rows would be only rounding error in float32.
MAX_NESTED = 24


def lowpass(spacing: int = 1, nested: int = 0) -> Feature:
    """Rows w[i] - w[i + spacing], (4) and (7), differenced `nested` times more, (6)."""
    return _binomial("lowpass", -1, spacing, nested)


def highpass(spacing: int = 1, nested: int = 0) -> Feature:
    """Rows w[i] + w[i + spacing], (9) and (11), summed `nested` times more."""
    return _binomial("highpass", 1, spacing, nested)


def bandpass(hz: float, samplerate: float = 1.0) -> Feature:
    """Rows w[i] - 2 cos(ω) w[i + 1] + w[i + 2], which vanish where the taps ring at `hz`.

    With no sample rate, `hz` is in cycles per sample.
    """
    samplerate = number("samplerate", samplerate, positive=True)
    hz = number("hz", hz, positive=True, below=samplerate / 2)
    rows = Stencil((1.0, -2 * math.cos(2 * math.pi * hz / samplerate), 1.0))
    return Feature((Term(rows, "bandpass", (f"hz={spelt(hz)}",)),))


def linear_phase() -> Feature:
    """Rows w[i] - w[N - i], each pair once."""
    return Feature((Term(Mirror(-1), "linear-phase"),))


def antisymmetric() -> Feature:
    """Rows w[i] + w[N - i], each pair once, and the middle tap if there is one."""
    return Feature((Term(Mirror(1), "antisymmetric"),))


def identity() -> Feature:
    """Rows w[i], which make F-LMS the zero-attracting LMS."""
    return Feature((Term(Stencil((1.0,)), "identity"),))


def matrix(values: Any, name: str = "matrix") -> Feature:
    """Your own F, dense or SciPy sparse, with one column for each tap."""
    return Feature((Term(Matrix.of(values), name),))


def parse(text: str, samplerate: float = 1.0) -> Feature:
    """The feature that `text` names, as in "lowpass:spacing=2,nested=1+linear-phase:weight=0.5"."""
    if text.strip().lower() == "none":
        return Feature(())
    if is_learned(text):
        raise InputError(
            f"The feature {LEARNED} is learned by flms and l0-flms without mu, and has no fixed "
            "matrix. Name one, such as lowpass."
        )
    try:
        return reduce(add, (_parse_term(part, samplerate) for part in _split(text)))
    except InputError as error:
        raise InputError(f"Feature {text!r}: {error}") from error


def _binomial(name: str, sign: int, spacing: int, nested: int) -> Feature:
    spacing = whole_number("spacing", spacing, 1, MAX_TAPS)
    order = whole_number("nested", nested, 0, MAX_NESTED) + 1
    rows = Stencil(tuple(float(math.comb(order, m) * sign**m) for m in range(order + 1)), spacing)
    options = [f"spacing={spacing}"] * (spacing != 1) + [f"nested={nested}"] * (nested != 0)
    return Feature((Term(rows, name, tuple(options)),))


# Each name's options. Every term also takes a weight.
_OPTIONS = {
    "lowpass": ("spacing", "nested"),
    "highpass": ("spacing", "nested"),
    "bandpass": ("hz",),
    "linear-phase": (),
    "antisymmetric": (),
    "identity": (),
}
_NAMED = rf"(?:{'|'.join(_OPTIONS).replace('-', '[-_ ]')})\s*(?=[:+]|$)"
_TERM = re.compile(
    rf"\s*(?P<name>{_NAMED}|.+?\.npy\s*(?=[:+]|$))(?::(?P<options>(?:[^+]|(?<=\de)\+)*))?(?:\+|$)",
    re.IGNORECASE,
)


def _split(text: str) -> list[re.Match[str]]:
    """The terms of `text`. A file's name or an exponent may itself hold a colon or a plus."""
    terms: list[re.Match[str]] = []
    at = 0
    while not terms or terms[-1][0].endswith("+"):
        term = _TERM.match(text, at)
        if term is None:
            raise InputError(
                f"expected {', '.join(_OPTIONS)}, none or a .npy file, "
                f"but found {text[at:].strip()!r}."
            )
        terms.append(term)
        at = term.end()
    return terms


def _parse_term(term: re.Match[str], samplerate: float) -> Feature:
    name = term["name"].strip()
    if name.lower().endswith(".npy"):
        return _parse_options(term, name, ()).get("weight", 1) * _load(name)
    name = re.sub("[_ ]", "-", name.lower())
    options = _parse_options(term, name, _OPTIONS[name])
    if name == "bandpass" and "hz" not in options:
        raise InputError("bandpass needs its centre frequency, as in bandpass:hz=1000.")
    makers: dict[str, Callable[..., Feature]] = {
        "lowpass": lowpass,
        "highpass": highpass,
        "bandpass": partial(bandpass, samplerate=samplerate),
        "linear-phase": linear_phase,
        "antisymmetric": antisymmetric,
        "identity": identity,
    }
    return options.pop("weight", 1) * makers[name](**options)


def _parse_options(term: re.Match[str], name: str, keys: tuple[str, ...]) -> dict[str, float]:
    options: dict[str, float] = {}
    allowed = (*keys, "weight")
    for option in filter(str.strip, (term["options"] or "").split(",")):
        key, _, text = (part.strip() for part in option.lower().partition("="))
        if key not in allowed or key in options:
            raise InputError(f"{name} takes {', '.join(allowed)}, once each, not {option!r}.")
        try:
            value = float(text)
        except ValueError:
            raise InputError(f"{key} needs a number, as in {key}=2, not {text!r}.") from None
        options[key] = int(value) if value.is_integer() else value
    return options


def _load(file: str) -> Feature:
    try:
        with Path(file).expanduser().open("rb") as stream:
            values = np.lib.format.read_array(stream, allow_pickle=False)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}.") from error
    except (ValueError, EOFError) as error:
        raise InputError(f"{file} is not a matrix saved by numpy.save ({error}).") from error
    return matrix(values, file)
