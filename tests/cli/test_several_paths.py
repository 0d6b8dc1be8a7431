"""Several loudspeakers and microphones, from the command line to the files."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
import soundfile

RATE = 8000
# A row for each microphone, and a column for each loudspeaker.
DELAYS = np.array([[100, 160], [131, 90], [250, 177]])
GAINS = np.array([[0.5, -0.25], [0.2, 0.4], [0.3, 0.35]])


def write_pair(gains=GAINS, name="a", seed=0):
    rng = np.random.default_rng(seed)
    played = 0.1 * rng.standard_normal((3 * RATE, 2))
    heard = 1e-4 * rng.standard_normal((len(played), len(gains)))
    for (microphone, loudspeaker), gain in np.ndenumerate(gains):
        delay = DELAYS[microphone, loudspeaker]
        heard[delay:, microphone] += gain * played[:-delay, loudspeaker]
    files = f"{name}_ref.wav", f"{name}_mic.wav"
    for file, frames in zip(files, (played, heard), strict=True):
        soundfile.write(file, frames, RATE, "FLOAT")
    return files


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_a_convolver_gets_the_echo_back_from_the_results(command):
    files = write_pair()
    outcome = command("replay", *files, "--out", "out")
    assert outcome.status == 0
    assert "6 of 6, from 2 loudspeakers to 3 microphones" in outcome.out
    assert "Speaker 2 to mic 1 20.000 ms 160.00 -12.0 dB inverted" in " ".join(outcome.out.split())
    summary = json.loads(Path("out/summary.json").read_text())
    assert (summary["format_version"], summary["microphones"]) == (2, [1, 2, 3])
    played, heard, residual = (soundfile.read(file)[0] for file in (*files, "out/residual.wav"))
    assert residual.shape == heard.shape
    assert residual[-RATE:].std() < 1e-3
    rows = rows_of(Path("out/delays.csv").read_text())
    assert [float(row["delay_samples"]) for row in rows] == pytest.approx(DELAYS.T.flat, abs=0.02)
    assert float(rows[0]["relative_ms"]) == pytest.approx(1.25, abs=0.005)
    taps = soundfile.read("out/impulse_response.wav")[0]
    assert taps.shape == (summary["taps"], 6)
    for row in rows:
        source, sink, channel = (int(row[key]) - 1 for key in list(row)[:3])
        echo = np.pad(np.convolve(played[:, source], taps[:, channel]), RATE)
        heard[:, sink] -= echo[RATE - summary["offset_samples"] :][: len(heard)]
    assert heard.std() < 1e-3

    traces = command("analyse", "out", "--json").json["traces"]
    assert [trace["name"] for trace in traces] == [
        f"out, {one['name']}" for one in summary["paths"]
    ]
    assert command("analyse", "out", "--channel", 4, "--out", "one").status == 0
    response = np.loadtxt("one/out, Speaker 2 to mic 1.frd", comments="*")
    assert np.median(response[:, 1]) == pytest.approx(-12.04, abs=0.05)


def test_what_is_not_there_is_named_by_its_channel_and_spoils_nothing(command):
    files = write_pair(GAINS * [0, 1] * [[1], [1], [0]])
    outcome = command("replay", *files, "--input-channel", "3,1", "--json", "--out", "out")
    assert outcome.status == 0
    delays = {path["name"]: path["delay_samples"] for path in outcome.json["paths"]}
    assert delays.pop("Speaker 2 to mic 1") == outcome.json["delay_samples"]
    assert outcome.json["delay_samples"] == pytest.approx(160, abs=0.02)
    assert list(delays.values()) == [None] * 3
    said = " ".join(finding["message"] for finding in outcome.json["findings"]).lower()
    assert "microphone 3" in said
    assert "loudspeaker 1" in said
    assert "microphone 1" not in said
    taps = soundfile.read("out/impulse_response.wav")[0]
    assert taps.any(axis=0).tolist() == [False, False, False, True]
    assert len(command("analyse", "out", "--json").json["traces"]) == 1
    assert "It has them in 4" in command("analyse", "out", "--channel", 1).err


def test_with_no_path_at_all_the_status_says_so(command):
    outcome = command("replay", *write_pair(0 * GAINS[:1]), "--out", "out")
    assert outcome.status == 3
    assert "no echo path was found" in command("analyse", "out").err


def test_dual_mono_gives_the_taps_of_mono(command, echo_files):
    files = echo_files()
    mono = command("replay", *files, "--json").json
    for file in files:
        soundfile.write(file, soundfile.read(file)[0][:, None].repeat(2, axis=1), RATE, "FLOAT")
    doubled = command("replay", *files, "--json").json
    assert "channel 2 is a copy of 1" in doubled["notice"]
    assert doubled | {"notice": None} == mono
    assert mono["format_version"] == 1


def test_a_folder_s_table_has_a_row_for_each_path(command, echo_files):
    write_pair(GAINS[:1] * [1, 0])
    echo_files("b")
    outcome = command("replay", ".")
    rows = [(row["file"], row["loudspeaker"], row["status"]) for row in rows_of(outcome.out)]
    assert rows == [
        ("a_mic.wav", "1", "ok"),
        ("a_mic.wav", "2", "no-path"),
        ("b_mic.wav", "", "ok"),
    ]
    assert outcome.status == 0


def test_a_recording_of_a_scene_replays_to_the_same_taps(command):
    scene = "--path", "stereo-room", "--samplerate", 4000, "--seconds", 4, "--compare", "nlms"
    run = command("simulate", "--headless", *scene, "--record", "a.wav", "--out", "run", "--json")
    assert max(path["misalignment_db"] for path in run.json["paths"]) < -20
    assert soundfile.info("a.wav").channels == 4
    assert command("replay", "a.wav", "--out", "again").status == 0
    for name in ("impulse_response.wav", "residual.wav", "delays.csv"):
        assert Path("run", name).read_bytes() == Path("again", name).read_bytes()


@pytest.mark.parametrize(
    ("flag", "most"), [("--output-channel", 8), ("--reference-channel", 8), ("--input-channel", 16)]
)
def test_too_many_channels_are_refused_before_any_device_is_opened(command, flag, most):
    outcome = command("live", "--headless", flag, f"1-{most + 1}")
    assert outcome.status == 2
    assert f"a list of up to {most} different ones" in outcome.err
