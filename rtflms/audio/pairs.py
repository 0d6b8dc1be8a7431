"""Tell references from microphones by their file names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

_REFERENCE = r"ref|reference|far|far[ _-]?end(?:[ _-]speech)?|lpb|loopback"
_MICROPHONE = r"mic|microphone|(?:near[ _-]?end[ _-])?mic[ _-]signal|near|near[ _-]?end"
_ROLE = re.compile(rf"(?<![^\W\d_])(?:({_REFERENCE})|{_MICROPHONE})(?![^\W\d_])", re.I)


@dataclass(frozen=True)
class Take:
    """What one replay reads: a reference and then a microphone, or one recording."""

    name: str
    files: tuple[Path, ...]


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


def find_takes(files: Iterable[Path]) -> list[Take]:
    """Pair NAME_ref with NAME_mic in each folder. Every other file is a take by itself.

    A take's name is relative to wherever the files are.
    """
    groups: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    for file in sorted(files):
        groups[file.parent, role(file)[0].casefold()].append(file)
    takes = []
    for (folder, _), group in groups.items():
        references = [file for file in group if role(file)[1] is True]
        microphones = [file for file in group if role(file)[1] is False]
        if len(references) == 1 and microphones:
            for microphone in microphones:
                name = role(microphone)[0] if len(microphones) == 1 else microphone.name
                name = (folder / name).as_posix() if name or folder.name else microphone.stem
                takes.append(Take(name, (references[0], microphone)))
            group = [file for file in group if role(file)[1] is None]
        takes += [Take(file.as_posix(), (file,)) for file in group]
    return sorted(takes, key=lambda take: take.name)
