import csv
import errno
import json
import os
import tempfile
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from PIL import Image
from windows import held_open, lacks, tree

from rtflms import Response
from rtflms.engine.snapshot import Curve, Mark, Snapshot, Trace
from rtflms.errors import InputError
from rtflms.files import atomic
from rtflms.files.responses import read_response
from rtflms.files.wav import FloatWavWriter
from rtflms.identification.result import Bands, Finding, Result, Timeline
from rtflms.reports import Report, check_free, figure, summary, write_results
from rtflms.reports.contents import NAMES
from rtflms.reports.table import to_csv
from rtflms.reports.wording import describe
from rtflms.settings import Settings

TAPS = np.array([0, 0, 0, -3, 0, 0], np.float32)


def snapshot(**changes):
    bands = Bands(np.linspace(0, 4000, 9), np.ones(9), np.arange(9) < 6, np.full(9, 0.01))
    result = Result(8000, "auto", TAPS, 97, bands, 100.0, -1, unpenalised=TAPS / 2)
    curve = Curve(np.arange(1.0, 9), -np.arange(8.0))
    traces = (Trace(replace(result, **changes), curve, curve),)
    return Snapshot("simulate", Settings(), "finished", 8000, 8.0, 8.0, traces, curve)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def disk_full(*_, **_options):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_the_folder_holds_everything_at_true_gain(tmp_path):
    report = Report(tmp_path / "new" / "out")
    report.add_residual(np.array([[2.0], [1e-9]]), 8000)
    report.add_residual(np.array([[-4.0]]), 8000)
    report.finish(snapshot())
    assert contents(report.folder).keys() == set(NAMES) - {"harmonics.csv", "delays.csv"}
    for name, samples in {
        "impulse_response.wav": TAPS,
        "impulse_response_unpenalised.wav": TAPS / 2,
        "residual.wav": np.float32([2, 1e-9, -4]),
    }.items():
        assert soundfile.info(report.folder / name).subtype == "FLOAT"
        np.testing.assert_array_equal(soundfile.read(report.folder / name)[0], samples)
    hz, db, degrees = np.loadtxt(report.folder / "frequency_response.frd", comments="*").T
    assert 10 <= hz[0] < hz[-1] <= 4000
    np.testing.assert_allclose(db, 20 * np.log10(3), atol=1e-3)
    np.testing.assert_allclose(abs(degrees), 180, atol=0.01)


def test_the_uncertainty_has_a_row_for_each_of_the_responses(tmp_path):
    hz = np.array([0, 1, 2, 900, 1100, 4000.0])
    bands = Bands(hz, np.full(6, 0.5), hz < 1000, np.where(hz < 1000, 0.3, 30))
    write_results(snapshot(bands=bands), tmp_path)
    table = np.genfromtxt(tmp_path / "uncertainty.csv", delimiter=",", names=True)
    response = np.loadtxt(tmp_path / "frequency_response.frd", comments="*")
    np.testing.assert_array_equal(table["frequency_hz"], response[:, 0])
    _, *gains_db, coherence, measured = table[0]
    assert 10 ** (np.array(gains_db) / 20) == pytest.approx([3, 0.3, 2.7, 3.3], rel=1e-3)
    assert (coherence, measured) == (0.5, 1)
    assert (table[-1]["lower_db"], table[-1]["measured"]) == (-200, 0)


def test_the_figure_has_a_ribbon_around_the_magnitude():
    ribbon = figure.draw(snapshot()).axes[2].collections[0].get_paths()[0].vertices
    assert 10 ** (np.sort(ribbon[:, 1])[[0, -1]] / 20) == pytest.approx([2.99, 3.01])
    assert 10 ** ribbon[:, 0].max() == pytest.approx(2750, rel=0.01)


