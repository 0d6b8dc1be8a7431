"""The quick part of the campaign, and that its judge can tell a wrong answer from a right one."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import campaign, scenes
from benchmarks.jobs import Job
from benchmarks.verdict import judge
from rtflms import identify
from rtflms.identification import Finding


def test_ordinary_jobs_are_right_and_state_their_error():
    verdicts = {seed: campaign.run(seed, quick=True) for seed in campaign.QUICK_SEEDS}
    wrong = {seed: one for seed, one in verdicts.items() if one.faults}
    advice = "`python -m benchmarks.campaign --quick SEED` explains each:"
    assert len(wrong) <= 0.03 * len(verdicts), "\n".join([advice, *campaign.wrong_answers(wrong)])
    excess = campaign.excess_db(verdicts)
    assert abs(np.median(excess)) < 4
    assert np.mean(excess > 6) < 0.15


@pytest.fixture(scope="module")
def solved():
    """Noise with nothing above 2 kHz, in a room."""
    rng = np.random.default_rng(0)
    x = np.convolve(scenes.white(rng, 3, 8000), np.sinc(np.arange(-80, 81) / 2) * np.kaiser(161, 9))
    x, path = np.pad(x, (0, 2000)), scenes.room(rng, 0.1, 8000, direct=2)
    d = scenes.heard(rng, x, path, 300)
    job, result = Job("", 8000, x, d, d, path, 300, 0.0), identify(x, d, 8000)
    return job, replace(result, impulse_response=path, offset=300, delay=300, findings=())


def with_tone(taps, hz):
    return taps + 0.002 * np.hanning(len(taps)) * np.sin(np.pi * hz / 4000 * np.arange(len(taps)))


@pytest.mark.parametrize(
    ("faults", "spoil"),
    [
        (set(), lambda taps: {}),
        ({"no path"}, lambda taps: {"delay": None}),
        ({"taps"}, lambda taps: {"impulse_response": 1.02 * taps}),
        ({"taps", "octave"}, lambda taps: {"offset": 301}),
        ({"taps", "octave"}, lambda taps: {"impulse_response": with_tone(taps, 60)}),
        (
            {"unexcited bands"},
            lambda taps: {"impulse_response": taps + 40 * with_tone(0 * taps, 3e3)},
        ),
        ({"delay"}, lambda taps: {"delay": 340}),
        ({"drift"}, lambda taps: {"drift_ppm": 2}),
        ({"false finding"}, lambda taps: {"findings": (Finding("unsteady-path", ""),)}),
    ],
)
def test_the_judge_names_each_fault(solved, faults, spoil):
    job, truth = solved
    assert set(judge(job, replace(truth, **spoil(job.path))).faults) == faults


def test_one_job_is_explained(capsys):
    right = campaign.explain(1, quick=True)
    out = capsys.readouterr().out
    assert "rising logarithmic sweep" in out
    assert "| 250 Hz |" in out
    assert right == ("The answer is right." in out)
