"""Projects, exported traces and calibrations, written and read back."""

import csv
import json
import zipfile
from dataclasses import fields, replace

import numpy as np
import pytest
import soundfile

import rtflms
from rtflms import InputError, Response
from rtflms.analysis import Curve, Harmonics
from rtflms.analysis.gate import Gate
from rtflms.analysis.trace import Trace, combined, joined
from rtflms.analysis.uncertainty import Bands
from rtflms.files import atomic
from rtflms.files.exports import FORMATS, trace_files
from rtflms.files.project import Project, read_project, to_json, write_project
from rtflms.files.text_curve import read_curve
from rtflms.files.traces import read_traces
from rtflms.settings import Settings

HZ = np.array([125.0, 1000, 2000])
MICROPHONE = Curve(HZ, np.array([-1.0, 0, 2]), name="mic, é.txt")
EARLY = Trace("early", Response(np.float32([0.5, 0.25]), 8000, -3))
LATE = Trace("late", Response(np.float32([-2, 1, 0.5]), 8000, 90))
FULL = replace(
    LATE,
    name='=a/b,"c" <i>',
    note="first\n5 6 7",
    colour="#123456",
    visible=False,
    delay_ms=1.5,
    gain_db=-3.0,
    inverted=True,
    gate=Gate(10.0, 20.0, 0.2),
    calibration=MICROPHONE,
    input="USB, channel 2",
    findings=(("clipping", "Turn it down."),),
    bands=Bands(
        np.r_[0, HZ], np.full(4, 0.9), np.array([False, True, True, True]), np.full(4, 0.1)
    ),
    harmonics=Harmonics(HZ, {2: np.array([-40, -50, np.nan])}, {2: np.full(3, -70.0)}),
    unpenalised=EARLY.source,
)


def export(folder, traces, reference_ms=2.0, start_ms=None):
    atomic.write_all(folder, trace_files(traces, FORMATS, reference_ms, start_ms))


