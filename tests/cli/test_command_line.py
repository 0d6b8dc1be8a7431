import json
import os
import re
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
import soundfile
from windows import lacks

from rtflms.cli.display import has_display
from rtflms.files import presets
from rtflms.reports.contents import NAMES
from rtflms.schema import describe
from rtflms.settings import Settings

QUICK = ("simulate", "--headless", "--path", "hybrid", "--seconds", "3")
can_lack_a_display = pytest.mark.skipif(
    sys.platform in ("win32", "darwin"), reason="Windows and macOS always have a display"
)


@pytest.fixture
def no_display(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)


def test_version(command):
    assert command("--version").out == f"rtflms {metadata.version('rtflms')}\n"


@pytest.mark.parametrize("source", ["live", "simulate", "replay"])
def test_help_has_a_flag_for_each_setting_of_that_source(command, source):
    text = command(source, "--help").out
    for setting in describe(Settings):
        assert (f"\n  --{setting.key.replace('_', '-')} " in text) == (source in setting.sources)


def test_replay_reports_the_path_and_writes_it(command, echo_files):
    outcome = command("replay", *echo_files(delay=100), "--out", "out", "--json")
    assert outcome.status == 0
    assert outcome.json == json.loads(Path("out/summary.json").read_text())
    assert outcome.json["delay_samples"] == pytest.approx(100, abs=0.05)
    assert sorted(file.name for file in Path("out").iterdir()) == sorted(
        {*NAMES} - {"harmonics.csv", "delays.csv"}
    )
    taps, rate = soundfile.read("out/impulse_response.wav")
    assert taps[100 - outcome.json["offset_samples"]] == pytest.approx(0.5, abs=0.02)
    residual, _ = soundfile.read("out/residual.wav")
    assert len(residual) == 3 * rate
    assert residual[rate : 2 * rate].std() < 0.01


def test_the_plain_summary(command, echo_files):
    outcome = command(
        "replay", *echo_files(delay=80), "--compare", "nlms", "--compare", "lms", "--headless"
    )
    assert "10.000 ms (80.00 samples)" in outcome.out
    assert [line.split()[0] for line in outcome.out.splitlines() if line.endswith(" dB")] == [
        *("Echo", "Return", "auto", "nlms", "lms")
    ]


def test_a_real_device_with_no_options(command, public_data):
    outcome = command("replay", *sorted(public_data.glob("devices/mac_fest_*"))[::-1], "--json")
    assert outcome.json["delay_samples"] == pytest.approx(2612, abs=3)
    assert outcome.json["erle_db"] > 10


def test_no_path_is_status_3_with_the_results_written(command, echo_files):
    reference, unrelated = echo_files("a", 1)[0], echo_files("b", 2)[1]
    outcome = command("replay", reference, unrelated, "--out", "out", "--json")
    assert (outcome.status, outcome.json["delay_samples"]) == (3, None)
    assert "no-path" in [finding["code"] for finding in outcome.json["findings"]]
    assert Path("out/report.png").exists()


def test_flags_override_the_config_which_overrides_the_recording(command):
    filters = ("--algorithm", "nlms", "--taps", "128", "--step", "0.3")
    assert command(*QUICK, *filters, "--record", "take.wav", "--out", "first").status == 0
    assert command("replay", "take.wav", "--out", "again").status == 0
    taps = [Path(folder, "impulse_response.wav").read_bytes() for folder in ("first", "again")]
    assert taps[0] == taps[1]
    Path("rig.toml").write_text("taps = 200\nstep = 0.2\nreference_channel = 2\ninput_channel = 1")
    summary = command("replay", "take.wav", "--config", "rig.toml", "--step", ".1", "--json").json
    assert [summary["settings"][key] for key in ("algorithm", "taps", "step")] == ["nlms", 200, 0.1]
    assert summary["delay_samples"] > 0, "a sound card's channels must not swap a recording's"


