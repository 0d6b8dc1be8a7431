"""What the commands say on standard error."""

import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from ..errors import RtflmsError

NO_PATH = 3


def say(text: str) -> None:
    """Print a line that is no part of the result."""
    print(text, file=sys.stderr, flush=True)


def complain(error: RtflmsError) -> None:
    """Print an error. Only a fault in rtflms itself comes with a traceback, to put in a report."""
    if type(error) is RtflmsError and error.__cause__:
        traceback.print_exception(error.__cause__)
    click.echo(f"{click.style('Error:', fg='red', bold=True)} {error}", err=True)


@contextmanager
def announcing_compilation(announce: Callable[[str], None] = say) -> Iterator[None]:
    """Say so, once, if numba has to compile. Loading from its cache runs no compiler pass."""
    from numba.core import event

    class Announcer(event.Listener):
        announced = False

        def on_start(self, _: Any) -> None:
            if not self.announced:
                self.announced = True
                announce("Compiling for this machine. It takes some seconds, and only this once.")

        def on_end(self, _: Any) -> None:
            """The listener's interface asks for this, but the end needs no word."""

    with event.install_listener("numba:run_pass", Announcer()):
        yield
