"""The built-in panels against figures from an independent float64 implementation."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.linalg import toeplitz

from rtflms import experiments
from rtflms.experiments.outcome import Outcome


@cache
def measures(name):
    panel = experiments.load(name)
    assert panel.definition.trials == 200
    return Outcome(panel, experiments.run(panel)).measures


STEADY_STATE_DB = {
    "flms-1a": {"lms": -15.7, "flms": -19.0},
    "flms-1b": {"lms": -19.0, "flms": -19.0},
    "flms-2a": {"lms": -15.7, "flms": -19.1},
    "flms-2b": {"lms": -19.0, "flms": -19.1},
    "flms-3a": {"lms": -15.7, "flms": -19.3},
    "flms-3b": {"lms": -15.7, "flms": -19.2},
    "flms-4a": {"lms": -15.7, "flms": -17.3},
    "flms-4b": {"lms": -15.7, "flms": -17.3},
    "l0-1a": {"lms": -16.9, "flms": -19.3, "l0-flms": -19.6},
    "l0-1b": {"lms": -16.9, "flms": -19.3, "l0-flms": -19.6},
    "l0-1c": {"lms": -18.8, "flms": -19.3, "l0-flms": -19.5},
    "l0-1d": {"lms": -18.8, "flms": -19.5, "l0-flms": -19.0},
    "l0-2a": {"lms": -16.9, "flms": -19.6, "l0-flms": -19.7},
    "l0-2b": {"lms": -16.9, "flms": -19.6, "l0-flms": -19.7},
    "l0-2c": {"lms": -16.9, "flms": -19.6, "l0-flms": -19.8},
    "l0-2d": {"lms": -16.9, "flms": -19.6, "l0-flms": -19.8},
}


def test_all_sixteen_panels_are_built_in():
    assert experiments.names() == list(STEADY_STATE_DB)


@pytest.mark.parametrize("name", STEADY_STATE_DB)
def test_steady_state(name):
    for algorithm, db in STEADY_STATE_DB[name].items():
        assert measures(name)[algorithm].steady_state_db == pytest.approx(db, abs=0.4)


@pytest.mark.parametrize("name", STEADY_STATE_DB)
def test_lms_settles_where_theory_says(name):
    lms = measures(name)["lms"]
    assert lms.lms_theory_db == pytest.approx(lms.steady_state_db, abs=0.2)


@pytest.mark.parametrize("name", ["flms-1a", "flms-2a"])
def test_flms_is_over_3_db_under_lms_at_an_equal_step(name):
    lms, flms = measures(name).values()
    assert lms.steady_state_db - flms.steady_state_db > 3
    assert flms.converged_at == pytest.approx(lms.converged_at, rel=0.1)


@pytest.mark.parametrize("name", ["flms-1b", "flms-2b"])
def test_flms_is_about_twice_as_fast_at_an_equal_floor(name):
    lms, flms = measures(name).values()
    assert flms.steady_state_db == pytest.approx(lms.steady_state_db, abs=0.2)
    assert 1.7 < lms.converged_at / flms.converged_at < 2.2
    assert flms.converged_at == pytest.approx(210, rel=0.1)


@pytest.mark.parametrize("name", [name for name in STEADY_STATE_DB if name.startswith("l0")])
def test_l0_flms_is_fastest_except_on_the_correlated_highpass_case(name):
    rows = measures(name)
    assert (min(rows, key=lambda row: rows[row].converged_at) == "l0-flms") == (name != "l0-1d")


def test_the_abrupt_change_throws_every_filter_back():
    assert all(400 < row.reconverged_after < 650 for row in measures("l0-2c").values())


def test_the_correlated_input_has_unit_variance_and_a_spread_of_20():
    source = experiments.load("l0-1c").sources[0.6352]
    eigenvalues = np.linalg.eigvalsh(toeplitz(source.correlation(100)))
    assert eigenvalues[-1] / eigenvalues[0] == pytest.approx(20, abs=0.05)
    x = source.draw(np.random.default_rng(0), 200_000)
    drawn = [x[lag:] @ x[: len(x) - lag] / len(x) for lag in range(4)]
    np.testing.assert_allclose(drawn, source.correlation(4), atol=0.02)


@pytest.mark.parametrize("name", STEADY_STATE_DB)
def test_the_manual_gives_the_measured_figures(name):
    page = (Path(__file__).parents[2] / "docs/papers.md").read_text(encoding="utf-8")
    line = next(line for line in page.splitlines() if line.startswith(f"| `{name}`"))
    cells = re.findall(r"−([\d.]+) \((\d+)", line)
    for (db, iterations), row in zip(cells, measures(name).values(), strict=True):
        assert -float(db) == pytest.approx(row.steady_state_db, abs=0.1)
        assert int(iterations) == pytest.approx(row.converged_at, rel=0.05)
