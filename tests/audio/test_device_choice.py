"""Choosing among devices as Windows lists them: once for each host API."""

import pytest

from rtflms.audio.devices import Device, choose_devices
from rtflms.errors import DeviceError

DEVICES = [
    Device(0, "Microphone (USB)", "WASAPI", 1, 0, 48_000, default_in_host_api=("input",)),
    Device(1, "Speakers", "WASAPI", 0, 2, 48_000, default_in_host_api=("output",)),
    Device(2, "Microphone (USB)", "MME", 1, 0, 44_100, True, False, ("input",)),
    Device(3, "Speakers", "MME", 0, 2, 44_100, False, True, ("output",)),
    Device(4, "Speakers (HDMI)", "MME", 0, 8, 44_100),
    Device(5, "18", "ASIO", 18, 20, 96_000),
]


@pytest.mark.parametrize(
    ("heard", "played", "indices"),
    [
        (None, None, (2, 3)),
        ("0", None, (0, 1)),
        (None, "Speakers, WASAPI", (0, 1)),
        ("usb wasapi", "speakers", (0, 1)),
        ("microphone", "hdmi", (2, 4)),
        (" 2 ", "Speakers", (2, 3)),
        ("18, ASIO", "18", (5, 5)),
        ("asio", None, (5, 5)),
    ],
)
def test_the_other_side_follows_the_host_api_of_the_one_named(heard, played, indices):
    assert tuple(d.index for d in choose_devices(DEVICES, heard, played, True)) == indices


def test_no_output_is_needed_when_nothing_is_played():
    assert choose_devices(DEVICES[:1], None, None, False) == (DEVICES[0], None)


@pytest.mark.parametrize(
    ("heard", "played", "message"),
    [
        ("microphone", None, r"several input devices.*\n  0: .*WASAPI\n  2: .*MME$"),
        (None, "speakers", r"several output devices.*\n  1: .*\n  3: Speakers, MME$"),
        ("0", "3", r"must share a host API.\nOutputs .*\n  1: .*\nInputs .*\n  2: "),
        ("hdmi", None, r"'Speakers \(HDMI\), MME' has no input channels. The input devices are"),
        (None, "99", r"No output device matches '99'. The output devices are:\n  1: Speakers"),
    ],
)
def test_a_wrong_choice_lists_the_right_ones(heard, played, message):
    with pytest.raises(DeviceError, match=message):
        choose_devices(DEVICES, heard, played, True)
