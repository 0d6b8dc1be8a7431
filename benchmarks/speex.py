"""SpeexDSP's echo canceller, without its suppressor."""

import ctypes
import ctypes.util

import numpy as np
from scipy import signal

from .scenes import Signal

_SET_SAMPLING_RATE = 24
_FULL_SCALE = 32767


def cancel(x: Signal, d: Signal, rate: int, taps: int) -> Signal:
    """The residual, in frames of 8 ms at 16 kHz and of 5.3 ms at 48 kHz."""
    name = ctypes.util.find_library("speexdsp")
    if name is None:
        raise SystemExit("SpeexDSP is missing. On Debian: apt-get install libspeexdsp1")
    library, pointer = ctypes.CDLL(name), ctypes.c_void_p
    library.speex_echo_state_init.restype = pointer
    library.speex_echo_cancellation.argtypes = [pointer] * 4
    frame = 128 if rate <= 16000 else 256
    state = pointer(library.speex_echo_state_init(frame, taps))
    library.speex_echo_ctl(state, _SET_SAMPLING_RATE, ctypes.byref(ctypes.c_int(rate)))
    rows = np.rint(_FULL_SCALE * np.clip([d, x, 0 * d], -1, 1)).astype(np.int16)
    heard, played, left = (row.ctypes.data for row in rows)
    for at in range(0, 2 * (len(d) - frame + 1), 2 * frame):
        library.speex_echo_cancellation(state, heard + at, played + at, left + at)
    library.speex_echo_state_destroy(state)
    return rows[2] / _FULL_SCALE


def notched(samples: Signal) -> Signal:
    """Through the DC notch that Speex puts on a 16 kHz microphone, so all compete in one band."""
    radius = 0.982
    poles = [1, -2 * radius, radius**2 + 0.7 * (1 - radius) ** 2]
    return signal.lfilter(radius * np.array([1, -2, 1]), poles, samples)
