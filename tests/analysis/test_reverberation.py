import numpy as np
import pytest
import soundfile
from loudspeakers import decay

from rtflms import Response, analysis

RATE = 16000


def upper(room, name):
    """A figure in the bands that are wide enough for one noise to stand for all."""
    return getattr(room, name)[room.frequencies_hz >= 1000]


def test_the_figures_of_an_exponential_decay_in_noise(rng):
    rt_s = rng.uniform(0.8, 1.5)
    room = analysis.room(Response(np.pad(decay(rng, RATE, rt_s, 52), (900, 4000)), RATE))
    assert list(room.frequencies_hz) == [63, 125, 250, 500, 1000, 2000, 4000]
    for name, tolerance in (("edt_s", 0.15), ("t20_s", 0.08), ("t30_s", 0.06)):
        assert upper(room, name).mean() == pytest.approx(rt_s, rel=tolerance)
    for name, ms in (("c50_db", 50), ("c80_db", 80)):
        clarity = 10 * np.log10(10 ** (0.006 * ms / rt_s) - 1)
        assert upper(room, name).mean() == pytest.approx(clarity, abs=1.2)
    np.testing.assert_allclose(room.d50, 1 / (1 + 10 ** (-room.c50_db / 10)))
    np.testing.assert_allclose(upper(room, "range_db"), 52, atol=2.5)


@pytest.mark.parametrize(
    ("range_db", "known", "reason"),
    [(40, 2, "T30 needs 45 dB"), (28, 1, "T20 needs 35 dB"), (-20, 0, "")],
)
def test_too_little_range_gives_no_figure_and_a_reason(rng, range_db, known, reason):
    room = analysis.room(Response(decay(rng, RATE, 1, range_db), RATE))
    there = [np.isfinite(upper(room, name)).mean() for name in ("edt_s", "t20_s", "t30_s")]
    assert there == [1] * known + [0] * (3 - known)
    assert all(text and reason in text for text in room.reasons[-3:])


def test_a_band_filters_own_ringing_is_no_reverberation(rng):
    room = analysis.room(Response(np.pad(decay(rng, RATE, 0.1, 90), (0, 10)), RATE), 3)
    assert list(room.frequencies_hz[[0, 1, -1]]) == [50, 63, 6300]
    assert np.isnan(room.t20_s[:4]).all()
    assert np.median(room.t20_s[-5:]) == pytest.approx(0.1, rel=0.15)


@pytest.mark.parametrize("taps", [[1.0], np.zeros(50), [1e30, -1e30]])
def test_what_is_no_room_has_only_reasons(taps):
    room = analysis.room(Response(taps, RATE))
    assert np.isnan(room.t30_s).all()
    assert all(room.reasons)


def test_a_measured_room_agrees_with_a_plain_schroeder_fit(public_data):
    for file in (public_data / "binaural").iterdir():
        ears, rate = soundfile.read(file)
        t30_s = analysis.room(Response(ears[:, 0], rate)).t30_s[4:6]
        assert ((t30_s > 0.25) & (t30_s < 0.32)).all()
