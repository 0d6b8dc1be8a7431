import io
import sys

from rtflms.cli.readout import Progress, progress
from rtflms.cli.tables import print_table

NAME = "[bold]USB[/] :smile: [/red]"


def test_a_name_stays_text_and_a_row_in_a_pipe_stays_one_line(capsys):
    print_table([("Name", "Unused", "Inputs"), (NAME * 9, "", "2")])
    headings, row = capsys.readouterr().out.splitlines()
    assert headings.split() == ["Name", "Inputs"]
    assert row == NAME * 9 + "       2"


def test_a_name_stays_text_in_the_progress_on_a_terminal(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setenv("TERM", "xterm")
    with progress() as show:
        show(Progress(0.5, NAME))
    assert NAME in terminal.getvalue()
