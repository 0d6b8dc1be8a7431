"""The `stimulus` command."""

from pathlib import Path
from typing import Any

import click

from .flags import Place, setting_flags

_KEYS = ("stimulus", "level", "seed")


@click.command(params=[flag for flag in setting_flags("simulate") if flag.name in _KEYS])
@click.argument("file", type=Place())
@click.option("--seconds", metavar="S", help="Its length; 20 s when not given.")
@click.option("--samplerate", metavar="N", help="48,000 Hz when not given.")
@click.option(
    "--output-channel",
    metavar="N,...",
    help="The file's channels that play, each a signal of its own; mono when not given.",
)
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
def stimulus(file: Path, overwrite: bool, **flags: Any) -> None:
    """Write the test signal as WAV or FLAC, to be played from another machine.

    Record it with anything, and give both files to `rtflms replay`.

    \b
      rtflms stimulus pink.wav
      rtflms replay pink.wav phone.m4a
      rtflms stimulus stereo.wav --output-channel 1,2
    """
    from ..files import atomic
    from ..files.presets import files_named
    from ..files.stimuli import save_stimulus
    from .choices import choose_settings, given
    from .messages import say

    settings = choose_settings(None, given(flags))
    atomic.check_writable([file], overwrite, files_named(settings))
    say(save_stimulus(settings, file))
