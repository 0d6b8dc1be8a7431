"""`rtflms experiment`: the papers' learning curves, or a study of your own."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..engine.stopping import INTERRUPTED, stopping_by
from ..errors import InputError
from .flags import PLUGIN_HELP, Place
from .messages import announcing_compilation, say

if TYPE_CHECKING:
    from ..experiments import Panel
    from ..experiments.outcome import Outcome


class _Stopped(Exception):
    """The user asked to stop, and the panel under way is dropped."""


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Write each panel as PNG, PDF and CSV, and the table, to this folder.",
)
@click.option("--overwrite", is_flag=True, help="Replace files that exist.")
@click.option("--trials", metavar="N", help="Trials to average, in place of the panel's own.")
@click.option("--seed", metavar="N", help="Seed of the signals, in place of the panel's own.")
@click.option(
    "--measures",
    metavar="NAME,...",
    help="Any of mse, misalignment and taps, in place of the panel's own.",
)
@click.option("--plugin", type=Place(), metavar="FILE.py", help=PLUGIN_HELP)
@click.option("--json", "as_json", is_flag=True, help="Print the table as JSON.")
@click.option("--show", is_flag=True, help="Print a panel's TOML file, to copy, and run nothing.")
def experiment(
    names: tuple[str, ...],
    out: Path | None,
    overwrite: bool,
    trials: str | None,
    seed: str | None,
    measures: str | None,
    plugin: Path | None,
    as_json: bool,
    show: bool,
) -> int:
    """Redraw the papers' figures, or run a study of your own.

    NAME is flms-1a to flms-4b, l0-1a to l0-2d, all, or a TOML file.

    \b
      rtflms experiment all --out figures
      rtflms experiment flms-1a --show > mine.toml
      rtflms experiment mine.toml --trials 1000
    """
    from ..experiments import folder, outcome, panel
    from ..reports import to_json
    from .tables import print_table

    files = panel.files_of(names)
    if show:
        if len(files) > 1:
            raise click.UsageError("--show takes one panel.")
        click.echo(panel.text_of(files[0]), nl=False)
        return 0
    keys = {"trials": trials, "seed": seed, "measures": measures}
    panels = [panel.load(file, plugin=plugin, **keys) for file in files]
    if len({each.name.lower() for each in panels}) < len(panels):
        raise InputError("Two of the files have the same name, so their results would too.")
    if out:
        folder.check_free(panels, out, overwrite)
    outcomes = _run_all(panels, out)
    if as_json:
        click.echo(to_json({each.panel.name: each.summary() for each in outcomes}))
    elif outcomes:
        print_table(outcome.table_rows(outcomes), words=(0, 1, 7))
    _conclude(outcomes, len(panels), out)
    return 0 if outcomes else INTERRUPTED


def _run_all(panels: Sequence[Panel], out: Path | None) -> list[Outcome]:
    """Run and write one panel after another, until they are done or the user stops them."""
    from ..experiments import folder, run
    from ..experiments.outcome import Outcome
    from ..files.staging import Stage
    from .readout import Progress, progress

    outcomes: list[Outcome] = []

    def report(trials: float) -> None:
        if stopped:
            raise _Stopped
        panel = panels[len(outcomes)]
        total = panel.definition.trials
        share = (len(outcomes) + trials / total) / len(panels)
        place = f"{len(outcomes) + 1} of {len(panels)}"
        show(Progress(share, f"{panel.name} ({place}): {trials:,.2f} of {total:,} trials"))

    with stopping_by(lambda: None) as stopped, announcing_compilation(), progress() as show:
        stage = Stage(out, folder.names_of(panels)) if out else None
        with suppress(_Stopped):
            for panel in panels:
                outcomes.append(Outcome(panel, run(panel, on_progress=report)))
                if stage:
                    folder.write_panel(outcomes[-1], stage.place)
        if stage and outcomes:
            folder.write_table(outcomes, stage.place)
        if stage:
            stage.publish(folder.names_of(panels[: len(outcomes)]) if outcomes else [])
    return outcomes


def _conclude(outcomes: Sequence[Outcome], wanted: int, out: Path | None) -> None:
    for outcome in outcomes:
        for curve in outcome.curves:
            if curve.diverged:
                say(f"{outcome.panel.name}, {curve.contender.name}: {curve.reason}")
    if len(outcomes) < wanted:
        say(f"Stopped after {len(outcomes)} of {wanted} panels.")
    if outcomes:
        say(f"Results are in {out}" if out else "For the figures, add --out DIR.")