def test_the_summary_is_strict_json(tmp_path):
    findings = (Finding("drift", "Two clocks."),)
    drift = {"drift_ppm": np.float32(2), "drift_measured": True}
    write_results(snapshot(erle_db=np.nan, findings=findings, **drift), tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text(), parse_constant=pytest.fail)
    expected = {
        "format_version": 1,
        "samplerate": 8000,
        "algorithm": "auto",
        "offset_samples": 97,
        "delay_samples": 100,
        "drift_ppm": 2,
        "erle_db": None,
        "lost_frames": 0,
        "findings": [{"code": "drift", "message": "Two clocks."}],
    }
    assert {key: summary[key] for key in expected} == expected
    assert summary["settings"]["level"] == -30


def test_what_is_not_known_reads_so_in_words_json_and_the_table():
    run = snapshot(polarity=0)
    (row,) = csv.DictReader(to_csv([summary(run)]).splitlines())
    assert (row["drift_ppm"], row["polarity"], summary(run)["drift_ppm"]) == ("", "", None)
    assert describe(run)["Drift"] == "not measured"
    assert describe(run)["Delay"].endswith("polarity unknown)")


def test_the_timeline_leaves_what_is_not_known_empty(tmp_path):
    rows = np.array([[0.25, 100.5, np.nan, np.nan, 3], [0.5, 104, -0.001, -6, 40]])
    write_results(snapshot(timeline=Timeline(*rows.T)), tmp_path)
    assert (tmp_path / "timeline.csv").read_text().splitlines() == [
        "seconds,delay_samples,delay_ms,drift_ppm,gain_db,erle_db",
        "0.250,100.50,12.5625,,,3.00",
        "0.500,104.00,13.0000,0.00,-6.00,40.00",
    ]


def test_the_figure_names_the_marks_that_have_room():
    marks = tuple(Mark(at, "event", f"at {at}") for at in (2.0, 2.01, 5.0))
    axes = figure.draw(replace(snapshot(), marks=marks)).axes[3]
    assert len(axes.collections[0].get_segments()) == 3
    assert [text.get_text() for text in axes.texts] == ["at 2.0", "at 5.0"]


@pytest.mark.parametrize("name", ["frequency_response.frd", "renamed.txt"])
def test_our_own_frequency_response_is_no_impulse_response(tmp_path, name):
    write_results(snapshot(), tmp_path)
    (tmp_path / "frequency_response.frd").rename(tmp_path / name)
    with pytest.raises(InputError, match="is a frequency response"):
        read_response(tmp_path / name)


def test_the_figure_draws_a_tap_where_it_lies(tmp_path):
    taps = np.zeros(60_000)
    taps[45_000] = 1
    figure.save_figure(snapshot(impulse_response=taps), tmp_path / "a.png")
    upper_half_of_taps = np.array(Image.open(tmp_path / "a.png"))[170:300, 115:775].astype(int)
    blue = (upper_half_of_taps[..., 2] - upper_half_of_taps[..., 0] > 60).all(axis=0)
    assert np.flatnonzero(blue).mean() / 660 == pytest.approx(0.75, abs=0.01)


@pytest.mark.parametrize(
    "changes",
    [
        {"impulse_response": np.zeros(1), "delay": None},
        {"impulse_response": np.full(3, 1e30, np.float32), "diverged": "The step is too large."},
        {"findings": (Finding("clipping", "Turn it down. " * 40),) * 6},
    ],
)
def test_odd_results_still_give_a_figure(tmp_path, changes):
    odd = replace(snapshot(**changes), true_path=Response([1], 8000, 100))
    figure.save_figure(odd, tmp_path / "a.png")
    assert Image.open(tmp_path / "a.png").width == 1600


def test_checking_creates_nothing_and_refuses_what_is_taken(tmp_path):
    check_free(tmp_path / "a" / "b", overwrite=False)
    assert not list(tmp_path.iterdir())
    (tmp_path / "residual.wav").touch()
    with pytest.raises(InputError, match=r"residual.wav exists.*--overwrite"):
        check_free(tmp_path, overwrite=False)
    with pytest.raises(InputError, match="is an input of this run"):
        check_free(tmp_path, overwrite=True, inputs=[tmp_path / "residual.wav"])
    with pytest.raises(InputError, match="is a file, not a folder"):
        check_free(tmp_path / "residual.wav" / "below", overwrite=True)


