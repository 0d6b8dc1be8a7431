"""Sweeps, measures of the taps, theory and other inputs, from Python."""

import numpy as np
import pytest
from scipy import signal

from rtflms import experiments
from rtflms.errors import InputError
from rtflms.experiments import folder

LMS = {"algorithm": "lms", "mu": 0.01}


def db(power):
    return 10 * np.log10(power)


def study(*algorithms, **keys):
    keys = {"system": "paper-block-lowpass", "iterations": 1000, "trials": 4} | keys
    return experiments.study(algorithms=algorithms, **keys)


def test_each_value_of_a_list_gives_the_curve_that_it_would_alone():
    flms = {"algorithm": "flms", "mu": 0.01}
    swept = study(flms | {"alpha": np.array([0.01, 0.05])}, noise_variance=[0.01, 0.1])
    assert len(swept.curves) == 4
    assert swept.curves[0].contender.legend == "F-LMS, μ = 0.01, α = 0.01, noise variance = 0.01"
    alone = study(flms | {"alpha": 0.05}, noise_variance=0.1)
    assert np.array_equal(swept.mse["flms, alpha = 0.05, noise_variance = 0.1"], alone.mse["flms"])


def test_a_list_that_some_curves_would_ignore_is_refused():
    entry = {"algorithm": "flms", "mu": 0.01, "penalty": ["l1", "l0"], "beta": 5}
    assert len(experiments.load(system=[1], algorithms=[entry]).contenders) == 2
    with pytest.raises(InputError, match="flms ignores beta"):
        study(entry | {"beta": [5, 10]})


@pytest.mark.parametrize("entry", [LMS, {"algorithm": "nlms", "mu": 0.3}])
def test_theory_follows_the_measured_curves_through_a_change(entry):
    outcome = study(entry, trials=60, iterations=1600, change={"at": 800, "gain": -0.5})
    (curve,), (theory,) = outcome.curves, outcome.theory.values()
    measured, predicted = (mse.reshape(-1, 50).mean(axis=1) for mse in (curve.mse, theory.mse))
    assert abs(db(measured / predicted)).max() < 2
    assert abs(db(curve.misalignment / theory.misalignment[outcome.panel.checkpoints])).max() < 2


def test_the_mean_taps_approach_the_system_as_lms_does():
    outcome = study(LMS, trials=60, track=[0, 20])
    expected = np.outer(1 - 0.99**outcome.panel.checkpoints, [0, 0.3])
    np.testing.assert_allclose(outcome.weights["lms"], expected, atol=0.05)


def test_the_input_has_the_spectrum_of_its_filter():
    b, a = signal.butter(3, 0.3)
    colour = {"numerator": b, "denominator": a}
    source = experiments.load(system=[1], input=colour, algorithms=[LMS]).sources[0]
    response = signal.lfilter(b, a, np.eye(200)[0])
    expected = np.correlate(response, response, "full")[199:205] / (response @ response)
    np.testing.assert_allclose(source.correlation(6), expected, atol=1e-6)
    x = source.draw(np.random.default_rng(0), 100_000)
    np.testing.assert_allclose([np.mean(x * np.roll(x, n)) for n in range(6)], expected, atol=0.04)


def test_auto_the_baselines_and_an_own_class_run_side_by_side():
    class Told:
        def __init__(self, taps, share):
            self.weights = share * np.r_[1, 0.5, np.zeros(taps - 2)]

        def set_history(self, x):
            self.last = x[-1]

        def process(self, x, d):
            past, self.last = np.r_[self.last, x], x[-1]
            return d - np.convolve(past, self.weights[:2], "valid")

    entries = [{"algorithm": name} for name in ("auto", "kalman", "ap")]
    entries += [{"algorithm": "rls", "forgetting": 0.999, "options": {"delta": 1}}]
    entries += [{"algorithm": Told, "options": {"share": [0.5, 0.9]}}]
    outcome = study(*entries, system=[1, 0.5], taps=16, trials=1, iterations=2000, samplerate=2000)
    last = {name: db(values[-1]) for name, values in outcome.misalignment.items()}
    assert last.pop("told, share = 0.5") == pytest.approx(db(0.25))
    assert last.pop("told, share = 0.9") == pytest.approx(-20)
    assert max(last.values()) < -13
    assert outcome.measures["auto"].steady_state_db == pytest.approx(-20, abs=1.5)


def test_each_measure_has_its_plot_and_its_files():
    outcome = study(LMS, track=[20])
    mse, misalignment, taps = outcome.figure().axes
    assert [text.get_text() for text in mse.get_legend().texts] == ["LMS, μ = 0.01", "LMS theory"]
    assert np.array_equal(misalignment.lines[0].get_ydata(), db(outcome.misalignment["lms"]))
    assert np.array_equal(taps.lines[0].get_ydata(), outcome.weights["lms"][:, 0])
    assert outcome.curves_csv("taps").startswith("iteration,lms w[20]\n0,0\n10,")
    assert {"study.csv", "study-misalignment.pdf", "study-taps.png"} < {
        *folder.names_of([outcome.panel])
    }
    with pytest.raises(InputError, match="'taps' is not among the measures"):
        study(LMS, measures="mse").figure("taps")
