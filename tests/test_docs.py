"""The manual is true: its examples run, its links lead somewhere, and its tables match the code."""

import re
import shlex
from pathlib import Path

import pytest

from rtflms.cli import commands
from rtflms.cli.choices import choose_settings, given
from rtflms.files import presets
from rtflms.reports.contents import NAMES
from rtflms.reports.table import COLUMNS
from rtflms.schema import describe
from rtflms.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def command_lines(block):
    for line in re.sub(r"\\\n|^\$ ", "", block, flags=re.M).splitlines():
        if re.match(r"(\S*/)?rtflms( |$)", line):
            yield shlex.split(re.split(r" [>|]", line)[0], comments=True)[1:]


def parse(arguments):
    """The command's name and flags. A flag or a value that is not allowed raises."""
    named = arguments and not arguments[0].startswith("-")
    command = commands.rtflms.commands[arguments[0]] if named else commands.rtflms
    flags = command.make_context("rtflms", arguments[1:] if named else arguments[:]).params
    if command.name in ("live", "simulate", "replay"):
        config = flags["config"] if flags["config"] in presets.names() else None
        keys = flags.keys() & {*Settings.__struct_fields__, "plugin"}
        choose_settings(config, given({key: flags[key] for key in keys}))
    return command.name, flags


def can_run(name, flags):
    """Whether the line does without a device, a display and files of the reader's own."""
    if name in ("live", "devices") or flags.get("gui") or flags.get("screenshot"):
        return False
    inputs = [flags.get(key) or "" for key in ("path", "stimulus", "config")]
    files = [*flags.get("files", ()), *(Path(text) for text in inputs if "." in text)]
    return flags.get("headless", True) and all(file.exists() for file in files)


@each_page
def test_examples_run(page, command, echo_files):
    for file, name in zip(echo_files(), ("reference.wav", "microphone.wav"), strict=True):
        file.rename(name)
    names = {"__name__": "example"}
    for language, block in blocks(page):
        if language == "python" and (file := re.match(r"# (\S+\.py)\b", block)):
            Path(file[1]).write_text(block, "utf-8")
        if language == "python":
            exec(compile(block, page.name, "exec"), names)
        elif language == "toml" and (file := re.match(r"# (\S+\.toml)\b", block)):
            Path(file[1]).write_text(block, "utf-8")
        elif language == "console":  # for lines that need the reader's own hardware
            for arguments in command_lines(block):
                parse(arguments)
        elif language == "sh":
            for arguments in command_lines(block):
                if {"--help", "--version"} & set(arguments) or can_run(*parse(arguments)):
                    outcome = command(*arguments)
                    assert outcome.status == 0, f"{shlex.join(arguments)}: {outcome.err}"


@each_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!\w+:)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists()


def settings_rows():
    for setting in describe(Settings):
        default = f"{setting.default:g}" if isinstance(setting.default, float) else setting.default
        cells = (
            f"`{setting.key}`",
            "all" if len(setting.sources) == 3 else ", ".join(setting.sources),
            "" if default in (None, ()) else f"`{default}`",
            re.sub("^(a number|one of) ", "", setting.allowed),
            setting.text + (f" ({setting.unit})" if setting.unit else ""),
        )
        yield f"| {' | '.join(cells)} |"


def test_the_reference_has_the_settings_as_they_are_defined():
    table = "\n".join(settings_rows())
    assert f"|\n{table}\n\n" in (ROOT / "docs/reference.md").read_text("utf-8"), (
        f"It should be:\n{table}"
    )


def test_the_manual_names_every_preset_output_and_summary_key(command, echo_files):
    text = (ROOT / "docs/reference.md").read_text("utf-8") + (ROOT / "docs/formats.md").read_text(
        "utf-8"
    )
    summary = command("replay", *echo_files(), "--json").json
    names = [*presets.names(), *NAMES, *COLUMNS, *summary]
    assert [name for name in names if f"`{name}`" not in text] == []
