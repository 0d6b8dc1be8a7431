"""A JACK client that stands for a room with 2 loudspeakers and 4 microphones. Run it as a script.

PortAudio shows it as the device "room". Each path is one tap, at a delay and gain of its own.
"""

import ctypes
import ctypes.util
import signal
import sys
import time

import numpy as np

NAME = "room"
# A row for each microphone, and a column for each loudspeaker.
DELAYS = np.array([[0, 311], [37, 240], [150, 96], [1203, 5]])
GAINS = np.array([[0.5, 0.2], [0.4, -0.3], [0.25, 0.45], [-0.1, 0.6]])

_AUDIO = b"32 bit float mono audio"
_NO_START_SERVER, _IS_INPUT, _IS_OUTPUT = 1, 1, 2
_POINTER, _FRAMES, _TEXT, _FLAGS = ctypes.c_void_p, ctypes.c_uint32, ctypes.c_char_p, ctypes.c_ulong
_PROCESS = ctypes.CFUNCTYPE(ctypes.c_int, _FRAMES, _POINTER)


def _library():
    jack = ctypes.CDLL(ctypes.util.find_library("jack"))
    for name, (result, *arguments) in {
        "client_open": (_POINTER, _TEXT, ctypes.c_int, _POINTER),
        "port_register": (_POINTER, _POINTER, _TEXT, _TEXT, _FLAGS, _FLAGS),
        "port_get_buffer": (_POINTER, _POINTER, _FRAMES),
        "set_process_callback": (ctypes.c_int, _POINTER, _PROCESS, _POINTER),
        "activate": (ctypes.c_int, _POINTER),
        "client_close": (ctypes.c_int, _POINTER),
    }.items():
        function = getattr(jack, f"jack_{name}")
        function.restype, function.argtypes = result, arguments
    return jack


def serve():
    """Run until SIGTERM."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    jack = _library()
    client = jack.jack_client_open(NAME.encode(), _NO_START_SERVER, None)
    loudspeakers, microphones = [], []
    memory = int(DELAYS.max())
    played = np.zeros((DELAYS.shape[1], memory), np.float32)

    def samples(port, frames):
        address = jack.jack_port_get_buffer(port, frames)
        return np.frombuffer((ctypes.c_float * frames).from_address(address), np.float32)

    @_PROCESS
    def process(frames, _):
        nonlocal played
        if len(microphones) == len(DELAYS):
            played = np.hstack(
                [played[:, -memory:], [samples(one, frames) for one in loudspeakers]]
            )
            for port, delays, gains in zip(microphones, DELAYS, GAINS, strict=True):
                paths = zip(played, memory - delays, gains, strict=True)
                samples(port, frames)[:] = sum(g * row[at : at + frames] for row, at, g in paths)
        return 0

    jack.jack_set_process_callback(client, process, None)
    jack.jack_activate(client)
    # The ports come last, so that whoever sees them all can connect to them.
    sides = ("speaker", loudspeakers, _IS_INPUT), ("mic", microphones, _IS_OUTPUT)
    for (side, ports, kind), count in zip(sides, DELAYS.shape[::-1], strict=True):
        names = (f"{side}_{n + 1}".encode() for n in range(count))
        ports += [jack.jack_port_register(client, name, _AUDIO, kind, 0) for name in names]
    try:
        while True:
            time.sleep(0.1)
    finally:
        jack.jack_client_close(client)


if __name__ == "__main__":
    serve()
