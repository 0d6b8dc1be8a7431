"""SpeexDSP's echo canceller, without its suppressor."""

import ctypes
import ctypes.util

import numpy as np
from scipy import signal

from .scenes import Signal

_SET_SAMPLING_RATE = 24
_FULL_SCALE = 32767


def cancel(x: Signal, d: Signal, rate: int, taps: int) -> Signal:
    """The residual, in frames of 8 ms at 16 kHz and of 5.3 ms at 48 kHz. Channels are columns."""
    name = ctypes.util.find_library("speexdsp")
    if name is None:
        raise SystemExit("SpeexDSP is missing. On Debian: apt-get install libspeexdsp1")
    library, pointer = ctypes.CDLL(name), ctypes.c_void_p
    library.speex_echo_state_init_mc.restype = pointer
    library.speex_echo_cancellation.argtypes = [pointer] * 4
    frame = 128 if rate <= 16000 else 256
    heard, played = (
        np.rint(_FULL_SCALE * np.clip(v, -1, 1)).astype(np.int16, order="C") for v in (d, x)
    )
    left = np.zeros_like(heard)
    state = pointer(library.speex_echo_state_init_mc(frame, taps, heard[0].size, played[0].size))
    library.speex_echo_ctl(state, _SET_SAMPLING_RATE, ctypes.byref(ctypes.c_int(rate)))
    starts = np.arange(0, len(d) - frame + 1, frame)
    addresses = ((v.ctypes.data + starts * v.strides[0]).tolist() for v in (heard, played, left))
    for frames in zip(*addresses, strict=True):
        library.speex_echo_cancellation(state, *frames)
    library.speex_echo_state_destroy(state)
    return left / _FULL_SCALE


def notched(samples: Signal) -> Signal:
    """Through the DC notch that Speex puts on a 16 kHz microphone, so all compete in one band."""
    radius = 0.982
    poles = [1, -2 * radius, radius**2 + 0.7 * (1 - radius) ** 2]
    return signal.lfilter(radius * np.array([1, -2, 1]), poles, samples)
