import copy

import numpy as np
import pytest
from filters import block_oracle, oracle
from scipy import signal

from rtflms.filters import NLMS, create, features
from rtflms.settings import FilterSettings

ALGORITHMS = ("nlms", "plms", "flms", "l0-flms")
TAPS, SAMPLES = 512, 40_000
RNG = np.random.default_rng(7)
WHITE = RNG.standard_normal(SAMPLES)
HISS = RNG.standard_normal(SAMPLES)
DENSE = RNG.standard_normal(TAPS) * np.exp(-np.arange(TAPS) / 300)
SPARSE = np.pad(RNG.standard_normal(40) * np.hanning(40), (60, TAPS - 100))
STEPS = np.pad(np.repeat([0.9, -0.3, 0.5, 0.2], 100), (50, TAPS - 450))
RUMBLE = signal.lfilter([1], [1, -0.9], WHITE)
SYLLABLES = RUMBLE * np.maximum(np.sin(np.arange(SAMPLES) / 700), 0.003)


def heard(x, path, snr_db=30):
    echo = signal.fftconvolve(x, path)[: len(x)]
    return echo + echo.std() * 10 ** (-snr_db / 20) * HISS[: len(x)]


def new(algorithm, **settings):
    return create(algorithm, FilterSettings(**settings), TAPS, 16000)


def miss_db(adaptive, path):
    return 20 * np.log10(np.linalg.norm(adaptive.weights - path) / np.linalg.norm(path) + 1e-20)


def learned_db(adaptive, x, path):
    adaptive.process(x, heard(x, path))
    return miss_db(adaptive, path)


@pytest.mark.parametrize(
    ("algorithm", "x", "path", "least_db"),
    [
        ("l0-flms", WHITE, SPARSE, 5),
        ("flms", WHITE, STEPS, 3),
        ("l0-flms", RUMBLE, SPARSE, 5),
        ("flms", WHITE, DENSE, 0),
        ("l0-flms", WHITE, DENSE, 0),
        ("l0-flms", RUMBLE, DENSE, 8),
        ("l0-flms", SYLLABLES, DENSE, 8),
    ],
)
def test_gain_over_nlms(algorithm, x, path, least_db):
    assert learned_db(new("nlms"), x, path) - learned_db(new(algorithm), x, path) >= least_db


@pytest.mark.parametrize("settings", [{"penalty": "l1"}, {"penalty": "reweighted"}, {"step": 1.5}])
def test_other_settings_gain_on_steps_and_lose_little_on_a_dense_path(settings):
    for path, least_db in ((STEPS, 1), (DENSE, -2)):
        plain, ours = (learned_db(new(name, **settings), WHITE, path) for name in ("nlms", "flms"))
        assert plain - ours >= least_db


def test_on_steady_noise_the_step_is_that_of_plain_nlms():
    plain = learned_db(NLMS(TAPS, 0.5), WHITE, DENSE)
    assert learned_db(new("nlms"), WHITE, DENSE) == pytest.approx(plain, abs=0.3)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(("a", "b"), [(2**15, 2**15), (1, 2**-20), (2**-20, 1), (2**-20, 2**-20)])
def test_levels_do_not_matter(algorithm, a, b):
    usual, scaled, d = new(algorithm), new(algorithm), heard(WHITE, STEPS)
    usual.process(WHITE, d)
    scaled.process(a * WHITE, b * d)
    assert miss_db(scaled, usual.weights * b / a) < -60


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("pause", [0, 1e-42, 1e-4])
def test_a_pause_keeps_the_taps(algorithm, pause):
    adaptive, x = new(algorithm), np.where(np.arange(SAMPLES) < 15_000, 1, pause) * WHITE
    assert learned_db(adaptive, x, DENSE) < -30


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("before", [0, 1e-42, 1e-12, 1e-5])
@pytest.mark.parametrize("wait", [20, 20_000])
def test_an_input_that_starts_late_makes_no_burst(algorithm, before, wait):
    adaptive, x = new(algorithm), np.where(np.arange(SAMPLES) < wait, before, 1) * WHITE
    d = heard(x, DENSE)
    assert abs(adaptive.process(x, d)).max() < 2 * abs(d).max()
    assert miss_db(adaptive, DENSE) < -30


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_microphone_that_starts_late_is_learned(algorithm):
    adaptive = new(algorithm)
    adaptive.process(WHITE, heard(WHITE, DENSE) * (np.arange(SAMPLES) > 15_000))
    assert miss_db(adaptive, DENSE) < -30


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_changed_path_is_followed_at_a_much_lower_level(algorithm):
    adaptive = new(algorithm)
    learned_db(adaptive, WHITE, STEPS * 0.5)
    assert learned_db(adaptive, 0.1 * WHITE, DENSE) < -25


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_noiseless_loopback_is_found_exactly(algorithm):
    adaptive = new(algorithm)
    for _ in range(4):
        adaptive.process(WHITE, np.roll(WHITE, 100))
    assert miss_db(adaptive, np.eye(TAPS)[100]) < -100


