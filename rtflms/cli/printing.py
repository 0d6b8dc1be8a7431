"""What the commands print on standard output."""

import shutil
import textwrap
from collections.abc import Iterable

import click

from ..engine import Snapshot
from ..reports import summary, to_json
from ..reports.wording import comparison, describe, happenings, path_table, remarks
from .tables import print_table

_MOST_COLUMNS = 100


def print_summary(snapshot: Snapshot, as_json: bool) -> None:
    """The outcome of a run that has results."""
    if as_json:
        click.echo(to_json(summary(snapshot)))
        return
    result = snapshot.leading.traces[0].result
    if result.delay is None and snapshot.error:
        return  # The error is the reason, and advice on finding a path would mislead.
    if result.delay is None and not result.diverged:
        click.secho("No echo path was found.", bold=True)
    for label, fact in describe(snapshot).items():
        click.echo(f"{label:<14}{click.style(fact, bold=label in ('Delay', 'Echo removed'))}")
    for row, line in enumerate(happenings(snapshot)):
        click.echo(f"{'' if row else 'Events':<14}{line}")
    if snapshot.layout.paths > 1 and result.delay is not None:
        click.echo()
        print_table(path_table(snapshot))
    if len(snapshot.traces) > 1:
        click.echo()
        print_table(comparison(snapshot))
    print_findings(remarks(snapshot))


def print_findings(findings: Iterable[tuple[str, str]]) -> None:
    """Each message under its code."""
    width = min(shutil.get_terminal_size().columns, _MOST_COLUMNS)
    for code, message in findings:
        text = textwrap.fill(f"{code}: {message}", width, subsequent_indent="  ")
        click.echo("\n" + click.style(text[: len(code)], fg="yellow") + text[len(code) :])
