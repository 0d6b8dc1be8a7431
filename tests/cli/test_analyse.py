"""`rtflms analyse` and `rtflms stimulus`."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from loudspeakers import crossover, db, decay

RATE = 8000


@pytest.fixture
def speakers(tmp_path):
    """A main, and a subwoofer that is inverted and 4 ms early."""
    soundfile.write(
        tmp_path / "main.wav", np.pad(crossover("high", 80, RATE), (72, 0)), RATE, "FLOAT"
    )
    np.save(tmp_path / "sub.npy", np.pad(-crossover("low", 80, RATE), (40, 0)))
    return "main.wav", "sub.npy", "--samplerate", RATE


def test_align_prints_the_move_and_writes_files_that_add_up(command, speakers):
    outcome = command("analyse", *speakers, "--align", "--out", "a/b")
    assert "Delay sub by 4.00 ms and invert its polarity" in outcome.out
    main, sub = (soundfile.read(f"a/b/{name}.wav")[0] for name in ("main", "sub"))
    assert abs(db(np.fft.rfft(main + sub))).max() < 0.1
    assert abs(np.loadtxt("a/b/main + sub.frd", comments="*")[:, 1]).max() < 0.1
    assert Path("a/b/analysis.png").stat().st_size > 10_000
    assert "exists" in command("analyse", *speakers, "--out", "a/b").err


def test_a_rooms_figures_come_as_json_and_as_a_table_that_keeps_names_as_text(command):
    soundfile.write("=hall.wav", decay(np.random.default_rng(0), RATE, 1, 40), RATE, "FLOAT")
    room = command("analyse", "=hall.wav", "--json", "--out", "out").json["traces"][0]["room"]
    assert room["t20_s"][-1] == pytest.approx(1, rel=0.1)
    assert (room["t30_s"][-1], room["reasons"][-1]) == (None, "T30 needs 45 dB of range")
    *_, row = csv.DictReader(Path("out/room.csv").read_text("utf-8-sig").splitlines())
    assert (row["trace"], row["frequency_hz"], row["t30_s"]) == ("'=hall", "2000", "")


def test_a_saved_stimulus_is_replayed_and_its_result_analysed(command):
    assert command("stimulus", "test.flac", "--samplerate", RATE, "--seconds", 4).status == 0
    played, rate = soundfile.read("test.flac")
    assert (len(played), rate, played[0]) == (4 * RATE, RATE, 0)
    assert db(played[RATE:].std()) == pytest.approx(-30, abs=1)
    noise = 1e-5 * np.random.default_rng(0).standard_normal(len(played) + 100)
    soundfile.write("phone.wav", np.pad(played / 2, (100, 0)) + noise, RATE, "FLOAT")
    assert command("replay", "test.flac", "phone.wav", "--out", "desk").status == 0
    Path("mic.txt").write_text("20 2\n20000 2\n")
    flags = "--calibration", "mic.txt", "--json", "--out", "out"
    (trace,) = command("analyse", "desk", *flags).json["traces"]
    assert (trace["name"], trace["arrival_ms"], trace["calibrations"]) == (
        "desk",
        12.5,
        ["mic.txt"],
    )
    assert max(filter(None, trace["unexplained"]["level_db"])) < -40
    assert np.median(np.loadtxt("out/desk.frd", comments="*")[:, 1]) == pytest.approx(
        -8.02, abs=0.05
    )
    Path("desk/measurement.rtflms").unlink()  # as earlier releases wrote it
    assert command("analyse", "desk", "--json").json["traces"][0]["arrival_ms"] == 12.5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["analyse", "main.wav", "--align"], "two traces"),
        (["analyse", "main.wav", "--gate", "900", "950"], "holds no tap"),
        (["analyse", "main.wav", "--cycles", "0"], "cycles"),
        (["analyse", "main.wav", "--format", "mp3"], "wav, frd"),
        (["analyse", "main.wav", "--out", ".", "--overwrite"], "is an input"),
        (["analyse", "."], "no folder of results"),
        (["stimulus", "main.wav"], "exists"),
        (["stimulus", "a.mp3"], ".wav or .flac"),
        (["stimulus", "a.wav", "--seconds", "1e8"], "lasts 2 to"),
    ],
)
def test_bad_use_is_refused_with_its_cause(command, speakers, arguments, cause):
    outcome = command(*arguments)
    assert outcome.status == 2
    assert cause in outcome.err


@pytest.mark.parametrize(("version", "status"), [(1, 0), (3, 2)])
def test_the_first_release_s_results_open_and_a_later_format_is_refused(command, version, status):
    Path("old").mkdir()
    soundfile.write("old/impulse_response.wav", [0, 0, 0.5, 0], 8000, "FLOAT")
    findings = [{"code": "clipping", "message": "Lower the level."}]
    summary = {"format_version": version, "offset_samples": 78, "findings": findings}
    Path("old/summary.json").write_text(json.dumps(summary))
    outcome = command("analyse", "old")
    assert outcome.status == status
    if status:
        assert "version 3, which needs a newer rtflms" in outcome.err
    else:
        assert "10.000 ms" in outcome.out
        assert "clipping: Lower the level." in outcome.out
