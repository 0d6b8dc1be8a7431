"""Traces kept for comparison, from a run or from a file."""

import itertools
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from rtflms.analysis import Response
from rtflms.errors import InputError
from rtflms.files.responses import read_response
from rtflms.reports import folder

from .names import ALGORITHMS
from .shown import TRUE_PATH, UNPENALISED, Shown

MOST = 4
_INKS = tuple(f"overlay-{index}" for index in range(MOST))
_UNSTATED_SAMPLERATE = 48000


class _Placement(msgspec.Struct):
    offset_samples: int


def load(file: Path, main: Shown | None) -> Shown:
    """An impulse-response file as a trace.

    Our own exports say where their first tap lies. Other files do not, so their strongest tap is
    put at the delay now measured. A file with no sample rate is taken to have the run's.
    """
    taps, samplerate = read_response(file)
    samplerate = samplerate or (main.response.samplerate if main else _UNSTATED_SAMPLERATE)
    name, offset, summary = file.stem, 0, file.with_name(folder.SUMMARY)
    if file.name in (folder.TAPS, folder.UNPENALISED) and summary.is_file():
        name = file.absolute().parent.name
        try:
            offset = msgspec.json.decode(summary.read_bytes(), type=_Placement).offset_samples
        except msgspec.DecodeError as error:
            raise InputError(f"Cannot tell from {summary} where the taps lie: {error}.") from None
    elif main and main.delay is not None:
        offset = round(main.delay * samplerate / main.response.samplerate) - int(
            np.argmax(abs(taps))
        )
    return Shown(name, _INKS[0], Response(taps, samplerate, offset))


class Overlays:
    """Up to `MOST` traces, each with a name and a colour of its own. They outlive a run."""

    def __init__(self) -> None:
        self.paths: list[Shown] = []

    def add(self, path: Shown) -> None:
        if len(self.paths) == MOST:
            raise InputError(f"There is room for {MOST} overlays. Remove one first.")
        taken = {TRUE_PATH, UNPENALISED, *ALGORITHMS.values(), *(p.name for p in self.paths)}
        numbered = (f"{path.name} ({count})" for count in itertools.count(2))
        name = next(name for name in itertools.chain([path.name], numbered) if name not in taken)
        ink = next(ink for ink in _INKS if ink not in {p.ink for p in self.paths})
        self.paths.append(replace(path, name=name, ink=ink, stroke="dashed", trace=None))

    def remove(self, name: str) -> None:
        self.paths = [path for path in self.paths if path.name != name]
