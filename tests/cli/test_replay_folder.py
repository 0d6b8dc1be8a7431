import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
import soundfile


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