def test_a_project_comes_back_whole_and_opens_with_ordinary_tools(tmp_path):
    traces = joined((), [FULL, replace(EARLY, cycles=9.0), Trace("aim", MICROPHONE, target=True)])
    traces = joined(traces, [combined("power-average", traces[:2])])
    project = Project(traces, "live", Settings(level=-20, compare=("nlms",)), 11.25, (80.0,))
    write_project(project, file := tmp_path / "new" / "hall.rtflms")
    back = read_project(file)
    assert replace(back, traces=()) == replace(project, traces=())
    for old, new in zip(traces, back.traces, strict=True):
        for field in fields(Trace):
            assert to_json(getattr(new, field.name)) == to_json(getattr(old, field.name))
    assert back.traces[0].bands.measured.dtype == bool
    with zipfile.ZipFile(file) as archive:
        entry = json.loads(archive.read("project.json"))["traces"][0]
        assert soundfile.read(archive.open(entry["taps"]["file"]))[0].tolist() == [-2, 1, 0.5]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"version": 1', b'"version": 2', "Upgrade"),
        (b'"gain_db": -3.0', b'"gain_db": "loud"', "gain_db"),
        (b'"stop_ms": 20.0', b'"stop_ms": 2.0', "must end after"),
        (b"taps.wav", b"gone.wav", "gone.wav"),
        (b"[0.0,125.0,", b"[125.0,", "one length"),
    ],
)
def test_a_spoilt_project_is_refused_with_its_cause(tmp_path, old, new, cause):
    write_project(Project((FULL,)), good := tmp_path / "good.rtflms")
    with zipfile.ZipFile(good) as source, zipfile.ZipFile(tmp_path / "bad.rtflms", "w") as bad:
        for name in source.namelist():
            bad.writestr(name, source.read(name).replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_project(tmp_path / "bad.rtflms")


def test_a_failed_save_leaves_the_old_project(tmp_path, monkeypatch):
    write_project(Project((EARLY,)), file := tmp_path / "hall.rtflms")

    def disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(zipfile.ZipFile, "writestr", disk_full)
    with pytest.raises(InputError, match="No space"):
        write_project(Project((LATE,)), file)
    assert [trace.name for trace in read_project(file).traces] == ["early"]
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(("start_ms", "first"), [(None, 0), (-1, 5)])
def test_exported_taps_keep_their_relative_timing(tmp_path, start_ms, first):
    export(tmp_path / "not" / "yet", [EARLY, LATE], start_ms=start_ms)
    early, late = (
        soundfile.read(tmp_path / f"not/yet/{name}.wav")[0] for name in ("early", "late")
    )
    assert len(early) == len(late)
    assert (np.flatnonzero(early)[0], np.flatnonzero(late)[0]) == (first, first + 93)


@pytest.mark.parametrize("kind", FORMATS)
def test_every_export_names_its_calibration_and_loads_as_it_was(tmp_path, kind):
    export(tmp_path, [FULL])
    (file,) = tmp_path.glob(f"*.{kind}")
    (back,) = read_traces(file)
    assert file.stem == "=a_b,_c_ _i_"
    assert back.calibrations == (MICROPHONE.name,)
    np.testing.assert_allclose(back.result.at(HZ), FULL.result.at(HZ), rtol=2e-3)
    with pytest.raises(InputError, match="already"):
        back.with_calibration(MICROPHONE)


def test_a_name_stays_text_in_a_csv_and_makes_a_file_on_any_system(tmp_path):
    export(tmp_path, [replace(LATE, name=name) for name in ("a,=1;=2", "NUL", "x?", "X*", "..")])
    assert {file.stem for file in tmp_path.iterdir()} == {
        "a,=1;=2",
        "_NUL",
        "x_",
        "X_ (2)",
        "trace",
    }
    for delimiter in ",;":
        rows = csv.reader((tmp_path / "a,=1;=2.csv").read_text().splitlines(), delimiter=delimiter)
        assert not [cell for row in rows for cell in row if cell.startswith("=")]


def test_the_frd_of_a_result_gets_its_delay_back(tmp_path):
    head = "* Frequency response from rtflms (auto) at 8000 Hz\n"
    head += "* Delay taken out of the phase: 82.000 samples\n"
    (tmp_path / "old.frd").write_text(head + "10 0 0\n4000 0 0\n")
    assert read_curve(tmp_path / "old.frd").at(1000) == pytest.approx(-1j)


@pytest.mark.parametrize(
    ("text", "degrees"),
    [
        (
            "Frequency (Hz)\tMagnitude (dB)\tPhase (deg)\tCoherence\n100 1 90 .9\n2000 2 45 1",
            [90, 45],
        ),
        ("Freq (kHz),Level (dB),Phase (rad)\n0.1,1,1.570796\n2,2,0.785398", [90, 45]),
        ("Frequency,dB,Coherence\n100,1,0.9\n2000,2,1", None),
        ("Frequency;Level;Phase\nkHz;dB;deg\n0,1;1;90\n2;2;45", [90, 45]),
        ("Frequency response at 48 kHz\n100 1 90\n2000 2 45", [90, 45]),
        ("100 1 0\n2000 2 0", None),
    ],
)
def test_other_tools_columns_and_units_are_understood(tmp_path, text, degrees):
    (tmp_path / "theirs.txt").write_text(text)
    curve = read_traces(tmp_path / "theirs.txt")[0].source
    assert (list(curve.frequencies_hz), list(curve.magnitude_db)) == ([100, 2000], [1, 2])
    assert degrees == (None if curve.phase_degrees is None else list(curve.phase_degrees.round()))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("20 84\n1000 86\n", "no microphone calibration"),
        ("Hz Phase dB\n20 6 0\n1000 8 5\n", "in the order"),
        ("0.02 0\n20 1\n", "kHz"),
        ("Freq(Hz) Z(Ohms) Phase\n20 6 0\n1000 8 5\n", "Ohms"),
    ],
)
def test_what_is_no_calibration_is_refused(tmp_path, text, cause):
    (tmp_path / "mic.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        rtflms.read_calibration(str(tmp_path / "mic.txt"))
