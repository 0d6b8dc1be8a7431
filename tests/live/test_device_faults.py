"""Devices that will not open, and devices that go away."""

import json
import time

import numpy as np
import pytest
import servers
from live_runs import live, play, rtflms

from rtflms.engine import live_source

pytestmark = pytest.mark.xdist_group("sound servers")

NAME = "rtflms-faults"
JACK_LABEL = "system, JACK Audio Connection Kit"


def refusal(env, *options, status=4):
    done = rtflms(env, "live", "--headless", "--seconds", 1, *options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return " ".join(done.stderr.split())


class TestOpening:
    @pytest.fixture(scope="class")
    @classmethod
    def env(cls):
        """PulseAudio, and JACK with a mono microphone and stereo speakers."""
        with servers.pulse() as pulse, servers.jack(NAME, pulse.env, looped=False) as jack:
            yield jack.env

    @pytest.mark.parametrize(
        ("options", "parts"),
        [
            (
                "--input system --samplerate 44100",
                [f"input '{JACK_LABEL}'", "at 44100 Hz", "Rates that work: 48000 Hz"],
            ),
            (
                "--input system --input-channel 2",
                [f"input '{JACK_LABEL}' has no channel 2", "only channel 1"],
            ),
            (
                "--output system --output-channel 3",
                [f"output '{JACK_LABEL}' has no channel 3", "channels 1 to 2"],
            ),
            (
                "--input system --output pulse",
                ["output 'pulse, ALSA' must share a host API", "Outputs that go with that input"],
            ),
            ("--input alsa", ["'alsa' matches several input devices", "pulse, ALSA"]),
            ("--output nothing", ["No output device matches 'nothing'", JACK_LABEL]),
        ],
    )
    def test_the_message_says_what_was_asked_and_what_would_work(self, env, options, parts):
        message = refusal(env, *options.split())
        assert all(part in message for part in parts), message

    def test_a_mono_microphone_works_with_stereo_speakers_at_their_own_rate(self, env):
        options = ["--input", JACK_LABEL, "--output-channel", 2, "--seconds", 1, "--json"]
        done = rtflms(env, "live", "--headless", *options)
        assert done.returncode == 3, done.stderr
        assert json.loads(done.stdout)["samplerate"] == servers.SAMPLERATE


@pytest.mark.parametrize(
    ("options", "part"),
    [("--stimulus none", "give --reference-channel"), ("--reference-channel 1", "cannot be both")],
)
def test_a_run_with_no_usable_reference_is_refused(tmp_path, options, part):
    assert part in refusal(servers.without_sound(tmp_path), *options.split(), status=2)


def test_no_device(tmp_path):
    env = servers.without_sound(tmp_path)
    message = refusal(env, "--input", "nothing", "--record", tmp_path / "take.wav")
    if "The input devices are" in message:
        pytest.skip("this machine has a sound card")
    assert "There is no input device" in message
    assert not (tmp_path / "take.wav").exists()


def test_no_portaudio(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import ctypes.util\n"
        "find = ctypes.util.find_library\n"
        "ctypes.util.find_library = lambda name: None if 'portaudio' in name else find(name)\n"
    )
    env = servers.without_sound(tmp_path) | {"PYTHONPATH": str(tmp_path)}
    assert "sudo apt install libportaudio2" in refusal(env)


def test_a_server_that_is_frozen_from_the_start():
    with servers.jack(NAME) as jack:
        jack.freeze()
        message = refusal(jack.env, "--input", "system")
    assert "does not answer" in message


@pytest.mark.parametrize("fault", ["kill", "freeze"])
@pytest.mark.parametrize("kind", ["jack", "pulse"])
def test_a_lost_device_ends_the_run_with_status_4_and_all_is_saved(tmp_path, kind, fault):
    server = servers.jack(NAME) if kind == "jack" else servers.pulse()
    with server as server, live(server, tmp_path, "--seconds", 600) as run:
        run.reach(3)
        getattr(server, fault)()
        began = time.monotonic()
        results = run.results(status=4)
        assert time.monotonic() - began < 8
    assert f"'{server.device}, " in run.said
    assert "was lost after" in run.said
    assert results.summary["delay_samples"] > 0
    assert np.array_equal(run.replayed().taps, results.taps)


def test_the_process_stays_usable_while_portaudio_hangs(tmp_path):
    with servers.jack(NAME) as jack:
        play("hung_device", jack, tmp_path)


def test_a_stream_that_portaudio_ends_on_a_healthy_device_is_started_again(tmp_path):
    with servers.pulse() as pulse:
        play("stream_given_up", pulse, tmp_path)


def test_the_watchdog_sees_a_loss_within_2_s_but_not_in_a_pause_of_the_process(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(live_source, "monotonic", lambda: clock[0])
    watchdog = live_source.Watchdog(256 / 48_000)

    def lost_after(seconds, frames):
        clock[0] += seconds
        return watchdog.is_lost(frames)

    assert not any([lost_after(0.01, 256), lost_after(60, 256), lost_after(0.01, 512)])
    verdicts = [lost_after(0.1, 512) for _ in range(20)]
    assert 10 <= verdicts.index(True) < 15
