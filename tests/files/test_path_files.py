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
