"""Recording what the identifier is given, so that a replay can give it the very same."""

from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ..errors import InputError
from ..files.atomic import as_input_error
from ..files.sidecar import Event, Header, encode, sidecar_of
from ..files.staging import Stage
from ..files.wav import FloatWavWriter
from .source import AudioSource
from .spool import Spool, reason

# About this much audio is what a crash can cost.
_FLUSH_SECONDS = 0.2


def check_destination(file: Path, overwrite: bool, in_use: Iterable[Path]) -> None:
    """Refuse a name under which a recording would mislead, or destroy something."""
    with as_input_error(file):
        if file.is_dir():
            raise InputError(f"{file} is a folder. Name a file to record to, such as take.wav.")
        if (suffix := file.suffix).lower() not in ("", ".wav"):
            raise InputError(f"A recording is a WAV file, so end its name in .wav, not {suffix}.")
        if file.exists() and any(other.exists() and file.samefile(other) for other in in_use):
            raise InputError(f"This run reads {file}, so it cannot also record to it.")
        for old in (file, sidecar_of(file)):
            if old.exists() and not overwrite:
                raise InputError(f"{old} already exists. Choose another name, or give --overwrite.")


class Recorder:
    """A float WAV and its sidecar.

    While the worker is busy, the writer thread copies the audio that waits for it, so that a crash
    does not cost the worker's backlog. An orderly end keeps just what the worker took.

    An earlier recording of the same name is replaced only then, and only by one that has audio.
    """

    def __init__(self, file: Path, header: Header, source: AudioSource) -> None:
        self.file = file
        self._header = header
        self._source: AudioSource | None = source
        self._frames = 0
        self._unflushed = 0
        self._names = file.name, sidecar_of(file).name
        try:
            with ExitStack() as files:
                file.parent.mkdir(parents=True, exist_ok=True)
                self._stage = Stage(file.parent, self._names)
                self.draft = draft = self._stage.place / file.name
                """Where the audio lies until the recording has ended in order."""
                audio = FloatWavWriter(draft, header.samplerate, header.layout.width)
                self._audio = files.enter_context(audio)
                self._sidecar = files.enter_context(sidecar_of(draft).open("wb"))
                self._append(header)
                self.spool = Spool(source.can_wait, files.pop_all().close, self._write_ahead)
        except OSError as error:
            raise InputError(f"Cannot record to {file}: {reason(error)}.") from error

    def add(self, frames: NDArray[np.float32]) -> None:
        """Record frames, which the caller must not change afterwards."""
        self.spool.put(partial(self._write, self._frames, frames), frames.nbytes)
        self._frames += len(frames)

    def note(self, event: Event) -> None:
        """Record that something happened just before the next frame."""
        self.spool.put(partial(self._append, replace(event, frame=self._frames)))

    def close(self) -> None:
        """End the recording. `spool.join` waits until it is on the disk."""
        self.spool.put(self._end)
        self.spool.close()

    def _append(self, entry: Header | Event) -> None:
        self._sidecar.write(encode(entry))
        self._sidecar.flush()

    def _end(self) -> None:
        self._source = None
        # Closing cuts the file to this length.
        self._audio.frames = self._frames
        self._audio.close()
        self._append(Event(self._frames, "end"))
        self._sidecar.close()
        if not self._frames and self.draft != self.file:
            self.draft.unlink()
            sidecar_of(self.draft).unlink()
        self._stage.publish(self._names if self._frames else ())

    def _write_ahead(self) -> None:
        if self._source:
            start = self._audio.frames
            self._write(start, self._source.peek(self._header.first_frame + start))

    def _write(self, start: int, frames: NDArray[np.float32]) -> None:
        frames = frames[self._audio.frames - start :]
        self._audio.write(frames)
        self._unflushed += len(frames)
        if self._unflushed >= _FLUSH_SECONDS * self._header.samplerate:
            self._audio.flush()
            self._unflushed = 0
