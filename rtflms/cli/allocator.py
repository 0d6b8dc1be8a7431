"""Giving large blocks of memory back as soon as they are free."""

import ctypes
import platform

# glibc's M_MMAP_THRESHOLD, and the size in bytes from which a block is given back.
_PARAMETER, _LARGE = -3, 1 << 18


def keep_little() -> None:
    """glibc would keep the most that each thread has ever used. Fresh pages cost a solve time."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_PARAMETER, _LARGE)
