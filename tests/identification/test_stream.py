"""The Identifier's contract as a stream."""

import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import scenes
from benchmarks.scenes import RATE, between, db, heard, misalignment_db, room, white
from rtflms import DivergenceError, Identifier, InputError, features, identify
from rtflms.settings import FilterSettings


def eventful(seed, lag):
    """Silence, then speech with drift, a slip and a change of path."""
    rng = np.random.default_rng(seed)
    x = np.r_[np.zeros(3000), scenes.speech(rng, 7, 8000)]
    old, new = room(rng, 0.05, 8000), room(rng, 0.08, 8000)
    d = np.r_[
        heard(rng, x, old, lag)[:24000],
        heard(rng, x, old, lag - 200)[24000:40000],
        heard(rng, x, new, lag)[40000:],
    ]
    return x, scenes.drifting(d, 90)


@settings(max_examples=12)
@given(
    seed=st.integers(0, 1000),
    lag=st.sampled_from([-1500, 0, 100, 5000]),
    algorithm=st.sampled_from(["auto", "l0-flms"]),
    cuts=st.lists(st.integers(0, 59000), max_size=150),
)
def test_neither_block_sizes_nor_asking_for_results_change_anything(seed, lag, algorithm, cuts):
    x, d = eventful(seed, lag)
    whole = identify(x, d, 8000, algorithm=algorithm)
    stream, parts = Identifier(8000, algorithm=algorithm), []
    for i, block in enumerate(
        zip(np.split(x, sorted(cuts)), np.split(d, sorted(cuts)), strict=True)
    ):
        parts.append(stream.process(*block))
        stream.results(quick=i % 10 > 0)
    assert np.array_equal(np.concatenate([*parts, stream.flush()]), whole.residual)
    result = stream.result()
    assert whole.delay is not None
    assert np.array_equal(result.impulse_response, whole.impulse_response)
    assert (result.delay, result.erle_db, result.findings) == (
        whole.delay,
        whole.erle_db,
        whole.findings,
    )


@pytest.mark.parametrize("at", [700, 2 * RATE + 77])
def test_no_sample_is_predicted_from_itself(rng, at):
    x = white(rng, 3)
    d = heard(rng, x, room(rng, 0.05), 300)
    change = (
        identify(x, d + 0.2 * (np.arange(len(d)) == at), RATE).residual
        - identify(x, d, RATE).residual
    )
    assert change[at] == pytest.approx(0.2, rel=0.02)
    if at > RATE:  # Earlier, the click is among the audio from which the delay is found.
        assert not change[:at].any()


@pytest.mark.parametrize(("lag", "trail_s"), [(800, 0.01), (-1600, 0.16), (None, 2)])
def test_how_far_the_residual_trails(rng, lag, trail_s):
    x = white(rng, 5)
    d = white(rng, 5) if lag is None else heard(rng, x, room(rng, 0.05), lag)
    stream, returned = Identifier(RATE), 0
    for at in range(0, len(x), 500):
        returned += len(stream.process(x[at : at + 500], d[at : at + 500]))
        assert at + 500 - returned <= RATE * (trail_s if at > 2 * RATE else 2)


def test_a_filter_longer_than_the_usual_recall():
    rng = np.random.default_rng(0)
    x = white(rng, 200, 1000)
    d = heard(rng, x, scenes.hybrid(rng), 30)
    whole, stream = identify(x, d, 1000, taps=50_000), Identifier(1000, taps=50_000)
    parts = [stream.process(x[k : k + 777], d[k : k + 777]) for k in range(0, len(x), 777)]
    assert np.array_equal(np.concatenate([*parts, stream.flush()]), whole.residual)
    assert whole.erle_db > 25


def test_memory_stays_flat():
    rng = np.random.default_rng(0)
    x = white(rng, 4, 8000)
    d = heard(rng, x, room(rng, 0.02, 8000), 0)
    stream, sizes = Identifier(8000), []
    tracemalloc.start()
    for _ in range(40):
        stream.process(x, d)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    for extreme in (min, max):  # It rises and falls with the solves.
        assert extreme(sizes[28:]) < extreme(sizes[16:28]) + 100_000


@pytest.mark.parametrize("length", [0, 1, 50, 2000])
def test_very_short_signals(rng, length):
    x = rng.standard_normal(length)
    result = identify(x, 0.5 * x, RATE, taps=8)
    assert len(result.residual) == length
    assert len(result.impulse_response) == 8
    assert result.delay == (0 if length == 2000 else None)


