"""A stand-in for sounddevice on Windows, with the rules of PortAudio 19.7's host APIs.

- Every device is listed under MME, DirectSound and WASAPI. MME cuts names at 31 characters.
- MME and DirectSound report 44.1 kHz, and take the layout from the number of channels opened.
- WASAPI refuses any rate or channel count but the device's own, mono on stereo apart, unless it is
  asked to convert. It drops audio unreported if the latency is short.
- ASIO is there only if SD_ENABLE_ASIO was set before the import.

One loudspeaker of each output is heard on the last channel of each input.
"""

import ctypes
import os
import threading
import time
from types import SimpleNamespace

import numpy as np

DELAY = 1024
HEARD_SPEAKER = {2: "FL", 8: "LFE"}
"""By the output's number of channels."""

_HARDWARE = [
    ("Microphone Array (Realtek High Definition Audio)", 4, 0, 16_000),
    ("Line (USB Audio)", 2, 0, 48_000),
    ("Line (USB Audio)", 1, 0, 32_000),
    ("Speakers (USB Audio)", 0, 2, 48_000),
    ("Receiver (HDMI)", 0, 8, 48_000),
]
_LAYOUTS = {
    1: ["FC"],
    2: ["FL", "FR"],
    4: ["FL", "FR", "BL", "BR"],
    8: ["FL", "FR", "FC", "LFE", "BL", "BR", "SL", "SR"],
}
_HOST_APIS = ["MME", "Windows DirectSound", "Windows WASAPI", "ASIO"]
_MME, _DIRECTSOUND, _WASAPI, _ASIO = range(4)
_POINTER, _NUMBER = ctypes.c_void_p, ctypes.c_ulong
_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int, _POINTER, _POINTER, _NUMBER, _POINTER, _NUMBER, _POINTER)

_rows = [(api, *device) for api in (_MME, _DIRECTSOUND, _WASAPI) for device in _HARDWARE]
if "SD_ENABLE_ASIO" in os.environ:
    _rows.append((_ASIO, "Studio Interface", 2, 2, 44_100))
_devices = [
    {
        "index": index,
        "name": name[:31] if api == _MME else name,
        "hostapi": api,
        "max_input_channels": inputs,
        "max_output_channels": outputs,
        "default_samplerate": float(rate if api == _WASAPI else 44_100),
    }
    for index, (api, name, inputs, outputs, rate) in enumerate(_rows)
]

default = SimpleNamespace(device={"input": 0, "output": 3})
WasapiSettings = SimpleNamespace
_ffi = SimpleNamespace(cast=lambda _, address: address)
_initialized = 1
opened = []


class PortAudioError(Exception):
    pass


def _initialize():
    global _initialized
    _initialized = 1


def _exit_handler():
    global _initialized
    _initialized = 0


def query_devices():
    return _devices


def query_hostapis(api):
    own = [device for device in _devices if device["hostapi"] == api]
    return {"name": _HOST_APIS[api]} | {
        f"default_{side}_device": next(d["index"] for d in own if d[f"max_{side}_channels"])
        for side in ("input", "output")
    }


def _check(side, device, channels, extra_settings, samplerate):
    info = _devices[device]
    has = info[f"max_{side}_channels"]
    if extra_settings and info["hostapi"] != _WASAPI:
        raise PortAudioError("Incompatible host API specific stream info")
    strict = info["hostapi"] == _WASAPI and not (extra_settings and extra_settings.auto_convert)
    if channels > has or (strict and channels != has and (channels, has) != (1, 2)):
        raise PortAudioError("Invalid number of channels")
    if strict and samplerate != info["default_samplerate"]:
        raise PortAudioError("Invalid sample rate")


def check_input_settings(device, channels, dtype, extra_settings, samplerate):
    _check("input", device, channels, extra_settings, samplerate)


def check_output_settings(device, channels, dtype, extra_settings, samplerate):
    _check("output", device, channels, extra_settings, samplerate)


class _StreamBase:
    def __init__(self, kind, *, device, channels, extra_settings, samplerate, latency, **options):
        assert kind == "duplex"
        for side in zip(("input", "output"), device, channels, extra_settings, strict=True):
            _check(*side, samplerate)
        self.input, self.output = (_devices[index] for index in device)
        if self.input["hostapi"] != self.output["hostapi"]:
            raise PortAudioError("Illegal combination of I/O devices")
        short = any(seconds == "high" or seconds < 0.05 for seconds in latency)
        self._drops = short and self.input["hostapi"] == _WASAPI
        self._channels, self._rate, self._options = channels, samplerate, options
        self._thread = threading.Thread(target=self._run, daemon=True)
        self.active = False
        opened.append(self)

    def start(self):
        self.active = True
        self._thread.start()

    def close(self):
        if self.active:
            self.active = False
            self._thread.join()

    def _run(self):
        callback, frames = _CALLBACK(self._options["callback"]), self._options["blocksize"]
        heard, played = (np.zeros((frames, count), np.float32) for count in self._channels)
        speaker = HEARD_SPEAKER[self.output["max_output_channels"]]
        coupling = np.array([name == speaker for name in _LAYOUTS[self._channels[1]]], np.float32)
        air = np.zeros(DELAY, np.float32)
        while self.active:
            if self._channels[0] == self.input["max_input_channels"]:
                heard[:, -1] = 0 if self._drops else air[:frames]
            state = self._options["userdata"]
            callback(heard.ctypes.data, played.ctypes.data, frames, None, 0, state)
            air = np.r_[air[frames:], played @ coupling]
            time.sleep(frames / self._rate / 4)
