"""Work out a run's settings: flags over a config, over what a recording was made with."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import structs

from ..errors import InputError
from ..files import presets
from ..files.sidecar import recorded_settings
from ..schema import describe
from ..settings import Settings, idle_settings
from .flags import flag_name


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
    """The checked settings of one run. Only a typed `plugin` ever runs a user's code."""
    typed = dict(typed)
    if "plugin" in typed:
        from ..identification.estimators.own import load_plugin

        load_plugin(typed.pop("plugin"))
    recorded = recorded_settings(files[0]) if len(files) == 1 else None
    settings = recorded or Settings()
    if config:
        settings = presets.load(config, settings)
    if recorded:
        # A config's channels are a sound card's. Our recordings have their own fixed order.
        settings = structs.replace(settings, input_channel=None, reference_channel=None)
    for key, value in typed.items():
        settings = structs.replace(settings, **{key: _flag_value(key, value)})
    try:
        return presets.update(settings)
    except InputError as error:  # Only a recording's settings have not been checked by now.
        raise InputError(f"In the settings of {files[0]}, {error}") from None


def _flag_value(key: str, value: str) -> Any:
    try:
        return getattr(presets.update(Settings(), **{key: value}), key)
    except InputError:
        allowed = next(setting.allowed for setting in describe(Settings) if setting.key == key)
        raise InputError(
            f"{flag_name(key)} {value} is not allowed. It must be {allowed}."
        ) from None


def notes_on_idle_flags(settings: Settings, typed: dict[str, str], paced: bool) -> Iterator[str]:
    """A note for each flag that will make no difference to this run."""
    reasons = idle_settings(settings) | ({} if paced else {"speed": "only the window keeps a pace"})
    for key in typed:
        if key in reasons:
            yield f"Note: {flag_name(key)} has no effect here: {reasons[key]}."
