import numpy as np
import pytest

from rtflms.analysis.curve import FLOOR_DB
from rtflms.analysis.spectrum import log_grid
from rtflms.analysis.uncertainty import measured_at, ribbon_db, uncertainty_db

HZ = log_grid(8000)
UNEVEN_HZ = np.array([0, 49, 50, 51, 1000, 4000.0])


def test_the_ribbon_is_the_gain_plus_and_minus_the_error():
    lower, upper = ribbon_db(np.array([0.0, -20.0]), np.array([-20.0, 0.0]))
    assert lower == pytest.approx([20 * np.log10(0.9), FLOOR_DB])
    assert upper == pytest.approx(20 * np.log10(1.1))


def test_bands_are_read_by_frequency_on_an_uneven_grid():
    hum = UNEVEN_HZ == 50
    unmeasured = HZ[~measured_at(HZ, UNEVEN_HZ, ~hum)]
    assert unmeasured == pytest.approx([49.6, 50.0, 50.4], abs=0.2)
    error_db = uncertainty_db(HZ, UNEVEN_HZ, np.where(hum, 1, 0.01))
    assert HZ[error_db.argmax()] == pytest.approx(50, abs=0.2)
    assert error_db[abs(HZ - 50) > 1] == pytest.approx(-40)


def test_smoothing_spreads_the_errors_power_over_the_band():
    error_db = uncertainty_db(HZ, HZ, np.where(HZ == 1000, 1, 1e-6), octave_fraction=1)
    assert error_db[abs(np.log2(HZ / 1000)) < 0.49] == pytest.approx(-10 * np.log10(97))
    assert error_db[abs(np.log2(HZ / 1000)) > 0.51] == pytest.approx(-120)


def test_no_error_and_an_unbounded_one_give_finite_levels():
    error_db = uncertainty_db(HZ, UNEVEN_HZ, np.where(UNEVEN_HZ < 100, 0, np.inf), 3)
    assert np.isfinite(ribbon_db(np.zeros(len(HZ)), error_db)).all()
