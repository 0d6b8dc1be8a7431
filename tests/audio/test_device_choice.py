"""Choosing among devices as Windows lists them: once for each host API."""

import pytest

from rtflms.audio.device_choice import choose_devices
from rtflms.audio.devices import WASAPI, Device
from rtflms.errors import DeviceError

DEVICES = [
    Device(0, "Microphone (USB)", "MME", 1, 0, 44_100, True, False, ("input",)),
    Device(1, "Speakers", "MME", 0, 2, 44_100, False, True, ("output",)),
    Device(2, "Speakers (HDMI)", "MME", 0, 8, 44_100),
    Device(3, "18", "ASIO", 18, 20, 96_000),
    Device(4, "Speakers (USB) [Loopback]", WASAPI, 2, 0, 48_000),
    Device(5, "Microphone (USB)", WASAPI, 1, 0, 48_000, default_in_host_api=("input",)),
    Device(6, "Microphone (Webcam)", WASAPI, 1, 0, 16_000),
    Device(7, "Speakers", WASAPI, 0, 2, 48_000, default_in_host_api=("output",)),
]


@pytest.mark.parametrize(
    ("heard", "played", "host_api", "indices"),
    [
        (None, None, None, (5, 7)),
        ("usb", "speakers", None, (5, 7)),
        ("Microphone (USB)", None, None, (5, 7)),
        ("loopback", None, None, (4, 7)),
        ("usb", "speakers", "mme", (0, 1)),
        (None, None, "asio", (3, 3)),
        ("0", None, None, (0, 1)),
        (None, "Speakers, MME", None, (0, 1)),
        ("usb mme", "speakers", None, (0, 1)),
        ("microphone", "hdmi", None, (0, 2)),
        (" 0 ", "Speakers", None, (0, 1)),
        ("18, ASIO", "18", None, (3, 3)),
    ],
)
def test_the_best_host_api_that_has_both_is_taken(heard, played, host_api, indices):
    choice = choose_devices(DEVICES, heard, played, True, host_api)
    assert (choice.input.index, choice.output.index) == indices


def test_without_wasapi_the_systems_default_is_best():
    assert choose_devices(DEVICES[3::-1], None, None, True).host_apis == ["MME", "ASIO"]


def test_no_output_is_needed_when_nothing_is_played():
    assert choose_devices(DEVICES[:1], None, None, False)[:2] == (DEVICES[0], None)


@pytest.mark.parametrize(
    ("heard", "played", "host_api", "message"),
    [
        ("microphone", None, None, r"several input devices.*\n  5: .*\n  6: .*WASAPI$"),
        ("5", "1", None, r"must share a host API.\nOutputs .*\n  7: .*\nInputs .*\n  0: "),
        ("hdmi", None, None, r"'Speakers \(HDMI\), MME' has no input channels. The input devices"),
        (None, "99", None, r"No output device matches '99'. .*\n  7: Speakers, .*\n  2: "),
        (None, None, "jack", "matches 'jack'. Give one of: Windows WASAPI, MME, ASIO"),
        (None, None, "as", "Several host APIs match 'as'. Give one of: Windows WASAPI, ASIO"),
    ],
)
def test_a_wrong_choice_lists_the_right_ones(heard, played, host_api, message):
    with pytest.raises(DeviceError, match=message):
        choose_devices(DEVICES, heard, played, True, host_api)
