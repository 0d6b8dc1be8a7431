"""What the commands print on standard output."""

import shutil
import textwrap
from dataclasses import asdict

import click

from ..audio.devices import list_devices
from ..engine import Snapshot
from ..errors import DeviceError
from ..reports import summary, to_json
from ..reports.wording import comparison, describe, remarks
from .tables import print_table

_MOST_COLUMNS = 100


def print_summary(snapshot: Snapshot, as_json: bool) -> None:
    """The outcome of a run that has results."""
    if as_json:
        click.echo(to_json(summary(snapshot)))
        return
    result = snapshot.traces[0].result
    if result.delay is None and snapshot.error:
        return  # The error is the reason, and advice on finding a path would mislead.
    if result.delay is None and not result.diverged:
        click.secho("No echo path was found.", bold=True)
    for label, fact in describe(snapshot).items():
        click.echo(f"{label:<14}{click.style(fact, bold=label in ('Delay', 'Echo removed'))}")
    if len(snapshot.traces) > 1:
        click.echo()
        print_table(comparison(snapshot))
    width = min(shutil.get_terminal_size().columns, _MOST_COLUMNS)
    for code, message in remarks(snapshot):
        text = textwrap.fill(f"{code}: {message}", width, subsequent_indent="  ")
        click.echo("\n" + click.style(text[: len(code)], fg="yellow") + text[len(code) :])


def print_devices(as_json: bool) -> None:
    """A table of the sound devices."""
    devices = list_devices()
    if as_json:
        click.echo(to_json([asdict(device) for device in devices]))
    if not devices:
        raise DeviceError("There are no sound devices. `rtflms simulate` and `replay` need none.")
    if as_json:
        return
    rows: list[tuple[str, ...]] = [
        ("Index", "Name", "Host API", "Inputs", "Outputs", "Rate (Hz)", "Default")
    ]
    for device in devices:
        sides = ["input"] * device.is_default_input + ["output"] * device.is_default_output
        counts = (device.input_channels, device.output_channels, device.default_samplerate)
        rows.append(
            (str(device.index), device.name, device.host_api, *map(str, counts), ", ".join(sides))
        )
    print_table(rows, words=(1, 2, 6))
