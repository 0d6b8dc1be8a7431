"""Tables for the terminal. Every cell is plain text, so a name is never read as markup."""

import sys
from collections.abc import Container, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

# A pipe has no width, and a row that wrapped there would defeat grep.
_PIPE_COLUMNS = 10_000


def table(rows: Sequence[Sequence[str]], words: Container[int] = (0,)) -> Table:
    """Headings and then rows. The columns in `words` align left, and empty ones are left out."""
    headings, *body = rows
    kept = [index for index in range(len(headings)) if any(row[index] for row in body)]
    columns = (
        Column(Text(headings[i]), justify="left" if i in words else "right", overflow="fold")
        for i in kept
    )
    grid = Table(*columns, box=None, pad_edge=False)
    for row in body:
        grid.add_row(*(Text(row[index]) for index in kept))
    return grid


def print_table(rows: Sequence[Sequence[str]], words: Container[int] = (0,)) -> None:
    """Print such a table on standard output."""
    Console(width=None if sys.stdout.isatty() else _PIPE_COLUMNS).print(table(rows, words))
