"""Write files whole or not at all, and never over one that the user has not given up."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError


def check_writable(files: Iterable[Path], overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse now what could not be written at the end of a run. This creates nothing."""
    files, sources = list(files), [source for source in inputs if source.is_file()]
    for folder in {file.parent for file in files}:
        _check_folder(folder)
    for file in filter(os.path.exists, files):
        if any(file.samefile(source) for source in sources):
            raise InputError(f"{file} is an input of this run. Write the results somewhere else.")
        if not file.is_file():
            raise InputError(f"Cannot write {file}: it is not an ordinary file.")
        if not overwrite:
            raise InputError(f"{file} exists. Choose another place, or give --overwrite.")


def _check_folder(folder: Path) -> None:
    with as_input_error(folder):
        nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
        if not nearest.is_dir():
            raise InputError(f"Cannot write in {folder}: {nearest} is a file, not a folder.")
        tempfile.TemporaryFile(dir=nearest).close()


def draft_of(file: Path) -> Path:
    """A hidden name beside `file`, with its extension, to write under until it is whole."""
    return file.with_name(f".{file.stem}.{os.urandom(4).hex()}.part{file.suffix}")


def drafts_of(file: Path) -> Iterator[Path]:
    """The drafts that lie beside `file`."""
    return file.parent.glob(f".{file.stem}.*.part{file.suffix}")


def publish(draft: Path, file: Path) -> None:
    """Give a finished draft its name. After a power cut, that name holds the old or the new."""
    with draft.open("rb+") as written:
        os.fsync(written.fileno())
    draft.replace(file)


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """Yield a path to write. It becomes `file` if the block succeeds, and is removed if not."""
    draft = draft_of(file)
    with as_input_error(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            publish(draft, file)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def as_input_error(place: Path) -> Iterator[None]:
    """Report trouble with the disk as an error that names the place."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {place}: {error.strerror or error}.") from None