def test_overwriting_leaves_nothing_stale_and_spares_other_files(tmp_path):
    write_results(snapshot(), tmp_path)
    (tmp_path / "notes.txt").touch()
    left_by_a_killed_run = atomic.draft_of(tmp_path / "residual.wav")
    left_by_a_killed_run.touch()
    os.utime(left_by_a_killed_run, (0, 0))
    write_results(snapshot(algorithm="nlms", unpenalised=None), tmp_path, overwrite=True)
    gone = {"impulse_response_unpenalised.wav", "residual.wav"}
    assert contents(tmp_path).keys() == {*NAMES, "notes.txt"} - gone - {
        "harmonics.csv",
        "delays.csv",
    }


def test_a_failed_write_leaves_the_earlier_results_whole(tmp_path, monkeypatch):
    write_results(snapshot(), tmp_path)
    before = contents(tmp_path)
    monkeypatch.setattr(figure, "save_figure", disk_full)
    with pytest.raises(InputError, match="No space left"):
        write_results(snapshot(impulse_response=TAPS * 2), tmp_path, overwrite=True)
    assert contents(tmp_path) == before


def test_a_residual_that_fills_the_disk_does_not_cost_the_taps(tmp_path, monkeypatch):
    report = Report(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(FloatWavWriter, "write", disk_full)
        report.add_residual(np.ones((9, 1)), 8000)
    with pytest.raises(InputError, match=r"residual.wav: No space left.*other results were saved"):
        report.finish(snapshot())
    assert contents(tmp_path).keys() == set(NAMES) - {"residual.wav", "harmonics.csv", "delays.csv"}


def test_two_runs_into_one_folder_both_keep_their_results(tmp_path):
    first, second = Report(tmp_path), Report(tmp_path)
    first.finish(snapshot())
    before = contents(tmp_path)
    second.finish(snapshot(delay=7.0))
    assert contents(tmp_path) == before
    assert json.loads((second.folder / "summary.json").read_text())["delay_samples"] == 7


@pytest.mark.parametrize("name", ["impulse_response.wav", "report.png", "summary.json"])
@pytest.mark.parametrize("shelve", [False, True])
def test_a_file_that_is_open_elsewhere_keeps_both_runs_whole(tmp_path, name, shelve):
    write_results(snapshot(), tmp_path)
    before = contents(tmp_path)
    with held_open(tmp_path / name), pytest.raises(InputError, match=rf"{name}.*are in .*run-1"):
        Report(tmp_path, overwrite=True).finish(snapshot(delay=7.0), shelve=shelve)
    assert contents(tmp_path) == before
    new = tree(tmp_path / "run-1")
    assert new.keys() == before.keys()
    assert json.loads(new["summary.json"])["delay_samples"] == 7


def test_a_forbidden_folder_is_refused_at_the_first_try(tmp_path, monkeypatch):
    tries = []

    def forbid(*arguments, **_):
        tries.append(arguments)
        assert len(tries) == 1
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch:
        # With these, tempfile takes a refusal as it does on Windows.
        patch.setattr(tempfile, "_os", SimpleNamespace(**vars(os) | {"name": "nt", "open": forbid}))
        patch.setattr(os, "open", forbid)
        with pytest.raises(InputError, match=r"Cannot write .*out: Permission denied"):
            check_free(tmp_path / "out", overwrite=False)


@lacks("paths this long by default")
def test_a_file_may_have_the_longest_name(tmp_path):
    file = tmp_path / ("x" * 251 + ".png")
    with atomic.replacing(file) as draft:
        draft.write_bytes(b"whole")
    assert contents(tmp_path) == {file.name: b"whole"}


@pytest.mark.filterwarnings("error")
def test_a_run_that_has_had_no_audio_yet_can_be_exported(tmp_path):
    empty = Curve(np.zeros(0), np.zeros(0))
    result = snapshot(impulse_response=np.zeros(8), delay=None).traces[0].result
    traces = (Trace(result, empty, None),)
    write_results(Snapshot("live", Settings(), "running", 8000, 0.0, None, traces, empty), tmp_path)
    assert json.loads((tmp_path / "summary.json").read_text())["seconds"] == 0
