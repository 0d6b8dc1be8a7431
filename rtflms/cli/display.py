"""Find out whether a window can open. Qt, once it has tried and failed, aborts the process."""

import ctypes
import os
import sys


def has_display() -> bool:
    """Whether there is a screen, or a Qt platform that the user chose."""
    if sys.platform in ("win32", "darwin") or os.environ.get("WAYLAND_DISPLAY"):
        return True
    if os.environ.get("QT_QPA_PLATFORM", "") not in ("", "xcb"):
        return True
    return bool(os.environ.get("DISPLAY")) and _x_server_answers()


def _x_server_answers() -> bool:
    """DISPLAY often outlives its server, under tmux, ssh and containers."""
    try:
        xcb = ctypes.CDLL("libxcb.so.1")
    except OSError:
        return False
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    # A connection that works is left open: a server may reset when its last client goes.
    return not xcb.xcb_connection_has_error(connection)
