import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from windows import held_open, lacks, tree

from rtflms.cli import processes


def rows_of(text):
    return {row["file"]: row for row in csv.DictReader(io.StringIO(text))}


def test_every_take_gets_a_row_and_a_bad_one_stops_nothing(command, echo_files):
    echo_files("in/001", delay=40)
    echo_files("in/day 2/Büro", delay=60)
    echo_files("in/cut", delay=50)[1].write_bytes(b"RIFF")
    echo_files("in/lone")[1].unlink()
    both = [soundfile.read(file)[0] for file in echo_files("elsewhere", delay=70)]
    soundfile.write("in/take.flac", np.column_stack(both), 8000, "PCM_24")
    for clutter in ("notes.txt", "._001_mic.wav"):
        Path("in", clutter).touch()

    outcome = command("replay", "in", "--out", "out")

    rows = rows_of(Path("out/results.csv").read_text("utf-8-sig"))
    assert (outcome.status, rows) == (2, rows_of(outcome.out))
    delays = {name: row["delay_samples"] for name, row in rows.items() if row["status"] == "ok"}
    assert {name: float(delay) for name, delay in delays.items()} == pytest.approx(
        {"001_mic.wav": 40, "day 2/Büro_mic.wav": 60, "take.flac": 70}, abs=0.05
    )
    assert rows.keys() - delays.keys() == {"cut_mic.wav", "lone_ref.wav"}
    assert "cut_mic.wav as audio" in rows["cut_mic.wav"]["error"]
    assert "microphone file" in rows["lone_ref.wav"]["error"]
    alone = command("replay", "in/001_ref.wav", "in/001_mic.wav", "--json").json
    assert json.loads(Path("out/001/summary.json").read_text()) == alone


@pytest.mark.parametrize("name", ["=1+1", "+1", "-2", "@SUM(A1)"])
def test_names_stay_text_in_a_spreadsheet(command, echo_files, name):
    echo_files(name)
    (row,) = rows_of(command("replay", ".").out).values()
    assert (row["file"], row["reference"]) == (f"'{name}_mic.wav", f"'{name}_ref.wav")


def test_results_inside_the_folder_are_neither_replayed_nor_overwritten(command, echo_files):
    echo_files()
    assert command("replay", ".", "--out", "out").status == 0
    assert "exists" in command("replay", ".", "--out", "out").err
    entries = command("replay", ".", "--out", "out", "--overwrite", "--json").json
    assert [(entry["file"], entry["status"]) for entry in entries] == [("a_mic.wav", "ok")]


def write_take(echo_files, *names):
    both = np.column_stack([soundfile.read(file)[0] for file in echo_files()])
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(name, both, 8000, "FLOAT")


def test_takes_named_like_results_get_folders_of_their_own(command, echo_files):
    names = ["results.csv", "results.csv_", "a", "a/summary.json"]
    write_take(echo_files, *(f"in/{name}.wav" for name in names))
    assert command("replay", "in", "--out", "out").status == 0
    assert len(rows_of(Path("out/results.csv").read_text("utf-8-sig"))) == 4
    summaries = {name for name in tree("out") if name.endswith("/summary.json")}
    folders = ["results.csv__", "results.csv_", "a", "a/summary.json_"]
    assert summaries == {f"{folder}/summary.json" for folder in folders}


@lacks("paths this long by default")
def test_a_name_may_be_as_long_as_the_disk_allows(command, echo_files):
    write_take(echo_files, f"in/{'x' * 251}.wav")
    assert command("replay", "in", "--out", "out").status == 0
    assert Path("out", "x" * 251, "summary.json").exists()


def test_the_table_has_the_compared_algorithms(command, echo_files):
    echo_files("in/a")
    echo_files("in/lone")[1].unlink()
    outcome = command("replay", "in", "--compare", "nlms", "--out", "out")
    rows = rows_of(outcome.out)
    (nlms,) = json.loads(Path("out/a/summary.json").read_text())["compared"]
    for key in ("delay_samples", "delay_ms", "erle_db"):
        assert float(rows["a_mic.wav"][f"nlms_{key}"]) == pytest.approx(nlms[key], abs=0.01)
        assert rows["lone_ref.wav"][f"nlms_{key}"] == ""


@pytest.mark.parametrize("name", ["results.csv", "a/report.png"])
def test_a_file_that_is_open_elsewhere_keeps_both_runs_whole(command, echo_files, name):
    echo_files("in/a")
    command("replay", "in", "--out", "out")
    before = tree("out")
    again = ("replay", "in", "--out", "out", "--overwrite", "--taps", "77")
    with held_open(Path("out", name)):
        outcome = command(*again)
    assert outcome.status == 2
    assert f"the new ones are in {Path('out/run-1')}" in outcome.err
    new = tree("out/run-1")
    assert tree("out") == before | {f"run-1/{name}": data for name, data in new.items()}
    assert new.keys() == before.keys()
    assert rows_of(new["results.csv"].decode("utf-8-sig"))["a_mic.wav"]["taps"] == "77"

    assert command(*again).status == 0
    assert {name: tree("out")[name] for name in new} == new
    assert {place.name for place in Path("out").iterdir()} == {"a", "results.csv", "run-1"}


def test_no_more_workers_are_asked_for_than_windows_allows(monkeypatch):
    asked, pool = [], processes.ProcessPoolExecutor
    monkeypatch.setattr(processes, "cores", lambda: 128)
    monkeypatch.setattr(
        processes, "ProcessPoolExecutor", lambda n, **options: asked.append(n) or pool(1, **options)
    )
    with processes.in_parallel(abs, [(-n,) for n in range(100)], processes.StopFlag()) as futures:
        assert [future.result() for future in futures] == list(range(100))
    assert asked == [61]
