"""Users' algorithms, the baselines and starting taps, through the identifier."""

from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from rtflms import NLMS, DivergenceError, Identifier, InputError, Response, identify

RATE = 8000
PLUGIN = """
import numpy as np

class BlockLMS:
    name = "block"

    def __init__(self, taps, step=0.1):
        self.weights, self.past, self.step = np.zeros(taps), np.zeros(taps), step

    def set_history(self, x):
        self.past = np.r_[0 * self.past, x][-len(self.past):]

    def process(self, x, d):
        line = np.r_[self.past[1:], x]
        e = d - np.convolve(line, self.weights, "valid")
        if not self.frozen:
            self.weights += self.step * np.correlate(line, e)[::-1] / (line @ line)
        self.set_history(line)
        return e
"""
exec(PLUGIN, own := {})
BlockLMS = own["BlockLMS"]


@pytest.fixture(scope="module")
def scene():
    rng = np.random.default_rng(0)
    x, path = rng.standard_normal(2 * RATE), np.r_[3, rng.standard_normal(40)] / 10
    d = np.convolve(x, np.pad(path, (90, 0)))[: len(x)] + 1e-3 * rng.standard_normal(len(x))
    return x, d, path


@pytest.mark.parametrize("algorithm", [BlockLMS, "kalman", "flms"])
def test_each_finds_the_path(scene, algorithm):
    x, d, path = scene
    result = identify(x, d, RATE, 64, algorithm, compare=["nlms"])
    np.testing.assert_allclose(result.impulse_response[90 - result.offset :][:41], path, atol=0.01)
    assert result.timeline.erle_db[-1] > 25
    assert (
        (result.learned_feature is not None) == (result.feature == "auto") == (algorithm == "flms")
    )


@pytest.mark.parametrize("algorithm", ["auto", "nlms", "l0-flms"])
def test_yesterdays_taps_cancel_from_the_start_though_the_latency_has_changed(scene, algorithm):
    x, d, path = scene
    starts = None, Response(np.pad(path, 200), RATE, offset=700)
    cold, warm = (identify(x, d, RATE, 256, algorithm, initial=one).residual for one in starts)
    assert warm[150:500].std() < 0.1 * cold[150:500].std()


def variant(**members):
    return type("Variant", (BlockLMS,), members)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": dict}, "lacks process and set_history"),
        ({"algorithm": variant(name="nlms")}, "nlms is built in"),
        ({"algorithm": variant(name="<b>")}, "needs a name"),
        ({"algorithm": variant(process=lambda self, x, d: d[:1])}, "gave 1 errors"),
        ({"algorithm": variant(process=lambda self, x, d: {}[0])}, "KeyError at test_other_a"),
        ({"algorithm": "rls"}, "needs taps to be set"),
        ({"initial": Response([1.0], 2 * RATE)}, "at 16000 Hz"),
        ({"initial": [np.nan]}, r"initial\[0\] is nan"),
    ],
)
def test_a_mistake_is_named(scene, options, message):
    with pytest.raises(InputError, match=message):
        identify(*scene[:2], RATE, **options)


def test_an_own_algorithm_that_runs_away_has_diverged(scene):
    with pytest.raises(DivergenceError, match="block diverged"):
        identify(*scene[:2], RATE, 64, variant(process=lambda self, x, d: d * np.inf))


def test_code_is_run_only_when_the_command_line_names_it(command, echo_files):
    Path("mine.py").write_text(PLUGIN)
    Path("run.toml").write_text('algorithm = "block"\ntaps = 32\n')
    Path("sly.toml").write_text('plugin = "mine.py"\n')
    replay = "replay", *echo_files(seconds=1), "--json", "--config"
    assert "or a --plugin's" in command(*replay, "run.toml").err
    assert "unknown key plugin" in command(*replay, "sly.toml").err
    assert command(*replay, "run.toml", "--plugin", "mine.py").json["algorithm"] == "block"


class Stacked(NLMS):
    name = "stacked"

    def __init__(self, taps, inputs):
        super().__init__(taps, inputs=inputs)


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "l0-flms", "compare": ["nlms", "kalman", Stacked]},
        {"algorithm": "nlms", "mu": 0.5},
        {"algorithm": "flms", "mu": 0.004, "alpha": 1e-4},
    ],
    ids=["self-scaled", "nlms", "flms"],
)
def test_each_runs_on_two_loudspeakers_at_each_microphone(rng, options):
    x, paths = rng.standard_normal((2 * RATE, 2)), 0.05 * rng.standard_normal((2, 2, 120))
    paths[..., :90], paths[:, 0, 90], paths[:, 1, 95] = 0, 0.5, -0.5
    d = np.array([signal.fftconvolve(x.T, row, axes=1).sum(axis=0)[: len(x)] for row in paths]).T
    d += 1e-3 * rng.standard_normal(d.shape)
    stream = Identifier(RATE, 64, loudspeakers=2, microphones=2, **options)
    stream.process(x, d)
    for found in stream.all_paths():
        for ends in np.ndindex(2, 2):
            taps = found[ends].response.over(range(120))
            np.testing.assert_allclose(taps, paths[ends], atol=0.01, err_msg=found[ends].algorithm)
    if "compare" in options:
        first, second = (stream.paths()[0, row].learned_feature.matrix(64) for row in (0, 1))
        assert not np.allclose(first, second)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"compare": [BlockLMS]}, "block cannot run on 2 loudspeakers.*inputs"),
        ({"algorithm": "rls"}, "to 1,024 at most"),
        ({"algorithm": "rls", "taps": 1025}, "not 2 times 1,025"),
    ],
)
def test_what_cannot_run_on_several_loudspeakers_is_refused_at_once(options, message):
    with pytest.raises(InputError, match=message):
        Identifier(RATE, loudspeakers=2, **options)
