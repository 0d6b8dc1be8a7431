"""`devices` and `live` against a stand-in for PortAudio that is as strict as Windows."""

import functools
import importlib
import os
import shlex
import sys
from pathlib import Path

import pytest

from rtflms.audio import portaudio
from rtflms.audio.connection import plan_connection
from rtflms.errors import DeviceError, InputError
from rtflms.settings import Settings

ARRAY = "Microphone Array (Realtek High Definition Audio)"


@pytest.fixture(autouse=True)
def windows(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).with_name("windows"))
    monkeypatch.delitem(sys.modules, "sounddevice", raising=False)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    os.environ.pop("SD_ENABLE_ASIO", None)
    load = functools.partial(portaudio._load, lambda: importlib.import_module("sounddevice"))
    monkeypatch.setattr(portaudio, "_sounddevice", functools.cache(load))
    yield portaudio._sounddevice()
    del sys.modules["sounddevice"]


@pytest.mark.parametrize(
    ("flags", "indices", "rate"),
    [
        ("--input 'USB #1' --output USB --input-channel 2", (11, 13), 48_000),
        ("--input 'Line (USB Audio) #2' --output 'Speakers (USB Audio)'", (12, 13), 32_000),
        ("--input-channel 4 --output HDMI --output-channel 4", (10, 14), 16_000),
        ("--input-channel 4 --samplerate 8000", (10, 13), 8000),
        (
            f"--host-api mme --input '{ARRAY}' --input-channel 4 --output HDMI --output-channel 4",
            (0, 4),
            16_000,
        ),
        (f"--input '{ARRAY[:31]}, MME' --input-channel 4", (0, 3), 16_000),
        ("--host-api asio --input-channel 2 --samplerate 8000", (15, 15), 8000),
    ],
)
def test_the_path_is_found_on_the_devices_that_were_meant(command, windows, flags, indices, rate):
    outcome = command("live", "--headless", "--json", "--seconds", 2, *shlex.split(flags))
    assert outcome.status == 0, outcome.err
    (stream,) = windows.opened
    assert (stream.input["index"], stream.output["index"]) == indices
    assert outcome.json["samplerate"] == rate
    assert outcome.json["delay_samples"] == pytest.approx(windows.DELAY, abs=0.05)


def test_it_says_which_host_api_it_chose_and_what_is_resampled(command):
    said = command("live", "--headless", "--seconds", 0.1).err
    assert f"Using input '{ARRAY}, Windows WASAPI' with output 'Speakers" in said
    assert "at 16000 Hz. Windows resamples the output, which runs at 48000 Hz." in said


def test_two_devices_with_one_name_are_never_guessed_between(command):
    outcome = command("live", "--headless", "--input", "Line (USB Audio)")
    assert outcome.status == 4
    assert "\n  11: Line (USB Audio) #1, Windows WASAPI\n  12: Line (USB Audio) #2," in outcome.err


def test_the_list_has_whole_names_and_real_rates_and_asio_only_when_asked(command):
    listed = command("devices", "--json").json
    assert (listed[0]["name"], listed[0]["default_samplerate"]) == (ARRAY, 16_000)
    assert "ASIO" not in {device["host_api"] for device in listed}
    rows = [row.split() for row in command("devices").out.splitlines()]
    assert [row[0] for row in rows if row[-1] in ("input", "output")] == ["10", "13"]
    (device,) = command("devices", "--host-api", "asio", "--json").json
    assert device["name"] == "Studio Interface"


@pytest.mark.parametrize(
    ("named", "signals", "loudspeakers", "outputs"),
    [
        ({}, (1,), (1,), ((0, 1),)),
        ({}, (1, 1, 0, 4), (1, 4), ((0, 1), (3,))),
        ({"output_channel": (4, 2)}, (1, 2), (4, 2), ((3,), (1,))),
        ({"output_channel": (3, 4)}, (1, 1), (3,), ((2, 3),)),
        ({"reference_channel": (3, 4)}, (1, 2), (3, 4), ((0,), (1,))),
    ],
)
def test_each_signal_goes_to_its_outputs(named, signals, loudspeakers, outputs):
    connection = plan_connection(Settings(output="HDMI", input_channel=(2, 1), **named), signals)
    assert connection.layout == (loudspeakers, (2, 1))
    assert (connection.routing.loudspeakers, connection.routing.microphones) == (outputs, (1, 0))


def test_signals_with_no_output_or_no_reference_are_refused():
    with pytest.raises(DeviceError, match=r"stimulus has 3 channels, and the output .* only 2"):
        plan_connection(Settings(), (1, 2, 3))
    with pytest.raises(InputError, match="needs an input for each, not 1"):
        plan_connection(Settings(output_channel=(1, 2), reference_channel=2), (1, 2))