def test_given_taps_survive_a_first_sample_that_happens_to_be_quiet():
    adaptive, d = new("nlms"), heard(WHITE, DENSE)
    adaptive.weights = DENSE
    adaptive.set_history(WHITE[:1000])
    d[1000] = 0
    adaptive.process(WHITE[1000:1010], d[1000:1010])
    assert miss_db(adaptive, DENSE) < -20


@pytest.mark.parametrize(
    ("algorithm", "feature", "f"),
    [
        ("flms", "auto", None),
        ("l0-flms", "auto", None),
        ("l0-flms", "highpass:spacing=2", oracle.differences(203, 1, 2) / np.sqrt(2)),
    ],
)
def test_it_follows_the_dense_recursion(algorithm, feature, f):
    x, d = RUMBLE[:960], heard(RUMBLE, SPARSE)[:960] + 0.1 * HISS[:960]
    adaptive = create(algorithm, FilterSettings(feature=feature), 203, 8000, "float64")
    errors, w = block_oracle.block_flms(x, d, 203, adaptive.block, f, algorithm == "l0-flms")
    np.testing.assert_allclose(adaptive.process(x, d), errors, rtol=0, atol=1e-6)
    np.testing.assert_allclose(adaptive.weights, w, rtol=0, atol=1e-6)


@pytest.mark.parametrize("taps", [1, 2, 7, 8])
@pytest.mark.parametrize("text", ["lowpass:spacing=2,nested=1", "linear-phase", "antisymmetric"])
def test_a_feature_entry_by_entry_is_the_same_matrix(text, taps):
    feature = features.parse(text)
    rows = feature.terms[0].rows.entries(taps)
    assert np.array_equal(rows.apply(np.eye(taps)), feature.matrix(taps))


def test_the_learned_feature_finds_a_resonance_that_no_fixed_one_does():
    ringing = signal.sosfilt(
        signal.butter(3, [0.44, 0.47], "band", output="sos"), DENSE * np.hanning(TAPS)
    )
    filters = {feature: new("flms", feature=feature) for feature in ("auto", "lowpass", "none")}
    misses = {feature: learned_db(one, WHITE, ringing) for feature, one in filters.items()}
    assert misses["auto"] < min(misses["lowpass"], misses["none"]) - 2
    assert np.std(filters["auto"].learned_feature.apply(ringing)) < 0.1 * np.std(ringing)
    assert filters["lowpass"].learned_feature is None


def test_weak_bands_are_learned_again_after_a_change():
    adaptive = new("flms")
    learned_db(adaptive, RUMBLE, STEPS)
    assert learned_db(adaptive, RUMBLE, DENSE) < -22


@pytest.mark.parametrize("step", [0.5, 1.5])
def test_a_tone_is_cancelled(step):
    tone = np.sin(0.3 * np.arange(SAMPLES))
    d = heard(tone, DENSE)
    assert new("flms", step=step).process(tone, d)[-5000:].std() < 0.1 * d.std()


def test_a_copy_given_its_own_history_in_mid_block_carries_on():
    adaptive, d = new("l0-flms"), heard(WHITE, DENSE)
    adaptive.process(WHITE[:3001], d[:3001])
    twin = copy.copy(adaptive)
    twin.set_history(WHITE[:3001])
    errors = (one.process(WHITE[3001:5000], d[3001:5000]) for one in (adaptive, twin))
    np.testing.assert_allclose(*errors, atol=1e-4)
