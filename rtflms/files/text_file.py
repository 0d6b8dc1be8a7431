"""Read a text file that a user wrote."""

import re
from pathlib import Path

import webencodings

from ..errors import InputError


def read_text(path: Path, max_megabytes: int) -> str:
    """The file's text, in UTF-8 or as its byte-order mark says, with plain spaces and line ends."""
    limit = max_megabytes << 20
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > limit:
        raise InputError(f"{path} is over the limit of {max_megabytes} MB for such a file.")
    text, _ = webencodings.decode(data, "utf-8")
    if "\0" in text:
        raise InputError(f"{path} is not text, or not in UTF-8.")
    # A script that writes CRLF to a text file on Windows doubles the CR.
    return re.sub(r"\r{0,2}\n|\r", "\n", text).replace("\xa0", " ")
