"""The command line. Whatever `--help` does not need is imported by the command that does."""

import gc
import os
import signal
import sys
from typing import NoReturn

import click

from ..engine import leave
from ..engine.stopping import INTERRUPTED
from ..errors import InputError, RtflmsError
from .commands import rtflms
from .messages import complain
from .streams import guard_streams

# Loading numba makes a million objects that never die. Collecting less often spares a walk over
# them, again and again, at every start.
_OBJECTS_PER_COLLECTION = 50_000


def main() -> NoReturn:
    """Run the command in `sys.argv`, and exit with its status."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    # BLAS threads only spin beside ours: no product here is large enough to share out.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    guard_streams()
    status = execute(sys.argv[1:])
    gc.freeze()  # the same walk would be made on the way out
    leave(status)


def execute(arguments: list[str]) -> int:
    """Run one command line, and return its exit status."""
    try:
        return rtflms(arguments, prog_name="rtflms", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return INTERRUPTED
    except RtflmsError as error:
        complain(error)
        return error.exit_status
    except OSError as error:  # such as a folder that may not be looked into
        complain(InputError(str(error)))
        return InputError.exit_status
