"""The errors that rtflms raises on purpose. Each message names its cause in plain words."""


class RtflmsError(Exception):
    """Base of all our errors. A command that meets one prints it and exits with `exit_status`."""

    exit_status = 1


class InputError(RtflmsError, ValueError):
    """A setting, an argument or a file cannot be used."""

    exit_status = 2


class DivergenceError(InputError):
    """A filter's step is too large for its input."""


class DeviceError(RtflmsError):
    """A sound device is missing, will not open, or was lost."""

    exit_status = 4
