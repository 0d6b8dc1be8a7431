"""Write files whole or not at all, and never over one that the user has not given up."""

import os
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from ..errors import InputError

# A draft's name keeps this many characters of the file's, and so fits wherever that one does.
_DRAFT_STEM = 40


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
        # On Windows, tempfile takes a refusal for a name in use, and tries 2³¹ others.
        probe = draft_of(nearest / "probe")
        probe.touch(exist_ok=False)
        probe.unlink()


def draft_of(file: Path) -> Path:
    """A hidden name beside `file`, with its extension, to write under until it is whole."""
    return file.with_name(f".{file.stem[:_DRAFT_STEM]}.{os.urandom(4).hex()}.part{file.suffix}")


def drafts_of(file: Path) -> Iterator[Path]:
    """The drafts that lie beside `file`."""
    return file.parent.glob(f".{file.stem[:_DRAFT_STEM]}.*.part{file.suffix}")


def sync(draft: Path) -> None:
    """Put a draft on the disk, so that a power cut after it is renamed cannot leave it empty."""
    with draft.open("rb+") as written:
        os.fsync(written.fileno())


def new_subfolder(folder: Path, reserved: Container[str] = ()) -> Path:
    """Make the first of run-1, run-2 and so on that is free in `folder`."""
    subfolders = (folder / f"run-{number}" for number in count(1))
    while True:
        if (subfolder := next(subfolders)).name not in reserved:
            with suppress(FileExistsError):
                subfolder.mkdir(parents=True)
                return subfolder


def replace_all(drafts: Mapping[Path, Path], shelf: Path | None = None) -> None:
    """Give each file its draft's content, or remove it if there is no such draft: all, or none.

    Windows will not move a file that another program has open. So the old files are first moved
    aside, which can be undone, and are then deleted or, with a `shelf`, left in that folder.
    The last file is the first to go and the last to come, so it vouches for the others.
    """
    old = filter(Path.exists, reversed(list(drafts)))
    aside = {file: shelf / file.name if shelf else draft_of(file) for file in old}
    _move_all([*aside.items(), *((new, file) for file, new in drafts.items() if new.exists())])
    if not shelf:
        for file in aside.values():
            with suppress(OSError):  # the next run to overwrite these clears it away
                file.unlink()


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    for done, (source, target) in enumerate(moves):
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
        except OSError:
            for back, moved in reversed(moves[:done]):
                moved.replace(back)
            raise


def write_all(folder: Path, writers: Mapping[str, Callable[[Path], object]]) -> None:
    """Write each name's file in a folder that need not exist yet: all of them, or none."""
    drafts = {folder / name: draft_of(folder / name) for name in writers}
    with as_input_error(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            for write, draft in zip(writers.values(), drafts.values(), strict=True):
                write(draft)
                sync(draft)
            replace_all(drafts)
        finally:
            for draft in drafts.values():
                draft.unlink(missing_ok=True)


def kept_apart(error: OSError, folder: Path) -> InputError:
    """The error for new results that stay in `folder`, since `replace_all` failed."""
    return InputError(
        f"Cannot replace {error.filename}: {str(error.strerror).rstrip('.')}. Is it open in "
        f"another program? The earlier results are as they were, and the new ones are in {folder}."
    )


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """Yield a path to write. It becomes `file` if the block succeeds, and is removed if not."""
    draft = draft_of(file)
    with as_input_error(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            sync(draft)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def as_input_error(place: Path) -> Iterator[None]:
    """Report trouble with the disk as an error that names the place."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {place}: {error.strerror or error}.") from None
