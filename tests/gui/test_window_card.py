"""When the window may make a sound, and what it remembers. No test here opens a device."""

from dataclasses import replace

import pytest
from PySide6.QtCore import Qt

from rtflms.audio.devices import Device
from rtflms.engine import Configure, Request, Snapshot
from rtflms.errors import DeviceError
from rtflms_gui import runner, window
from rtflms_gui.memory import user_store


@pytest.fixture
def sessions(monkeypatch):
    """Stands in for the engine, and lists the sessions that the window starts."""
    started = []

    class Session:
        def __init__(self, source, settings, **_):
            self.snapshot, self.commands = Snapshot(source, settings, "running"), []

        def send(self, command):
            self.commands.append(command)
            return Request(command)

        def start(self):
            started.append(self)

        def stop(self):
            self.snapshot = replace(self.snapshot, state="finished")

        def wait(self, timeout):
            return True

    monkeypatch.setattr(runner, "Session", Session)
    return started


@pytest.fixture
def card(sessions, open_window):
    """A window that was turned from a loud simulation to the sound card."""
    hands = open_window(level=-6)
    hands.until(lambda: sessions)
    hands.choose_source("Sound card")
    hands.until(lambda: hands.editors["input"].combo.count() > 1)
    hands.until_stopped()
    sessions.clear()
    return hands


def offered(editor):
    return [editor.combo.itemData(index) for index in range(editor.combo.count())]


def test_sound_starts_only_with_start_and_at_the_quiet_default(card, sessions):
    card.pick(card.editors["output"].combo, "Speakers")
    card.pick(card.editors["input"].combo, "Microphone")
    for key, text in (("output_channel", "2"), ("input_channel", "1"), ("reference_channel", "2")):
        card.type(key, text)
    card.qtbot.wait(50)
    assert not sessions
    assert "press Start" in card.taps.placeholder
    card.press("start")
    card.until(lambda: sessions)
    asked = sessions[0].snapshot.settings
    assert (asked.output, asked.input) == ("Speakers, Test API", "Microphone, Test API")
    assert (asked.output_channel, asked.input_channel, asked.reference_channel) == (2, 1, 2)
    assert (asked.level, asked.taps, asked.stimulus) == (-30, None, "pink")


def test_a_level_typed_just_before_start_is_the_one_played(card, sessions):
    box = card.editors["level"].box
    card.window.activateWindow()
    box.setFocus()
    card.until(box.hasFocus)
    box.selectAll()
    card.qtbot.keyClicks(box, "-60")
    card.press("start")
    card.until(lambda: sessions)
    assert sessions[0].snapshot.settings.level == -60


def test_the_level_changes_in_the_run_but_a_new_output_or_preset_stops_it(card, sessions):
    card.press("start")
    card.until(lambda: sessions)
    card.qtbot.keyClick(card.editors["level"].box, Qt.Key.Key_Down)
    assert sessions[0].commands == [Configure(card.window.plan.settings)]
    assert not card.window.menus.actions["rescan"].isEnabled()
    card.pick(card.editors["output"].combo, "Speakers")
    card.until_stopped()
    assert "Press Start" in card.message

    card.press("start")
    card.until(lambda: len(sessions) == 2)
    card.window.menus.presets.actions()[0].trigger()
    card.until_stopped()
    assert len(sessions) == 2
    assert card.window.plan.settings.output == "Speakers, Test API"


def test_a_rescan_finds_a_new_device_and_a_failure_is_a_message(card, monkeypatch):
    assert offered(card.editors["input"]) == [None, "Microphone, Test API"]
    plugged_in = [Device(0, "USB", "Test API", 2, 2, 48000)]
    monkeypatch.setattr(window, "list_devices", lambda rescan: plugged_in if rescan else [])
    card.click(card.window.panel.rescan)
    card.until(lambda: offered(card.editors["output"]) == [None, "USB, Test API"])

    def refuse(rescan):
        raise DeviceError("PortAudio could not be loaded.")

    monkeypatch.setattr(window, "list_devices", refuse)
    card.press("rescan")
    card.until(lambda: "PortAudio" in card.message)


def test_a_device_is_offered_once_until_another_host_api_is_chosen(card):
    apis = ("MME", "Windows WASAPI")
    devices = [Device(0, f"USB #{n}", api, 2, 2, 48000) for api in apis for n in (1, 2)]
    card.window.panel.offer_devices(devices)
    assert offered(card.editors["input"]) == [None, *(device.label for device in devices[2:])]
    card.pick(card.editors["input"].combo, "USB #2")
    assert card.window.plan.settings.input == "USB #2, Windows WASAPI"
    card.click(card.window.panel.source.more)
    card.pick(card.editors["host_api"].combo, "MME")
    assert offered(card.editors["input"]) == [None, "USB #1, MME", "USB #2, MME"]
    assert card.window.plan.settings.host_api == "MME"


def test_layout_and_devices_are_remembered_but_not_the_level(card, open_window):
    card.pick(card.editors["input"].combo, "Microphone")
    card.type("input_channel", "3")
    card.type("level", "-10")
    card.display.splitters["plots"].setSizes([100, 300])
    for key in ("dark", "feature", "side", "controls"):
        card.press(key)
    card.window.close()

    again = open_window(start=False)
    remembered = again.window.plan.settings_of["live"]
    assert (remembered.input, remembered.input_channel) == ("Microphone, Test API", 3)
    assert remembered.level == -30
    assert again.display.power.height() > 2 * again.display.taps.height()
    assert again.display.theme is card.display.theme
    assert again.display.tabs.page is again.display.tabs.feature
    assert not again.display.side.isVisible()
    assert not again.window.panel.isVisible()
    again.press("layout")
    assert again.display.side.isVisible()
    assert again.display.power.height() < 2 * again.display.taps.height()


def test_a_spoilt_memory_is_ignored(open_window):
    store = user_store()
    for key in ("devices/input_channel", "layout/window", "layout/colours", "layout/tab"):
        store.setValue(key, "rubbish")
    store.sync()
    hands = open_window(start=False)
    assert hands.window.plan.settings_of["live"].input_channel is None
    assert hands.window.size().toTuple() == (1280, 720)
