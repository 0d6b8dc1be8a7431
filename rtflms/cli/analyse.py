"""The `analyse` command's flags. `comparing` carries it out."""

import math
from typing import Any

import click

from ..settings import MAX_SAMPLERATE, MIN_SAMPLERATE
from .flags import Place


class _Number(click.ParamType):
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = click.FLOAT.convert(value, param, ctx)
        return number if math.isfinite(number) else self.fail(f"{value} is not finite.", param, ctx)


_NUMBER = _Number()


@click.command()
@click.argument("files", nargs=-1, required=True, type=Place(), metavar="FILE...")
@click.option("--calibration", type=Place(), metavar="FILE", help="Take this microphone out.")
@click.option("--gate", type=_NUMBER, nargs=2, metavar="START STOP", help="Keep these lags, in ms.")
@click.option("--cycles", type=_NUMBER, metavar="N", help="A frequency-dependent window this wide.")
@click.option("--align", is_flag=True, help="Align the second trace to the first, and add the sum.")
@click.option(
    "--combine",
    type=click.Choice(["sum", "ratio", "vector-average", "power-average"]),
    help="Add this of all the traces.",
)
@click.option("--thirds", is_flag=True, help="Give the room's figures in thirds of an octave.")
@click.option(
    "--reference",
    type=_NUMBER,
    metavar="MS",
    help="The delay to take out of every phase; otherwise the first trace's.",
)
@click.option(
    "--channel",
    type=click.IntRange(1),
    metavar="N",
    help="Of audio files, where it is 1 when not given; or one path of a result.",
)
@click.option(
    "--samplerate",
    type=click.IntRange(MIN_SAMPLERATE, MAX_SAMPLERATE),
    metavar="HZ",
    help="For files that state none; otherwise 48,000.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@click.option("--out", type=Place(), metavar="DIR", help="Write the figures and the traces there.")
@click.option(
    "--format",
    "formats",
    default="wav,frd",
    show_default=True,
    metavar="NAME,...",
    help="Of the traces in --out: wav, frd, csv, npy.",
)
@click.option(
    "--start",
    type=_NUMBER,
    metavar="MS",
    help="The lag at which the taps in --out begin; otherwise the earliest tap's.",
)
@click.option("--overwrite", is_flag=True, help="Replace files that exist.")
def analyse(**flags: Any) -> None:
    """Compare and analyse results, projects, impulse responses and FRD files.

    It gives each one's ISO 3382 figures and distortion. A result is a folder that --out wrote.

    \b
      rtflms analyse results
      rtflms analyse main sub --align --out aligned
      rtflms analyse speaker.wav --gate 9 14 --calibration umik1.txt --out gated
    """
    from .comparing import compare

    compare(**flags)
