"""Live runs through real sound servers."""

import signal
import time

import numpy as np
import pytest
import servers
import soundfile
from live_runs import live, play
from servers import JACK_DELAY, SAMPLERATE

pytestmark = pytest.mark.xdist_group("sound servers")


@pytest.fixture(scope="module")
def jack():
    with servers.jack() as server:
        yield server


def test_the_loopback_is_one_unit_tap_and_replays_to_the_bit(jack, tmp_path):
    with live(jack, tmp_path, "--seconds", 5, "--blocksize", 256) as run:
        results = run.results()
    assert results.summary["delay_samples"] == pytest.approx(JACK_DELAY, abs=0.01)
    assert results.loopback_error_db() < -60
    assert results.summary["lost_frames"] == 0
    assert soundfile.info(run.take).frames == 5 * SAMPLERATE
    assert np.array_equal(run.replayed().taps, results.taps)


@pytest.mark.parametrize(
    "scenario",
    ["gil_held", "changes_while_running", "slow_disk", "busy_worker", "slow_filter", "fade_out"],
)
def test_audio_stays_whole(jack, tmp_path, scenario):
    play(scenario, jack, tmp_path)


def test_channels_are_routed_as_asked(jack, tmp_path):
    channels = ["--output-channel", 2, "--reference-channel", 2, "--input-channel", 1]
    with live(jack, tmp_path, "--seconds", 2, *channels) as run:
        assert "silent-microphone" in run.results(status=3).codes
    reference, microphone = soundfile.read(run.take)[0].T
    assert not microphone.any()
    assert not reference[:JACK_DELAY].any()
    assert reference[JACK_DELAY + 1 :].all()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda n: n.name)
def test_a_signal_ends_the_run_with_its_results(jack, tmp_path, number):
    with live(jack, tmp_path, "--seconds", 600) as run:
        run.reach(2.5)
        run.process.send_signal(number)
        results = run.results()
    assert results.loopback_error_db() < -30
    assert np.array_equal(run.replayed().taps, results.taps)


def test_being_killed_costs_under_a_second_and_the_rest_replays(jack, tmp_path):
    with live(jack, tmp_path, "--seconds", 600) as run:
        run.reach(0.01)
        time.sleep(4)
        run.process.kill()
    # This reads the length in the header, as an editor would.
    assert soundfile.info(run.take).duration > 3
    assert run.replayed().loopback_error_db() < -30


def exact_delay(frames):
    """The loopback changes no sample, so the last one's value shows where it came from."""
    return np.flatnonzero(frames[::-1, 0] == frames[-1, 1])[0]


def test_a_stall_that_shifts_the_delay_is_followed(tmp_path):
    with servers.pulse() as pulse, live(pulse, tmp_path, "--seconds", 10) as run:
        run.reach(3.5)
        run.process.send_signal(signal.SIGSTOP)
        time.sleep(0.3)
        run.process.send_signal(signal.SIGCONT)
        results = run.results()
    frames, _ = soundfile.read(run.take)
    first_delay, last_delay = exact_delay(frames[: 3 * SAMPLERATE]), exact_delay(frames)
    if first_delay == last_delay:
        pytest.skip("this PulseAudio came through the stall with its delay unchanged")
    assert results.summary["delay_samples"] == pytest.approx(last_delay, abs=0.05)
    assert results.loopback_error_db() < -30
    assert "dropout" in results.codes
    assert np.array_equal(run.replayed().taps, results.taps)


def test_a_named_channel_of_a_stereo_pair_plays_alone(tmp_path):
    options = ["--seconds", 2, "--output-channel", 1, "--reference-channel", 1]
    with servers.pulse(2) as pulse, live(pulse, tmp_path, *options, "--input-channel", 2) as run:
        run.results(status=3)
    assert soundfile.read(run.take)[0].any(axis=0).tolist() == [True, False]
