"""Changing, holding and resetting a stream, and what it refuses."""

import numpy as np
import pytest
from scipy import signal

from rtflms import FilterSettings, Identifier, InputError, Response, identify
from rtflms.analysis import misalignment
from rtflms.identification.arguments import LARGEST_SAMPLE

RATE = 8000
PATH = np.r_[np.zeros(300), 0.5, -0.2, 0.1]


def scene(rng, seconds=3, path=PATH):
    x = 0.1 * rng.standard_normal(seconds * RATE)
    return x, signal.fftconvolve(x, path)[: len(x)] + 1e-4 * rng.standard_normal(len(x))


@pytest.mark.parametrize(
    "values",
    [{"taps": -5}, {"taps": 2.5}, {"algorithm": "apa"}, {"max_delay": 11}, {"step": np.ones(2)}],
)
def test_configure_refuses_bad_settings_and_keeps_the_old(values):
    stream = Identifier(RATE, 64)
    with pytest.raises(InputError, match=next(iter(values))):
        stream.configure(FilterSettings(**values))
    assert stream.settings == FilterSettings(taps=64)


def test_configure_refuses_what_is_not_settings():
    with pytest.raises(InputError, match="FilterSettings, not dict"):
        Identifier(RATE).configure({"taps": 64})


@pytest.mark.parametrize("matrix", [np.eye(4), [[1, -1]]])
def test_a_matrix_as_the_feature_says_how_to_pass_one(matrix):
    with pytest.raises(InputError, match=r"numpy\.save"):
        identify(np.ones(9), np.ones(9), RATE, algorithm="flms", feature=matrix)


@pytest.mark.parametrize("gains", [(1e19, 1), (1, -1e19)])
def test_samples_that_would_overflow_are_refused(rng, gains):
    x, d = (gain * v for gain, v in zip(gains, scene(rng, 1), strict=True))
    for call in (Identifier(RATE).process, lambda x, d: identify(x, d, RATE)):
        with pytest.raises(InputError, match="Scale it down"):
            call(x, d)


def test_the_largest_samples_allowed_give_the_path(rng):
    x, d = scene(rng)
    gain = 0.99 * LARGEST_SAMPLE / abs(x).max()
    result = identify(gain * x, gain * d, RATE)
    assert misalignment(result.response, Response(PATH, RATE)) < 1e-5


def test_a_feature_file_is_read_once(rng, tmp_path):
    file = tmp_path / "f.npy"
    np.save(file, np.eye(32))
    stream = Identifier(RATE, algorithm="flms", feature=str(file))
    file.unlink()
    stream.process(*scene(rng, 2))
    changed = FilterSettings(algorithm="l0-flms", feature=str(file), step=0.3)
    stream.prepare(changed)
    stream.configure(changed)
    stream.reset()
    stream.process(*scene(rng, 2))
    assert len(stream.result().impulse_response) == 32
    assert stream.result().erle_db > 30


@pytest.mark.parametrize(("before", "after"), [(64, 256), (256, 64), (None, 128), (128, None)])
def test_freeze_holds_through_a_change_of_length(rng, before, after):
    stream = Identifier(RATE, before, compare=("nlms", "flms"))
    stream.process(*scene(rng))
    stream.freeze(True)
    held = stream.results()
    stream.configure(FilterSettings(taps=after, compare=("nlms", "flms")))
    stream.process(*scene(rng, path=-PATH))
    for old, new in zip(held, stream.results(), strict=True):
        assert misalignment(new.response, old.response) < 1e-4
        assert new.erle_db == pytest.approx(-6, abs=0.5) or new.algorithm == "auto"
        assert after in (None, len(new.impulse_response))


@pytest.mark.parametrize("silence_s", [0, 3, 12])
def test_reset_forgets_the_taps_and_keeps_the_delay(rng, silence_s):
    stream = Identifier(RATE, compare=("nlms",))
    stream.process(*scene(rng))
    stream.process(np.zeros(RATE), 1e-4 * rng.standard_normal(RATE))
    stream.reset()
    stream.process(np.zeros(silence_s * RATE), 1e-4 * rng.standard_normal(silence_s * RATE))
    for result in (*stream.results(), *stream.results(quick=True)):
        assert result.delay == pytest.approx(300, abs=0.5)
        assert abs(result.impulse_response).max() < 0.01
    stream.process(*scene(rng))
    assert misalignment(stream.result().response, Response(PATH, RATE)) < 1e-4
