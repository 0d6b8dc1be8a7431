"""The folder that `--out` names, which in a window may see more than one run."""

from collections.abc import Sequence
from pathlib import Path

from rtflms.engine import Snapshot
from rtflms.reports import Report

from .inputs import Inputs


class ResultsFolder:
    """Holds the latest run's results. Those of earlier runs move into run-1, run-2 and so on."""

    def __init__(self, folder: Path, overwrite: bool, inputs: Inputs) -> None:
        self._folder, self._inputs = folder, inputs
        self._overwrite = overwrite
        self._holds_ours = False

    def begin(self, inputs: Sequence[Path]) -> Report:
        """The report for a run that is about to start."""
        return Report(self._folder, self._overwrite or self._holds_ours, inputs)

    def finish(self, report: Report, snapshot: Snapshot) -> Path | None:
        """Write a run's results, and say where, if it had any."""
        calibration = self._inputs.calibrations(snapshot)
        report.finish(snapshot, shelve=self._holds_ours, calibration=calibration)
        if not snapshot.traces:
            return None
        self._holds_ours = report.folder == self._folder
        return report.folder