@pytest.mark.parametrize("preset", presets.names())
def test_every_preset_finds_its_simulated_path(command, preset):
    outcome = command("simulate", "--headless", "--config", preset, "--seconds", "4", "--json")
    assert outcome.status == 0
    assert outcome.json["misalignment_db"] < -10


@can_lack_a_display
def test_with_no_display_the_demo_shows_hidden_sparsity_in_the_terminal(command, no_display):
    outcome = command()
    table = outcome.out.partition("Algorithm")[2].split("\n\n")[0].splitlines()[1:]
    misalignment = {row.split()[0]: float(row.split()[-2]) for row in table}
    assert outcome.status == 0
    assert misalignment.keys() == {"auto", "nlms", "flms", "l0-flms"}
    assert misalignment["flms"] < misalignment["nlms"] - 2


@can_lack_a_display
def test_with_no_display_a_simulation_runs_headless_for_ten_seconds(command, no_display):
    outcome = command("simulate", "--path", "hybrid", "--json")
    assert outcome.json["seconds"] == 10
    assert "no display" in outcome.err


@can_lack_a_display
def test_a_display_that_is_gone_is_no_display(no_display, monkeypatch):
    monkeypatch.setenv("DISPLAY", "not a display")
    assert not has_display()


@pytest.mark.parametrize(
    ("flags", "idle"),
    [
        ("--mu 0.1 --feature highpass --speed 2", ["--mu", "--feature", "--speed"]),
        ("--algorithm flms --alpha 0.1 --step 0.2", ["--alpha"]),
        ("--algorithm flms --mu 0.1 --alpha 0.1 --lam 1 --step 1", ["--lam", "--step"]),
        ("--algorithm flms --mu 0.1 --beta 5", ["--beta"]),
        ("--compare nlms --step 0.2", []),
    ],
)
def test_a_flag_that_changes_nothing_gets_a_note(command, flags, idle):
    notes = command(*QUICK, *flags.split()).err.splitlines()
    assert [note.split()[1] for note in notes if "has no effect" in note] == idle


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("simulate --taps 9999999", "--taps 9999999 is not allowed"),
        ("simulate --samplerate 1", "from 1,000 to 384,000"),
        ("simulate --level loud", "from -120 to 0"),
        ("simulate --algorithm apa", "one of ap, auto"),
        ("simulate --tapps 3", "--taps"),
        ("simulate --config nowhere.toml", "nowhere.toml: No such file"),
        ("simulate --headless --path nowhere", "neither a file nor one of"),
        ("simulate --headless --algorithm flms --feature wrong", "lowpass"),
        ("simulate --out o --record o/residual.wav", "--out also writes"),
        ("simulate --screenshot a.doc", ".png"),
        ("simulate --out=", "the name is empty"),
        pytest.param(
            "simulate --out o --path " + "x" * 300, "too long", marks=lacks("ENAMETOOLONG")
        ),
        ("replay", "Missing argument"),
        ("replay a b c", "name their folder"),
        ("replay a.wav b.wav --out o --json", "a.wav: No such file"),
        pytest.param("replay a.wav --gui", "needs a display", marks=can_lack_a_display),
        ("replay .", "holds no audio files"),
        ("--json simulate", "after `simulate`"),
    ],
)
def test_a_mistake_is_status_2_with_its_cause_and_nothing_else(command, no_display, line, cause):
    outcome = command(*line.split())
    assert (outcome.status, outcome.out, os.listdir()) == (2, "", [])  # noqa: PTH208
    assert cause in outcome.err
    assert "Traceback" not in outcome.err


def test_nan_late_in_a_file_is_located_and_the_result_marked(command, echo_files):
    reference, microphone = echo_files(seconds=20)
    samples, rate = soundfile.read(microphone)
    samples[150_000] = np.nan
    soundfile.write(microphone, samples, rate, "FLOAT")
    outcome = command("replay", reference, microphone, "--json")
    assert outcome.status == 2
    assert "NaN at sample 150000 (18.750 s)" in outcome.err
    assert outcome.json["error"] in outcome.err


