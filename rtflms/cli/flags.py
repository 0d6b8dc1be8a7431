"""A flag for every setting, made from its definition."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from msgspec import inspect

from ..algorithms import ALGORITHMS
from ..schema import Setting, describe
from ..settings import FILTER_KEYS, Settings, Source

PLUGIN_HELP = "Run this Python file, and add its classes to the algorithms."

_METAVARS = {
    "feature": "TEXT",
    "input": "NAME|INDEX",
    "output": "NAME|INDEX",
    "path": "NAME|FILE",
    "stimulus": "NAME|FILE",
}


class Place(click.Path):
    """A file or folder. An empty name, as an unset shell variable gives, is not taken for "."."""

    def __init__(self) -> None:
        super().__init__(path_type=Path, readable=False)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":
            self.fail("the name is empty.", param, ctx)
        return super().convert(value, param, ctx)


class RunCommand(click.Command):
    """A command whose help lists its many flags under headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Run": [], "Audio": [], "Filter": []}
        for flag in self.get_params(ctx):
            if record := flag.get_help_record(ctx):
                section = "Audio" if flag.name in Settings.__struct_fields__ else "Run"
                sections["Filter" if flag.name in FILTER_KEYS else section].append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records, col_max=26)


def flag_name(key: str) -> str:
    """How a setting is spelt on the command line."""
    return "--" + key.replace("_", "-")


def setting_flags(source: Source) -> Iterator[click.Option]:
    """The flags that bear on one source. Their values stay text until the settings check them."""
    for setting in describe(Settings):
        if source in setting.sources:
            yield click.Option(
                [flag_name(setting.key)],
                metavar=_metavar(setting),
                help=_help(setting),
                multiple=isinstance(setting.kind, inspect.CollectionType),
            )


def output_flags() -> list[click.Option]:
    """The flags that say where results go."""
    return [
        click.Option(
            ["--out"], type=Place(), metavar="DIR", help="Write the results in this folder."
        ),
        click.Option(["--json", "as_json"], is_flag=True, help="Print the summary as JSON."),
        click.Option(
            ["--screenshot"],
            type=Place(),
            metavar="FILE",
            help="Save the window when the run ends, and exit. Needs no display.",
        ),
        click.Option(["--overwrite"], is_flag=True, help="Replace files that exist."),
    ]


def run_flags(source: Source) -> list[click.Parameter]:
    """Every flag of `live`, `simulate` or `replay`."""
    config = click.Option(
        ["--config"], metavar="NAME|FILE", help="A preset or a TOML file; flags override it."
    )
    if source == "replay":
        own = [click.Option(["--gui"], is_flag=True, help="Play it in the window.")]
        # It is the default here, but scripts give it to every command.
        own.append(click.Option(["--headless"], is_flag=True, hidden=True, expose_value=False))
    else:
        record = click.Option(
            ["--record"],
            type=Place(),
            metavar="FILE",
            help="Record the reference and the microphone as a WAV file, for replay.",
        )
        own = [headless_flag(), record]
    plugin = click.Option(["--plugin"], metavar="FILE.py", help=PLUGIN_HELP)
    return [config, plugin, *own, *output_flags(), *setting_flags(source)]


def headless_flag() -> click.Option:
    """The flag that keeps the window shut."""
    return click.Option(
        ["--headless"], is_flag=True, help="Run in the terminal, by default for 10 s."
    )


def _metavar(setting: Setting) -> str:
    match setting.kind:
        case inspect.IntType():
            return "N,..." if setting.most > 1 else "N"
        case inspect.FloatType():
            return setting.unit.upper() if setting.unit.isalpha() else "X"
        case inspect.CollectionType():
            return "NAME,..."
    return _METAVARS.get(setting.key, "NAME")


def _help(setting: Setting) -> str:
    text = setting.text
    if isinstance(setting.kind, inspect.LiteralType):
        choices = ALGORITHMS if setting.key == "algorithm" else setting.kind.values
        text += ": " + ", ".join(map(str, choices))
    default = f"{setting.default:g}" if isinstance(setting.default, float) else setting.default
    return f"{text}." if default in (None, ()) else f"{text}.  [default: {default}]"
