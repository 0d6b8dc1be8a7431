"""The files of a folder of results, and what goes into each."""

from functools import partial
from itertools import product

from ..engine.snapshot import Snapshot
from ..files.exports import Writers
from ..files.project import Project, pack
from ..files.results import (
    MEASUREMENT,
    SUMMARY,
    TAPS,
    UNPENALISED,
    harmonics_table,
    timeline_table,
    uncertainty_table,
    write_response,
    write_tables,
    write_taps,
)
from .measurements import Calibration, common_lags, main_results, path_traces
from .outcome import summary, to_json
from .table import delays_csv

RESIDUAL = "residual.wav"
RESPONSE = "frequency_response.frd"
DELAYS = "delays.csv"
UNCERTAINTY = "uncertainty.csv"
TIMELINE = "timeline.csv"
HARMONICS = "harmonics.csv"
FIGURE = "report.png"
# The summary comes last, so a folder that has one is complete.
NAMES = (
    TAPS,
    UNPENALISED,
    RESPONSE,
    DELAYS,
    UNCERTAINTY,
    TIMELINE,
    HARMONICS,
    RESIDUAL,
    MEASUREMENT,
    FIGURE,
    SUMMARY,
)


def writers(snapshot: Snapshot, name: str, calibration: Calibration) -> Writers:
    """What writes each file that a snapshot gives, which is all but the residual."""
    from .figure import save_figure

    results, lags = main_results(snapshot), common_lags(snapshot)
    traces, facts = path_traces(snapshot, calibration, name), summary(snapshot, calibration)
    several = len(results) > 1
    paths = dict(zip(product(*snapshot.layout), zip(results, traces, strict=True), strict=True))
    # Only the WAV files keep a place for a path that is not there, so long as another is.
    there = {key: pair for key, pair in paths.items() if pair[0].delay is not None} or paths
    tables = {
        UNCERTAINTY: {key: uncertainty_table(trace) for key, (_, trace) in there.items()},
        TIMELINE: {key: timeline_table(result) for key, (result, _) in there.items()},
        HARMONICS: {
            key: harmonics_table(trace.distortion)
            for key, (_, trace) in there.items()
            if trace.distortion
        },
    }
    project = Project(
        tuple(trace for _, trace in there.values()), snapshot.source, snapshot.settings
    )
    files: Writers = {
        TAPS: partial(write_taps, [result.response for result in results], lags),
        **{file: partial(write_tables, table, several) for file, table in tables.items() if table},
        MEASUREMENT: partial(pack, project),
        FIGURE: partial(save_figure, snapshot, calibration=calibration),
        SUMMARY: lambda file: file.write_text(to_json(facts) + "\n"),
    }
    if any(trace.unpenalised for trace in traces):
        before = [t.unpenalised or result.response for result, t in paths.values()]
        files[UNPENALISED] = partial(write_taps, before, lags)
    if several:
        files[DELAYS] = lambda file: file.write_text(delays_csv(facts["paths"]), "utf-8")
    else:
        files[RESPONSE] = partial(write_response, results[0], traces[0])
    return files
