"""Work out a run's settings: flags over a config, over what a recording was made with."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import structs

from ..errors import InputError
from ..files import presets
from ..files.sidecar import recorded_settings
from ..schema import allowed, describe
from ..settings import Settings
from .flags import flag_name

_NEEDS_FEATURE = {"flms", "l0-flms"}
_ONLY_EXACT = ("alpha", "lam", "beta")


def given(flags: dict[str, Any]) -> dict[str, str]:
    """The settings' flags that the user typed, each as text."""
    return {
        key: ",".join(value) if isinstance(value, tuple) else value
        for key, value in flags.items()
        if value not in (None, ())
    }


def choose_settings(
    config: str | None, typed: dict[str, str], files: Sequence[Path] = ()
) -> Settings:
    """The checked settings of one run."""
    recorded = recorded_settings(files[0]) if len(files) == 1 else None
    settings = recorded or Settings()
    if config:
        settings = presets.load(config, settings)
    if recorded:
        # A config's channels are a sound card's. Our recordings have their own fixed order.
        settings = structs.replace(settings, input_channel=None, reference_channel=None)
    for key, value in typed.items():
        settings = _with_flag(settings, key, value)
    return settings


def _with_flag(settings: Settings, key: str, value: str) -> Settings:
    try:
        return presets.update(settings, **{key: value})
    except InputError:
        kind = next(setting.kind for setting in describe(Settings) if setting.key == key)
        raise InputError(
            f"{flag_name(key)} {value} is not allowed. It must be {allowed(kind)}."
        ) from None


def notes_on_idle_flags(settings: Settings, typed: dict[str, str], paced: bool) -> Iterator[str]:
    """A note for each flag that will make no difference to this run."""
    for key in typed:
        if reason := _why_idle(key, settings, paced):
            yield f"Note: {flag_name(key)} has no effect here: {reason}."


def _why_idle(key: str, settings: Settings, paced: bool) -> str | None:
    running = set(settings.algorithms)
    if key == "speed" and not paced:
        return "only the window keeps a pace"
    if key in ("mu", "step") and running == {"auto"}:
        return "auto sets its own step; choose another --algorithm"
    if key == "step" and settings.mu is not None:
        return "--mu sets the step"
    if key == "lam" and "l0-flms" not in running:
        return "it is for --algorithm l0-flms"
    if key in ("feature", "penalty", *_ONLY_EXACT) and not running & _NEEDS_FEATURE:
        return "it is for --algorithm flms and l0-flms"
    if key in _ONLY_EXACT and settings.mu is None:
        return "without --mu the filters scale their own penalties"
    if key == "beta" and "l0-flms" not in running and settings.penalty in (None, "l1"):
        return "the l1 penalty has no sharpness; choose another --penalty"
    return None
