"""Settings as TOML: the presets that ship with rtflms, and the user's own files."""

import os
import re
import tomllib
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ..errors import InputError
from ..schema import convert, plain_key
from ..settings import Settings, differences
from .text_file import read_text

MAX_MEGABYTES = 1

S = TypeVar("S", bound=msgspec.Struct)

_DEFAULTS = Settings()
_FOLDER = Path(str(resources.files("rtflms.configs")))
_MATRIX = re.compile(r"[^+]+\.npy", re.I)
_SLIPS = (
    (r"[\u201c\u201d\u2018\u2019]", "Use straight quotes."),
    (r'".*\\', "Write a Windows path in single quotes, or with forward slashes."),
    (r"(?i)channel\s*=\s*\d+\s*[-,; ]\s*\d", "Write several channels as [1, 2], or as '1-4'."),
    (r"=\s*[-+]?\d+,\d", "Write numbers with a decimal point and no commas."),
    (r"=\s*[-+]?\.\d", "Put a 0 before the decimal point."),
    (r"=\s*[-+]?[\d.]+\s*[a-zA-Z%]", "Leave out the unit."),
    (r"""=\s*[^\W\d][^"']*$""", 'Put text in "quotes".'),
    (r"^[^=]*$", "Each line is key = value, or a comment after #."),
)


def names() -> list[str]:
    """The presets that `--config` takes by name."""
    return sorted(file.stem for file in _FOLDER.glob("*.toml"))


def load(name_or_file: str | Path, base: Settings = _DEFAULTS) -> Settings:
    """A preset or a TOML file laid over `base`. File names in it are relative to that file."""
    file = Path(name_or_file)
    if name_or_file in names():
        file = _FOLDER / f"{name_or_file}.toml"
    elif not file.is_file() and not file.suffix and len(file.parts) == 1:
        raise InputError(f"No preset or file is named {file}. The presets: {', '.join(names())}.")
    values = _parse(file)
    stated = convert(values, Settings, f"{file}: ")
    changes = {key: getattr(stated, key) for key in map(plain_key, values)}
    return msgspec.structs.replace(base, **located(changes, file.absolute().parent))


def save(settings: Settings, file: Path) -> None:
    """Write the settings that differ from the defaults, as a file that `load` reads back."""
    import tomli_w

    values = located(differences(_DEFAULTS, settings), Path.cwd())
    try:
        file.write_text(tomli_w.dumps(values), encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}.") from None


def update(settings: Settings, **values: Any) -> Settings:
    """The settings with some changed. Numbers may be given as text."""
    return convert(msgspec.structs.asdict(settings) | values, Settings)


def read_toml(file: Path, struct_type: type[S]) -> S:
    """Any TOML file as a checked struct. An error names the file, the key and what is allowed."""
    return convert(_parse(file), struct_type, f"{file}: ")


def _parse(file: Path) -> dict[str, Any]:
    text = read_text(file, MAX_MEGABYTES)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        reason, _, place = str(error).partition(" (at ")
        lines = text.split("\n")
        number = int(found[0]) if (found := re.search(r"\d+", place)) else len(lines)
        line = lines[number - 1].strip()
        advice = next((fix for slip, fix in _SLIPS if re.search(slip, line)), "")
        if "overwrite" in reason:
            advice = "This key is set twice."
        raise InputError(
            f"{file}, line {number}: cannot read `{line[:80]}` as TOML. {advice or reason + '.'}"
        ) from None


def files_named(settings: Settings) -> list[Path]:
    """The audio that a run with these settings may read, and so must never write."""
    return [Path(settings.stimulus), Path(settings.path)]


def _is_built_in(name: str) -> bool:
    from ..audio import stimulus
    from ..simulation.paths import PATH_NAMES

    return name in stimulus.NAMES or name in PATH_NAMES


def located(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The values, with every file that they name found from `folder`."""

    def locate(name: str) -> str:
        file = folder / Path(name.replace("\\", os.sep)).expanduser()
        looks_like_a_file = re.search(r"[./\\]", name)
        if looks_like_a_file or (file.is_file() and not _is_built_in(name)):
            return str(file)
        return name

    found = {key: locate(values[key]) for key in values.keys() & {"stimulus", "path"}}
    if feature := values.get("feature"):
        found["feature"] = _MATRIX.sub(lambda match: locate(match[0].strip()), feature)
    return values | found