def test_nothing_is_overwritten_unasked_and_that_is_checked_first(command):
    Path("out").mkdir()
    Path("out/summary.json").write_text("earlier")
    assert command(*QUICK, "--out", "out", "--record", "take.wav").status == 2
    assert Path("out/summary.json").read_text() == "earlier"
    assert not Path("take.wav").exists()
    assert command(*QUICK, "--out", "out", "--overwrite").status == 0
    assert json.loads(Path("out/summary.json").read_text())["source"] == "simulate"


def test_an_input_is_never_overwritten(command):
    command(*QUICK, "--out", "out")
    before = Path("out/impulse_response.wav").read_bytes()
    outcome = command(*QUICK, "--path", "out/impulse_response.wav", "--out", "out", "--overwrite")
    assert outcome.status == 2
    assert Path("out/impulse_response.wav").read_bytes() == before


@pytest.mark.parametrize("seconds", ["0.2", "3"])
def test_a_diverged_filter_gives_the_limit_and_no_result(command, echo_files, seconds):
    options = ("--algorithm", "flms", "--mu", "50", "--seconds", seconds, "--out", "out")
    outcome = command("replay", *echo_files(), *options)
    assert (outcome.status, outcome.out) == (2, "")
    assert outcome.err.count("the stability limit is mu <") == 1
    assert not list(Path().glob("out/*"))


def test_the_summaries_say_what_happened_and_when(command, echo_files):
    files = echo_files(seconds=6)
    microphone, rate = soundfile.read(files[1])
    microphone[3 * rate :] = microphone[3 * rate - 64 : -64].copy()
    soundfile.write(files[1], microphone, rate, "FLOAT")
    printed = command("replay", *files, "--out", "out").out
    assert re.search(r"^Events +3\.\d s: delay jumped by \+64\.0 samples$", printed, re.M)
    assert "Return loss   6.0 dB" in printed
    summary = json.loads(Path("out/summary.json").read_text())
    jump = {"seconds": 3, "kind": "delay-jump", "size": 64}
    assert summary["events"] == [pytest.approx(jump, abs=0.2)]
    assert summary["noise_floor_dbfs"] == pytest.approx(-80, abs=1)
    delays = np.genfromtxt("out/timeline.csv", delimiter=",", names=True)["delay_samples"]
    assert delays[[2, -1]] == pytest.approx([100, 164], abs=0.1)


def test_a_folder_finds_files_that_start_apart(command, echo_files):
    echo_files("takes/late", delay=20_000, seconds=5)
    assert command("replay", "takes", "--json").json[0]["delay_samples"] == 20_000


def test_a_compared_filter_that_diverges_does_not_cost_the_main_result(command, echo_files):
    outcome = command("replay", *echo_files(delay=100), "--compare", "lms", "--mu", "50", "--json")
    assert outcome.status == 2
    assert outcome.json["delay_samples"] == pytest.approx(100, abs=0.1)
    assert "comparison with lms failed" in outcome.json["error"]


def test_a_simulation_tells_of_divergence_once(command):
    outcome = command(*QUICK, "--algorithm", "lms", "--mu", "50")
    assert (outcome.status, outcome.out.count("diverged")) == (0, 1)


def test_an_early_fault_is_not_reported_as_a_missing_path(command):
    samples = np.random.default_rng(0).normal(0, 0.1, (80_000, 2))
    samples[70_000] = np.nan
    soundfile.write("spoilt.wav", samples, 8000, "FLOAT")
    outcome = command("replay", "spoilt.wav")
    assert (outcome.status, outcome.out) == (2, "")


@pytest.mark.parametrize("name", ["", "."])
@pytest.mark.parametrize("key", ["path", "stimulus"])
def test_a_name_that_is_no_file_is_answered_with_the_choices(command, key, name):
    outcome = command(*QUICK, f"--{key}={name}")
    assert outcome.status == 2
    assert f"The {key} '{name}' is neither a file nor one of" in outcome.err
