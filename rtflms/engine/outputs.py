"""What a run writes as it goes: its recording and its residual. Trouble here never ends the run."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..dsp.arrays import Samples
from ..files.sidecar import Event, Header
from .recorder import Recorder
from .source import AudioSource, Notify
from .spool import Spool


class Outputs:
    """Hands audio to the writer threads, and turns their failures into notices."""

    def __init__(
        self,
        source: AudioSource,
        residual_sink: Callable[[Samples, int], None] | None,
        notify: Notify,
    ) -> None:
        self._source = source
        self._residual_sink = residual_sink
        self._notify = notify
        self._recorder: Recorder | None = None
        self._ended: dict[Path, Spool] = {}
        self._residual_spool = Spool(source.can_wait)
        # Each writer that has not failed, and its recorder if it has one.
        self._watched: dict[Spool, Recorder | None] = {self._residual_spool: None}
        self.cut_short: dict[Path, str] = {}
        """The recordings that end early, each with the reason."""

    @property
    def recording(self) -> Path | None:
        """The file being recorded."""
        return self._recorder.file if self._recorder else None

    def start_recording(self, file: Path, header: Header) -> None:
        """Record to `file` from the next frame on, in place of any earlier file."""
        self.stop_recording()
        # An earlier take under this name may still be on its way to the disk.
        if earlier := self._ended.pop(file.resolve(), None):
            earlier.join()
            self.check()
        self._recorder = Recorder(file, header, self._source)
        self._watched[self._recorder.spool] = self._recorder
        self.cut_short.pop(file, None)

    def stop_recording(self) -> None:
        """End the recording, if there is one."""
        if self._recorder:
            self._recorder.close()
            self._ended[self._recorder.file.resolve()] = self._recorder.spool
            self._recorder = None

    def add_frames(self, frames: NDArray[np.float32]) -> None:
        """Record frames, if recording."""
        if self._recorder:
            self._recorder.add(frames)

    def add_event(self, event: Event) -> None:
        """Record an event, if recording."""
        if self._recorder:
            self._recorder.note(event)

    def add_residual(self, samples: Samples) -> None:
        """Pass on some residual, if it is wanted."""
        if self._residual_sink and len(samples):
            write = partial(self._residual_sink, samples.copy(), self._source.samplerate)
            self._residual_spool.put(write, samples.nbytes)

    def check(self) -> None:
        """Report the writers that have newly given up."""
        if self._recorder and self._recorder.spool.failure:
            self.stop_recording()
        for spool in list(self._watched):
            if failure := spool.failure:
                if recorder := self._watched.pop(spool):
                    self.cut_short[recorder.file] = failure
                what = f"The recording {recorder.draft}" if recorder else "The residual"
                self._notify(f"{what} ends early: {failure}. What was written before that is kept.")

    def close(self) -> None:
        """Finish every file."""
        self.stop_recording()
        self._residual_spool.close()
        for spool in (self._residual_spool, *self._ended.values()):
            spool.join()
        self.check()
