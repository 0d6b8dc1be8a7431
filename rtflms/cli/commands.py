"""The commands and their help."""

from pathlib import Path
from typing import Any

import click

from .analyse import analyse
from .devices import devices
from .experiment import experiment
from .flags import Place, RunCommand, headless_flag, output_flags, run_flags
from .stimulus import stimulus


@click.group(
    invoke_without_command=True,
    params=[
        headless_flag(),
        click.Option(["--seconds"], metavar="S", help="Stop after this much audio."),
        *output_flags(),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 done; 2 bad usage, settings or file; 3 no echo path found; "
    "4 device missing or lost.",
)
@click.version_option(package_name="rtflms", message="rtflms %(version)s")
@click.pass_context
def rtflms(context: click.Context, **flags: Any) -> int | None:
    """Identify an echo path in real time with Feature-LMS, while you watch.

    With no command, four filters race on a simulated path with hidden sparsity, in the window or,
    with no display, in the terminal. That makes no sound, and takes the options below.
    """
    if context.invoked_subcommand is None:
        from .run import demonstrate

        return demonstrate(**flags)
    if any(flags.values()):
        raise click.UsageError(f"Put the options after `{context.invoked_subcommand}`.")
    return None


@rtflms.command(cls=RunCommand, params=run_flags("live"))
def live(**flags: Any) -> int:
    """Play a stimulus and identify the path to an input.

    \b
      rtflms live
      rtflms live --input Scarlett --output Scarlett --headless --out results
      rtflms live --output-channel 1,2 --input-channel 1-4
      rtflms live --stimulus none --reference-channel 2
    """
    from .run import run

    return run("live", **flags)


@rtflms.command(cls=RunCommand, params=run_flags("simulate"))
def simulate(**flags: Any) -> int:
    """Identify a simulated path. Makes no sound.

    Built-in paths: room, loopback, hybrid, subwoofer, steps, and the papers' systems, such as
    paper-lowpass. stereo-room and array have several loudspeakers and microphones.

    \b
      rtflms simulate --path hybrid --compare nlms,l0-flms
      rtflms simulate --path my_room.wav --drift 80 --talker 0 --headless
    """
    from .run import run

    return run("simulate", **flags)


@rtflms.command(cls=RunCommand, params=run_flags("replay"))
@click.argument(
    "files",
    nargs=-1,
    required=True,
    type=Place(),
    metavar="REFERENCE MICROPHONE | RECORDING | FOLDER",
)
def replay(files: tuple[Path, ...], **flags: Any) -> int:
    """Identify the path in recorded audio.

    Of two files, each channel of the first is a loudspeaker and each of the second a microphone.
    In one file, channel 1 is the reference and the rest are microphones. A folder may hold
    recordings and pairs such as NAME_ref.wav and NAME_mic.wav, and gives a CSV row for each path.

    \b
      rtflms replay played.wav heard.wav --out results
      rtflms replay takes/ > takes.csv
    """
    if len(files) > 2:
        raise click.UsageError(
            f"{len(files)} files were given. For more than two, name their folder."
        )
    if len(files) == 1 and files[0].is_dir():
        from .batch import replay_folder

        return replay_folder(files[0], **flags)
    from .run import run

    return run("replay", files=files, headless=not flags.pop("gui"), **flags)


rtflms.add_command(analyse)
rtflms.add_command(devices)
rtflms.add_command(experiment)
rtflms.add_command(stimulus)
