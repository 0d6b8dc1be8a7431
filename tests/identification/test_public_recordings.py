"""Real devices. Their delays and drifts were estimated beforehand by cross-correlation."""

import pytest

from benchmarks.scenes import db, echo
from rtflms import identify
from rtflms.files.audio import read_audio


@pytest.fixture
def run(public_data):
    def identify_pair(name):
        (x, rate), (d, _) = (
            read_audio(public_data / "devices" / f"{name}_{side}.wav") for side in ("ref", "mic")
        )
        return x, d, identify(x, d, rate)

    return identify_pair


def test_a_laptop(run):
    result = run("mac_fest")[2]
    assert result.delay == pytest.approx(2612, abs=3)
    assert result.erle_db > 20


def test_a_device_with_two_clocks(run):
    result = run("aec_fest_9mkQ")[2]
    assert result.drift_ppm == pytest.approx(-126, abs=4)  # It wanders, and this is the latest.
    assert result.erle_db > 20


@pytest.mark.parametrize("name", ["aec_fest_yw9v", "aec_fest_5Glx", "aec_fest_0sjD"])
def test_noise_and_distortion_do_not_stretch_the_filter(run, name):
    result = run(name)[2]
    assert len(result.impulse_response) < 0.5 * result.samplerate
    assert "low-coherence" in [finding.code for finding in result.findings]


@pytest.mark.parametrize("name", ["aec_fest_yw9v", "aec_fest_5Glx", "mac_fest"])
def test_a_device_with_one_clock_is_not_resampled(run, name):
    assert run(name)[2].drift_ppm == 0


def test_a_poor_fit_is_no_change_of_path(run):
    assert run("aec_fest_6Sl3")[2].events == ()


def test_a_talker_with_no_echo(run):
    assert run("aec_nest_DLhj")[2].delay is None


def test_a_recorded_sweep(run):
    x, d, result = run("sweep48k")
    assert db(d, d - echo(x, result.impulse_response, result.offset)) > 22
    assert result.findings == ()
