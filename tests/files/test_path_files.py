import numpy as np
import pytest
import soundfile

from rtflms import Response
from rtflms.files.paths import load_path


@pytest.mark.parametrize(("own", "rate"), [(48_000, 16_000), (8000, 44_100), (44_100, 48_000)])
def test_a_resampled_file_keeps_its_gain_and_delay(tmp_path, own, rate):
    taps = np.r_[1, np.zeros(20), -0.5, 0.25]
    soundfile.write(tmp_path / "path.wav", taps, own, subtype="FLOAT")
    path, hz = load_path(str(tmp_path / "path.wav"), rate), [50, 1000, 3000]
    assert path.samplerate == rate
    assert path.at(hz) == pytest.approx(Response(taps, own).at(hz), abs=1e-3)


def test_a_file_without_a_rate_is_taken_tap_for_tap(tmp_path):
    np.save(tmp_path / "path.npy", [0.5, -2])
    path = load_path(str(tmp_path / "path.npy"), 22_050)
    assert (path.taps.tolist(), path.samplerate, path.offset) == ([0.5, -2], 22_050, 0)


@pytest.mark.parametrize("rate", [None, 16_000, 44_100])
@pytest.mark.parametrize("first", [-47_999, 101])
def test_room_eq_wizards_start_time_places_the_taps(tmp_path, rate, first):
    header = (
        f"{1 / 48_000} // Sample interval (seconds)\n{first / 48_000} // Start time (seconds)\n"
    )
    (tmp_path / "ir.txt").write_text(header + "1\n-0.5\n0.25\n")
    path, hz = load_path(str(tmp_path / "ir.txt"), rate), [50.3, 1000.3, 3000.3]
    assert path.at(hz) == pytest.approx(Response([1, -0.5, 0.25], 48_000, first).at(hz), abs=1e-3)


def test_a_real_export_peaks_where_room_eq_wizard_says(public_data):
    path = load_path(str(public_data / "responses" / "rew_woofer.txt"), None)
    peak = path.offset + np.argmax(abs(path.taps))
    assert 1000 * peak / path.samplerate == pytest.approx(4.78, abs=0.01)
