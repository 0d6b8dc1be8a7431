import csv
import signal
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image
from windows import held_open, tree

from rtflms import experiments
from rtflms.experiments import ensemble, folder

LMS = '[[algorithms]]\nalgorithm = "lms"\nmu = 0.01\n'


def study(text, name="mine.toml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("iterations = 1200\ntrials = 20\n" + text, encoding="utf-8")
    return name


def rows(file):
    return list(csv.DictReader(Path(file).read_text(encoding="utf-8").splitlines()))


def test_out_holds_figures_curves_and_a_table_that_agree(command):
    done = command("experiment", "flms-1a", "l0-2c", "--trials", 20, "--out", "out", "--json")
    assert done.status == 0
    assert list(done.json) == ["flms-1a", "l0-2c"]
    steady = done.json["l0-2c"]["steady_state_db"]
    assert list(steady) == ["lms", "plms", "flms", "l0-flms"]
    names = {f"{name}.{kind}" for name in done.json for kind in ("png", "pdf", "csv")}
    assert {file.name for file in Path("out").iterdir()} == {*names, "table.csv"}

    curve = np.array([float(row["flms (dB)"]) for row in rows("out/l0-2c.csv")])
    assert len(curve) == 3000
    assert curve[1500] > curve[1499] + 20
    last_db = 10 * np.log10(np.mean(10 ** (curve[-400:] / 10)))
    assert last_db == pytest.approx(steady["flms"], abs=0.01)
    assert float(rows("out/table.csv")[-2]["steady_state_db"]) == round(steady["flms"], 2)
    with Image.open("out/l0-2c.png") as picture:
        assert picture.width == 1050
        assert (0xD5, 0x5E, 0x00, 255) in {colour for _, colour in picture.getcolors(1 << 20)}
    pdf = Path("out/l0-2c.pdf").read_bytes()
    assert pdf.startswith(b"%PDF")
    assert b"/Type3" not in pdf


def test_the_table_is_printed_without_out(command):
    done = command("experiment", "FLMS-1A", "flms-1a")
    heading, lms, flms = done.out.splitlines()
    assert "LMS theory" in heading
    assert lms.split()[-3:-1] == ["-15.7", "-15.8"]
    assert "F-LMS" in flms
    assert not list(Path().iterdir())


def test_a_seed_gives_the_same_bits_on_any_number_of_cores():
    panel = experiments.load("l0-2c", trials=47, seed=3)
    one, many = (experiments.run(panel, workers=n) for n in (1, 5))
    assert all(np.array_equal(a.mse, b.mse) for a, b in zip(one, many, strict=True))
    other = experiments.run(experiments.load("l0-2c", trials=47, seed=4))
    assert not np.array_equal(one[0].mse, other[0].mse)


def test_nothing_is_overwritten_unless_asked(command):
    Path("out").mkdir()
    Path("out/flms-2a.pdf").write_text("mine")
    arguments = "experiment", "flms-1a", "flms-2a", "--trials", 1, "--out", "out"
    refused = command(*arguments)
    assert (refused.status, len(list(Path("out").iterdir()))) == (2, 1)
    assert "--overwrite" in refused.err
    assert command(*arguments, "--overwrite").status == 0
    assert Path("out/flms-2a.pdf").read_bytes().startswith(b"%PDF")


def test_curves_never_replace_the_system_they_came_from(command):
    Path("mine.csv").write_text("1\n0.5\n0.25\n")
    done = command("experiment", study('system = "mine.csv"\n' + LMS), "--out", ".", "--overwrite")
    assert done.status == 2
    assert Path("mine.csv").read_text() == "1\n0.5\n0.25\n"


def test_a_shown_panel_runs_as_the_users_own(command):
    Path("mine.toml").write_text(command("experiment", "l0-1c", "--show").out)
    both = command("experiment", "mine.toml", "l0-1c", "--trials", 5, "--json").json
    assert both["mine"] == both["l0-1c"]


def test_files_are_found_beside_the_study(command):
    text = (
        'system = "taps.txt"\n[input]\nfile = "noise.wav"\n'
        '[[algorithms]]\nalgorithm = "flms"\nmu = 0.01\nfeature = "f.npy"\n' + LMS
    )
    name = study(text, "study/mine.toml")
    np.savetxt("study/taps.txt", np.full(30, 0.4))
    np.save("study/f.npy", np.diff(np.eye(30), axis=0))
    soundfile.write("study/noise.wav", np.random.default_rng(0).normal(0, 0.05, 9000), 8000)
    figures = command("experiment", name, "--json").json["mine"]
    steady = figures["steady_state_db"]
    assert steady["lms"] == pytest.approx(figures["lms_theory_db"]["lms"], abs=0.3)
    assert steady["flms"] < steady["lms"] - 0.3


def test_the_feature_can_follow_a_change_of_system(command):
    flms = '[[algorithms]]\nalgorithm = "flms"\nmu = 0.03\n'
    text = (
        'system = "paper-lowpass"\n[change]\nat = 400\nsystem = "paper-highpass"\n'
        f'{flms}{flms}feature_after_change = "highpass"\n'
    )
    figures = command("experiment", study(text), "--json").json["mine"]
    kept, followed = figures["steady_state_db"].values()
    assert followed < -18.5 < -10 < kept
    assert figures["converged_at"]["flms #1"] == figures["converged_at"]["flms #2"]


def test_a_short_filter_has_no_theory_and_a_slow_one_is_flagged(command):
    slow = '[[algorithms]]\nalgorithm = "lms"\nmu = 0.0005\nlabel = "slow"\n'
    done = command("experiment", study("system = [1, 1, 0.5]\ntaps = 2\n" + LMS + slow), "--json")
    figures = done.json["mine"]
    assert figures["steady_state_db"]["lms"] == pytest.approx(10 * np.log10(0.26), abs=0.3)
    assert figures["lms_theory_db"] == {"lms": None, "slow": None}
    assert figures["note"] == {"lms": "", "slow": "still falling"}


@pytest.mark.parametrize(("algorithm", "mu"), [("lms", 0.03), ("flms", 1e9), ("nlms", 2.5)])
def test_divergence_is_shown_and_labelled(command, algorithm, mu):
    wild = f'[[algorithms]]\nalgorithm = "{algorithm}"\nmu = {mu}\nlabel = "wild"\n'
    name = study('system = "paper2-block-lowpass"\n' + LMS + wild)
    done = command("experiment", name, "--out", "out", "--json")
    assert done.status == 0
    assert "stability limit" in done.err
    assert done.json["mine"]["diverged_trials"] == {"lms": 0, "wild": 20}
    assert done.json["mine"]["steady_state_db"]["wild"] is None
    assert rows("out/table.csv")[1]["note"] == "diverged in 20 of 20 trials"
    curve = [float(row["wild (dB)"]) for row in rows("out/mine.csv")]
    assert np.isfinite(curve).all()
    assert curve[-1] > curve[0] + 20


def test_ctrl_c_keeps_the_finished_panels(command, monkeypatch):
    write = folder.write_panel

    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        write(*arguments)

    monkeypatch.setattr(folder, "write_panel", interrupted)
    done = command("experiment", "all", "--out", "out", "--json")
    assert list(done.json) == ["flms-1a"]
    assert "Stopped after 1 of 16" in done.err
    assert [row["panel"] for row in rows("out/table.csv")] == ["flms-1a"] * 2


def test_one_huge_trial_shows_progress_and_can_be_stopped(command, monkeypatch):
    text = "system = [1]\ntaps = 1000000\niterations = 2000000\ntrials = 1\n"
    Path("huge.toml").write_text(text + '[[algorithms]]\nalgorithm = "nlms"\n')
    shares = []

    def show(state):
        shares.append(state.share)
        if state.share:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("rtflms.cli.readout._logger", lambda: show)
    done = command("experiment", "huge.toml")
    assert 0 < shares[-1] < 1
    assert done.status == 130
    assert "Stopped after 0 of 1" in done.err


def test_cutting_trials_into_pieces_changes_no_bit(monkeypatch):
    panel = experiments.load("l0-2c", trials=2)
    whole = experiments.run(panel)
    monkeypatch.setattr(ensemble, "_PIECE_PRODUCTS", 77 * panel.reach)
    for a, b in zip(whole, experiments.run(panel), strict=True):
        assert np.array_equal(a.mse, b.mse)


def test_a_figure_that_is_open_elsewhere_keeps_both_runs_whole(command):
    arguments = ("experiment", "flms-1a", "--trials", 2, "--out", "out")
    command(*arguments)
    before = tree("out")
    with held_open(Path("out/flms-1a.pdf")):
        assert command(*arguments, "--overwrite", "--seed", 9).status == 2
    new = tree("out/run-1")
    assert new.keys() == before.keys()
    assert tree("out") == before | {f"run-1/{name}": data for name, data in new.items()}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LMS, "system is missing"),
        ('system = "paper-lowpas"\n' + LMS, "neither a file nor one of paper-lowpass"),
        ("system = [1]\n", "algorithms is missing"),
        ("system = [1, nan]\n" + LMS, "system[1] = nan"),
        ("system = [1]\n" + LMS + "alfa = 1\n", "Did you mean alpha?"),
        ('system = [1]\n[[algorithms]]\nalgorithm = "mine"\n', "rls, or a --plugin's"),
        ('system = [1]\n[[algorithms]]\nalgorithm = "flms"\nalpha = 1\n', "flms ignores alpha"),
        ("system = [1]\n" + LMS + "step = 1\n", "lms ignores step: mu sets the step"),
        ("system = [1]\n" + LMS + "options.eps = 1\n", "lms has no option eps"),
        ("system = [1]\ntaps = [1, 2, 3, 4, 5, 6, 7]\n" + 2 * LMS, "14 curves"),
        ("system = [1]\ntrack = [1]\n" + LMS, "the last is 0"),
        ("system = [1]\n[input]\ndenominator = [1, -1]\n" + LMS, "pole of radius 1,"),
        ("system = [1]\n[input]\npole = 1\n" + LMS, "from -0.999 to 0.999"),
        ("system = [1]\n[change]\nat = 1200\n" + LMS, "below iterations"),
        ("system = [1]\n" + LMS + 'feature_after_change = "lowpass"\n', "needs a [change]"),
        ('system = [1]\n[[algorithms]]\nalgorithm = "flms"\nfeature = "low"\n', "expected lowpass"),
    ],
)
def test_a_bad_study_is_refused_before_anything_runs(command, text, message):
    done = command("experiment", "flms-1a", study(text), "--out", "out")
    assert done.status == 2
    assert "mine.toml" in done.err
    assert message in done.err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["flms-9"], "The panels: all, flms-1a"),
        (["absent.toml"], "absent.toml"),
        (["flms-1a", "--trials", "0"], "from 1 to"),
        (["all", "--show"], "one panel"),
    ],
)
def test_bad_usage(command, arguments, message):
    done = command("experiment", *arguments)
    assert (done.status, done.out) == (2, "")
    assert message in done.err