def test_unequal_lengths_lists_and_integers(rng):
    x = np.round(3000 * rng.standard_normal(RATE)).astype(np.int16)
    d = np.r_[np.zeros(20, np.int16), x // 2]
    for reference, microphone in ((x, d), (x.tolist(), d[:9000])):
        result = identify(reference, microphone, float(RATE), taps=np.int64(16))
        assert (result.delay, len(result.residual)) == (20, len(microphone))


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([0, np.nan], [0, 0], RATE), {}, r"reference\[1\] is nan"),
        ((np.zeros((4, 2)), np.zeros(4), RATE), {}, "1-D"),
        (([0], [0], 0), {}, "samplerate"),
        (([0], [0], RATE), {"taps": 0}, "taps"),
        (([0], [0], RATE), {"algorithm": "apa"}, "l0-flms"),
        (([0], [0], RATE), {"tapz": 3}, "tapz"),
        (([0], [0], RATE), {"algorithm": "flms", "feature": "lowpas"}, "lowpas"),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(InputError, match=message):
        identify(*arguments, **options)


def test_a_feature_may_be_given_as_an_object(rng):
    x = white(rng, 1)
    result = identify(x, x / 2, RATE, 64, "flms", feature=features.highpass(spacing=2))
    assert result.feature == "highpass:spacing=2"
    for unnamed in (features.bandpass(0.1), features.matrix(np.eye(64))):
        with pytest.raises(InputError, match="cannot be named"):
            Identifier(RATE, 64, "flms", feature=unnamed)


def test_a_refused_block_loses_nothing(rng):
    x = white(rng, 1)
    stream = Identifier(RATE)
    first = stream.process(x[:5000], x[:5000] / 2)
    with pytest.raises(InputError, match="equally long"):
        stream.process(x[:3], x[:4])
    rest = stream.process(x[5000:], x[5000:] / 2), stream.flush()
    assert np.array_equal(np.concatenate([first, *rest]), identify(x, x / 2, RATE).residual)
    with pytest.raises(InputError, match="flushed"):
        stream.process(x, x)


def test_divergence_is_raised_or_shown(rng):
    x = white(rng, 1)
    d = heard(rng, x, scenes.hybrid(rng), 50)
    with pytest.raises(DivergenceError, match="mu"):
        identify(x, d, RATE, 128, "lms", mu=50)
    shown = identify(x, d, RATE, 128, "lms", mu=50, show_divergence=True)
    assert "mu" in shown.diverged
    assert np.isfinite(np.r_[shown.residual, shown.impulse_response, shown.erle_db]).all()


@pytest.mark.parametrize("algorithm", ["auto", "nlms"])
def test_freeze_reset_and_resize(rng, algorithm):
    x, old, new = white(rng, 8), scenes.hybrid(rng), scenes.hybrid(rng)
    d = np.r_[heard(rng, x, old, 400)[: 2 * RATE], heard(rng, x, new, 400)[2 * RATE :]]
    stream = Identifier(RATE, 256, algorithm)
    stream.process(x[between(0, 2)], d[between(0, 2)])
    stream.freeze(True)
    stream.process(x[between(2, 4)], d[between(2, 4)])
    assert misalignment_db(stream.result(), old, 400) < -40
    stream.freeze(False)
    stream.reset()
    assert not stream.result().impulse_response.any()
    stream.process(x[between(4, 6)], d[between(4, 6)])
    stream.configure(FilterSettings(algorithm=algorithm, compare=("flms",), taps=1000))
    assert misalignment_db(stream.result(), new, 400) < -40
    output = stream.process_all(x[between(6, 8)], d[between(6, 8)])
    assert db(output.microphone[:200], output.residuals[0, :200]) > 30
    assert [(r.algorithm, len(r.impulse_response)) for r in stream.results()] == [
        (algorithm, 1000),
        ("flms", 1000),
    ]
    assert all(misalignment_db(result, new, 400) < -40 for result in stream.results())


KERNELS_AFTER_PREPARE = """
import json, sys
import numpy as np
import rtflms

def compiled():
    return {
        f"{name}.{key}": len(value.signatures)
        for name, module in list(sys.modules.items())
        if name.startswith(("rtflms.identification.", "rtflms.dsp."))
        for key, value in vars(module).items()
        if hasattr(value, "signatures") and "no_cpython_wrapper" not in value.targetoptions
    }

rtflms.Identifier(8000).prepare()
before = compiled()
rtflms.identify(*np.load(sys.argv[1]), 8000)
print(json.dumps([before, compiled()]))
"""


def test_prepare_leaves_nothing_to_compile(tmp_path):
    """In a process of its own, since earlier tests have called every kernel in this one."""
    x, d = eventful(0, 100)
    hum = 0.003 * np.sin(2 * np.pi * 50 / 8000 * np.arange(len(d)))
    np.save(tmp_path / "scene.npy", [x, d + hum])
    command = [sys.executable, "-c", KERNELS_AFTER_PREPARE, tmp_path / "scene.npy"]
    before, after = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert before == after
    assert [name for name, signatures in before.items() if signatures > 1] == []
    assert "rtflms.dsp.resampler._interpolate" in before
    assert [name for name, signatures in before.items() if not signatures] == []
