import numpy as np
import pytest
from filters.test_recursions import CASES
from hypothesis import given
from hypothesis import strategies as st

from rtflms.errors import InputError
from rtflms.filters import features
from rtflms.filters.systems import SYSTEMS


@pytest.mark.parametrize("taps", [1, 8, 75])
@pytest.mark.parametrize("case", CASES)
def test_a_feature_is_its_dense_matrix(case, taps):
    feature, matrix = CASES[case](taps)
    feature = feature if isinstance(feature, features.Feature) else features.matrix(feature)
    w = np.random.default_rng(0).standard_normal(taps)
    np.testing.assert_allclose(feature.matrix(taps), matrix, atol=1e-12)
    np.testing.assert_allclose(feature.apply(w), matrix @ w, atol=1e-12)


@pytest.mark.parametrize(
    ("feature", "w"),
    [
        (features.lowpass(), SYSTEMS["paper-lowpass"]),
        (features.highpass(), SYSTEMS["paper-highpass"]),
        (features.lowpass(2), SYSTEMS["paper-interpolated-lowpass"]),
        (features.highpass(2), SYSTEMS["paper-interpolated-highpass"]),
        (features.highpass(4), SYSTEMS["paper2-highpass-by-4"]),
        (features.lowpass(nested=2), np.arange(20) ** 2),
        (features.bandpass(1000, 48000), np.cos(2 * np.pi * np.arange(99) / 48 + 1)),
        (features.linear_phase(), [1, 2, 7, 2, 1]),
        (features.antisymmetric(), [1, 2, 0, -2, -1]),
    ],
)
def test_a_feature_vanishes_on_its_own_kind_of_system(feature, w):
    assert 0 < len(feature.apply(w)) < len(w)
    np.testing.assert_allclose(feature.apply(w), 0, atol=1e-12)


def test_the_block_sparse_systems_are_those_of_equations_13_and_14():
    rise = [0.05, 0.1, 0.15, 0.2, 0.25]
    lowpass = np.r_[np.zeros(10), rise, np.full(10, 0.3), rise[::-1], np.zeros(10)]
    np.testing.assert_allclose(SYSTEMS["paper-block-lowpass"], lowpass)
    np.testing.assert_allclose(SYSTEMS["paper-block-highpass"], lowpass * np.tile([-1, 1], 20))


TERMS = st.one_of(
    st.builds(features.lowpass, st.integers(1, 999), st.integers(0, 9)),
    st.builds(features.highpass, st.integers(1, 999), st.integers(0, 9)),
    st.builds(features.bandpass, st.floats(1e-3, 3999), st.just(8000)),
    st.sampled_from([features.linear_phase(), features.antisymmetric()]),
)


@given(st.lists(st.tuples(st.floats(0, 1e20), TERMS), max_size=3))
def test_a_feature_reads_back_from_its_text(terms):
    feature = sum((weight * term for weight, term in terms), features.parse("none"))
    assert features.parse(str(feature), 8000) == feature


@pytest.mark.parametrize(
    ("text", "feature"),
    [
        (" Lowpass : Spacing = 2 , nested=1.0, ", features.lowpass(2, 1)),
        ("linear_phase", features.linear_phase()),
        ("linear phase + highpass", features.linear_phase() + features.highpass()),
        ("bandpass:hz=1e+3+lowpass", features.bandpass(1000, 8000) + features.lowpass()),
        ("lowpass:weight=0.5", np.float64(0.5) * features.lowpass()),
    ],
)
def test_text_as_people_type_it(text, feature):
    assert features.parse(text, 8000) == feature


def test_a_matrix_file_may_have_any_name(tmp_path):
    file = tmp_path / "c++ notes: F.npy"
    np.save(file, np.eye(3, dtype=int))
    feature = features.parse(f"lowpass+{file}:weight=2")
    assert feature.taps == 3
    assert list(feature.apply([1, 2, 4])) == [-1, -2, 1, 2, 4]
    assert str(feature) == f"lowpass+{file}:weight=2"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lowpas", "expected lowpass, highpass.*found 'lowpas'"),
        ("", "expected lowpass"),
        ("lowpass+", "expected lowpass"),
        ("lowpass:space=2", "takes spacing, nested, weight"),
        ("lowpass:nested=1,nested=2", "once each"),
        ("lowpass:spacing", "needs a number"),
        ("lowpass:spacing=1.5", "spacing must be a whole number"),
        ("lowpass:nested=99", "from 0 to 24"),
        ("lowpass:weight=-1", "weight must be"),
        ("lowpass:weight=nan", "weight must be"),
        ("bandpass", "needs its centre frequency"),
        ("bandpass:hz=4000", "below 4000"),
        ("absent.npy", "cannot read absent.npy"),
        ("text.npy", "not a matrix saved by numpy.save"),
        ("objects.npy", "not a matrix saved by numpy.save"),
        ("vector.npy", "2-D"),
    ],
)
def test_bad_text_names_what_is_allowed(text, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.npy").write_text("1 -1 0\n0 1 -1\n")
    np.save("objects.npy", np.array([[{}]]))
    np.save("vector.npy", np.ones(3))
    with pytest.raises(InputError, match=message):
        features.parse(text, 8000)
