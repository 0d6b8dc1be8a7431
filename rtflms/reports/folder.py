"""The folder that `--out` names."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..dsp.arrays import Samples
from ..engine.snapshot import Snapshot
from ..errors import InputError
from ..files import atomic
from ..files.wav import FloatWavWriter
from .contents import NAMES, RESIDUAL, writers
from .measurements import Calibration


def check_free(out_dir: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse a folder that cannot be written, or where results would replace other files."""
    atomic.check_writable((Path(out_dir) / name for name in NAMES), overwrite, inputs)


def write_results(
    snapshot: Snapshot, out_dir: Path, overwrite: bool = False, calibration: Calibration = None
) -> Path:
    """Write all that a snapshot holds, which is everything but the residual, and say where."""
    report = Report(out_dir, overwrite)
    report.finish(snapshot, calibration=calibration)
    return report.folder


class Report:
    """One run's files. Make it before the run starts, so that a bad folder is refused then."""

    def __init__(self, out_dir: Path, overwrite: bool = False, inputs: Iterable[Path] = ()) -> None:
        self.folder = Path(out_dir)
        check_free(self.folder, overwrite, inputs)
        self._overwrite = overwrite
        self._began = time.time()
        self._drafts = {name: atomic.draft_of(self.folder / name) for name in NAMES}
        self._residual: FloatWavWriter | None = None
        self._residual_error: OSError | None = None

    def add_residual(self, samples: Samples, samplerate: int) -> None:
        """Stream residual to disk, with a column for each microphone.

        A full disk does not end the run; `finish` reports it.
        """
        if self._residual_error:
            return
        try:
            if self._residual is None:
                self.folder.mkdir(parents=True, exist_ok=True)
                self._residual = FloatWavWriter(
                    self._drafts[RESIDUAL], samplerate, samples.shape[1]
                )
            self._residual.write(samples)
        except OSError as error:
            self._residual_error = error
            self.discard()  # which frees room for the taps

    def finish(
        self, snapshot: Snapshot, *, shelve: bool = False, calibration: Calibration = None
    ) -> None:
        """Write the results, and only then put them in the place of an earlier run's.

        With `shelve`, that run's move to a subfolder. If they will not give way, these go to one.
        A `calibration` is taken out of the frequency response. The taps stay the echo's own.
        """
        try:
            if snapshot.traces:
                with atomic.as_input_error(self.folder):
                    self._write_drafts(snapshot, calibration)
                    self._publish(shelve)
        finally:
            self.discard()
        if self._residual_error:
            raise InputError(
                f"Cannot write {self.folder / RESIDUAL}: {self._residual_error.strerror}. "
                "The other results were saved."
            )

    def discard(self) -> None:
        """Remove whatever is unfinished."""
        with suppress(OSError):
            if self._residual:
                self._residual.close()
        self._residual = None
        for draft in self._drafts.values():
            with suppress(OSError):
                draft.unlink()

    def _write_drafts(self, snapshot: Snapshot, calibration: Calibration) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        if self._residual:
            self._residual.close()
        for name, write in writers(snapshot, self.folder.resolve().name, calibration).items():
            write(self._drafts[name])

    def _publish(self, shelve: bool) -> None:
        for draft in filter(Path.exists, self._drafts.values()):
            atomic.sync(draft)
        taken = any((self.folder / name).exists() for name in NAMES)
        if taken and not self._overwrite:  # by another run, since this one started
            self._move_to(atomic.new_subfolder(self.folder))
            return
        shelf = atomic.new_subfolder(self.folder) if taken and shelve else None
        try:
            self._move_to(self.folder, shelf)
        except OSError as error:
            self._move_to(shelf or atomic.new_subfolder(self.folder))
            raise atomic.kept_apart(error, self.folder) from None
        if self._overwrite:
            self._clear_abandoned_drafts()

    def _move_to(self, folder: Path, shelf: Path | None = None) -> None:
        atomic.replace_all({folder / name: draft for name, draft in self._drafts.items()}, shelf)
        self.folder = folder

    def _clear_abandoned_drafts(self) -> None:
        """Remove what a killed run left. A run that is still going has written since ours began."""
        for name in NAMES:
            for draft in atomic.drafts_of(self.folder / name):
                with suppress(OSError):  # it is in use, or its run has just moved it
                    if draft.stat().st_mtime < self._began:
                        draft.unlink()
