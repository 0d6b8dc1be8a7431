"""Live runs through real sound servers."""

import signal
import time

import numpy as np
import pytest
import servers
import soundfile
from jack_room import DELAYS, GAINS
from live_runs import live, play
from servers import JACK_DELAY, SAMPLERATE
from sessions import wait_for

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


def test_two_loudspeakers_and_four_microphones_at_once(jack, tmp_path):
    options = "--seconds", 4, "--output-channel", "2,1", "--input-channel", "1-4"
    with servers.room(jack) as room, live(room, tmp_path, *options) as run:
        results = run.results()
    assert results.summary["lost_frames"] == 0
    assert soundfile.info(run.take).channels == 6
    truth = np.zeros_like(results.taps)
    for path in results.summary["paths"]:
        place = path["microphone"] - 1, path["loudspeaker"] - 1
        delay = JACK_DELAY + DELAYS[place]
        assert path["delay_samples"] == pytest.approx(delay, abs=0.01)
        truth[delay - results.summary["offset_samples"], path["wav_channel"] - 1] = GAINS[place]
    assert truth.any(axis=0).tolist() == [True] * 8
    assert np.linalg.norm(results.taps - truth, axis=0).max() < 1e-3
    assert np.array_equal(run.replayed().taps, results.taps)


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
        # By the audio's own clock: on a busy machine the server's runs behind the wall's.
        heard = wait_for(lambda: run.reported_seconds > 3 and run.reported_seconds)
        run.process.kill()
    # This reads the length in the header, as an editor would.
    assert soundfile.info(run.take).duration > heard - 1
    assert run.replayed().loopback_error_db() < -30


def steady_delay(frames, seconds):
    """The delay at which the last seconds are an exact loopback, if there is one."""
    reference, microphone = frames.T
    tail = microphone[-round(seconds * SAMPLERATE) :]
    for delay in np.flatnonzero(reference[::-1][:SAMPLERATE] == tail[-1]):
        if np.array_equal(reference[: len(reference) - delay][-len(tail) :], tail):
            return delay
    return None


def stalled_run(folder):
    """A run with its results and last delay, if the stall shifted that and it then held for 4 s."""
    folder.mkdir()
    with servers.pulse() as pulse, live(pulse, folder, "--seconds", 10) as run:
        run.reach(3.5)
        run.process.send_signal(signal.SIGSTOP)
        time.sleep(0.3)
        run.process.send_signal(signal.SIGCONT)
        results = run.results()
    frames, _ = soundfile.read(run.take)
    first, last = steady_delay(frames[: 3 * SAMPLERATE], 0.25), steady_delay(frames, 4)
    return (run, results, last) if None not in (first, last) and first != last else None


def test_a_stall_that_shifts_the_delay_is_followed(tmp_path):
    # On a busy machine PulseAudio also slips by itself, and can do so too late to be followed.
    # Whether a run counts is judged from its audio alone, never from its result.
    stalled = next(filter(None, (stalled_run(tmp_path / name) for name in "abc")), None)
    if stalled is None:
        pytest.skip("three stalls of this PulseAudio gave no new delay that held")
    run, results, last_delay = stalled
    assert results.summary["delay_samples"] == pytest.approx(last_delay, abs=0.05)
    assert results.loopback_error_db() < -30
    assert "dropout" in results.codes
    assert np.array_equal(run.replayed().taps, results.taps)


def test_a_named_channel_of_a_stereo_pair_plays_alone(tmp_path):
    options = ["--seconds", 2, "--output-channel", 1, "--reference-channel", 1]
    with servers.pulse(2) as pulse, live(pulse, tmp_path, *options, "--input-channel", 2) as run:
        run.results(status=3)
    assert soundfile.read(run.take)[0].any(axis=0).tolist() == [True, False]
