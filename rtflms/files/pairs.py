"""Tell references from microphones by their file names."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

_REFERENCE = r"ref|reference|far|far[ _-]?end(?:[ _-]speech)?|lpb|loopback"
_MICROPHONE = r"microphone|(?:near[ _-]?end[ _-])?mic(?:[ _-]signal)?|near|near[ _-]?end"
_ROLE = re.compile(rf"(?<![^\W\d_])(?:({_REFERENCE})|{_MICROPHONE})(?![^\W\d_])", re.I)


@dataclass(frozen=True)
class Take:
    """What one replay reads: a reference and then a microphone, or one recording."""

    name: str
    """A path without extension, that no other take has."""
    files: tuple[Path, ...]
    lacks: str | None = None
    """For half of a pair: the side that has no file, or more than one."""


def role(file: Path) -> tuple[str, bool | None]:
    """The name without its role, and whether that role is the reference; None if it has none."""
    # The last such word counts, as in "farend_singletalk_mic", and the longest that ends there.
    stem = file.stem
    matches = filter(None, (_ROLE.match(stem, start) for start in range(len(stem))))
    match = max(matches, key=lambda found: (found.end(), -found.start()), default=None)
    if match is None:
        return stem, None
    parts = (part.strip(" _-.") for part in (stem[: match.start()], stem[match.end() :]))
    return "_".join(filter(None, parts)), match[1] is not None


def find_takes(files: Iterable[Path], recordings: Container[Path] = ()) -> list[Take]:
    """Pair NAME_ref with NAME_mic in each folder. Every other file is a take by itself.

    `recordings` are known to hold both sides, whatever they are called.
    """
    takes = []
    groups: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    for file in sorted(files):
        name, is_reference = role(file)
        if is_reference is None or file in recordings:
            takes.append(Take(file.with_suffix("").as_posix(), (file,)))
        else:
            groups[file.parent, name.casefold()].append(file)
    for group in groups.values():
        takes += _takes_of(group)
    uses = Counter(take.name.casefold() for take in takes)
    for index, take in enumerate(takes):
        if uses[take.name.casefold()] > 1:
            takes[index] = replace(take, name=take.files[-1].as_posix())
    return sorted(takes, key=lambda take: take.files[-1])


def _takes_of(group: list[Path]) -> Iterator[Take]:
    """The takes among files whose names differ only in role and extension."""
    references = [file for file in group if role(file)[1]]
    paired = len(references) == 1 and len(group) > 1
    for file in group:
        name, is_reference = role(file)
        if not paired:
            # "near_wall" may well be a recording, but "wall_mic" is half of a pair.
            lacks = "microphone" if is_reference and len(references) == len(group) else "reference"
            lone = file.stem.startswith(name) or len(group) > 1
            yield Take(file.with_suffix("").as_posix(), (file,), lacks if lone else None)
        elif not is_reference:
            yield Take((file.parent / (name or file.stem)).as_posix(), (references[0], file))
