"""The reference is the amplified microphone, or only looks like it."""

import numpy as np
import pytest
from scipy import signal

from benchmarks.scenes import (
    RATE,
    between,
    db,
    echo,
    heard,
    hybrid,
    misalignment_db,
    music,
    room,
    speech,
    sweep,
    white,
)
from rtflms import Identifier, Response, identify


def in_loop(rng, talker, delay=320, equalised=False):
    """The reference, the microphone and the feedback path of a loop 4 dB short of howling."""
    shape = signal.lfilter([1, -0.5], [1, -0.8], np.r_[1, np.zeros(63)]) if equalised else [1]
    amplifier = 3 * np.r_[np.zeros(delay), shape]
    path = np.pad(hybrid(rng), (delay // 4, 0))
    size = 4 * len(talker)
    around = np.fft.rfft(np.convolve(path, amplifier), size)
    scale = 0.63 / abs(around).max()
    microphone = np.fft.irfft(np.fft.rfft(talker, size) / (1 - scale * around))[: len(talker)]
    return heard(rng, microphone, amplifier, 0, 60), microphone, scale * path


def codes(result):
    return {finding.code for finding in result.findings}


@pytest.mark.parametrize(("delay", "equalised"), [(120, False), (320, True), (800, False)])
def test_noise_in_a_loop_gives_the_feedback_path(rng, delay, equalised):
    talker = white(rng, 6)
    x, d, path = in_loop(rng, talker, delay, equalised)
    result = identify(x, d, RATE)
    assert codes(result) - {"weak-excitation"} == {"closed-loop"}
    assert f"{1000 * delay / RATE:.2f} ms later" in result.findings[0].message
    assert misalignment_db(result, path, 0) < -6
    assert abs(db(talker, result.residual)) < 0.5
    late = between(4, 6)
    assert db((d - talker)[late], (result.residual - talker)[late]) > 3


def test_speech_is_left_alone_and_the_uncertainty_covers_its_bias(rng):
    talker = speech(rng, 10)
    x, d, path = in_loop(rng, talker)
    result = identify(x, d, RATE)
    assert "closed-loop" in codes(result)
    assert misalignment_db(result, path, 0) < -6
    assert abs(db(talker, result.residual)) < 1
    hz = result.bands.frequencies_hz
    error = abs(result.response.at(hz) - Response(path, RATE).at(hz))
    assert np.mean(error < 3 * result.bands.uncertainty) > 0.8


def test_a_loop_that_closes_late_is_found(rng):
    talker = white(rng, 15)
    x, d, path = in_loop(rng, talker)
    x[: 3 * RATE], d[: 3 * RATE] = 3 * echo(talker, [1], 320)[: 3 * RATE], talker[: 3 * RATE]
    result = identify(x, d, RATE)
    assert codes(result) - {"weak-excitation"} == {"closed-loop"}
    assert misalignment_db(result, path, 0) < -6
    assert abs(db(talker[-RATE:], result.residual[-RATE:])) < 0.5


@pytest.mark.parametrize("hiss", [0, 1e-4])
def test_the_path_is_kept_when_the_amplifier_goes_off(rng, hiss):
    x, d, path = in_loop(rng, white(rng, 5))
    result = identify(np.r_[x, hiss * white(rng, 15)], np.r_[d, white(rng, 15)], RATE)
    assert "closed-loop" in codes(result)
    assert misalignment_db(result, path, 0) < -6


def test_no_filter_reaches_the_amplifier_after_a_new_length_or_a_reset(rng):
    talker = white(rng, 8)
    x, d, path = in_loop(rng, talker, delay=120)
    stream = Identifier(RATE, algorithm="nlms", compare=("auto",))
    stream.process(x[: 3 * RATE], d[: 3 * RATE])
    stream.configure(Identifier(RATE, 6000, "nlms", compare=("auto",)).settings)
    assert [result.offset for result in stream.results(quick=True)] == [0, 0]
    stream.reset()
    residual = stream.process(x[3 * RATE :], d[3 * RATE :])
    assert db(talker[-RATE:], residual[-RATE:]) < 0.5
    assert misalignment_db(stream.results()[1], path, 0) < -4


def test_blocks_do_not_matter(rng):
    x, d, _ = in_loop(rng, white(rng, 4))
    residuals = []
    for block in (333, len(x)):
        stream = Identifier(RATE)
        parts = [
            stream.process(x[k : k + block], d[k : k + block]) for k in range(0, len(x), block)
        ]
        residuals.append(np.concatenate([*parts, stream.flush()]))
    np.testing.assert_array_equal(*residuals)


SOURCES = {
    "noise": lambda rng: white(rng, 4),
    "short noise": lambda rng: white(rng, 0.5),
    "speech": lambda rng: speech(rng, 4),
    "music": lambda rng: music(rng, 4),
    "reverberant noise": lambda rng: echo(white(rng, 4), room(rng, 0.3)),
    "sweep": lambda rng: sweep(4),
}


@pytest.mark.parametrize("lead", [60, 320])
@pytest.mark.parametrize("source", SOURCES)
def test_a_swapped_cable_is_no_loop(rng, source, lead):
    d = SOURCES[source](rng)
    result = identify(heard(rng, d, np.ones(1), lead, 60), d, RATE)
    assert codes(result) & {"closed-loop", "microphone-leads"} == {"microphone-leads"}
    assert result.delay == pytest.approx(-lead, abs=0.5)


def test_a_reflection_in_the_microphone_alone_is_no_loop(rng):
    x = white(rng, 4)
    result = identify(x, heard(rng, x, np.r_[1, np.zeros(399), 0.2], -320), RATE)
    assert "closed-loop" not in codes(result)
    assert result.delay == pytest.approx(-320, abs=0.1)
