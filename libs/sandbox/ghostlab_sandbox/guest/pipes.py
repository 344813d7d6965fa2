"""Reads that do not wait for ever."""

from __future__ import annotations

import io
import os
import sys

if sys.platform == "win32":
    import ctypes
    import msvcrt
    import time

    _NO_WAITING = 0

    def is_readable(pipe: int, seconds: float) -> bool:
        """Windows cannot wait on a pipe, so this looks again and again, less often the longer it is quiet."""
        started, handle, waiting = time.monotonic(), msvcrt.get_osfhandle(pipe), ctypes.c_ulong()
        # The call fails once the other end is closed.
        while ctypes.windll.kernel32.PeekNamedPipe(handle, None, 0, None, ctypes.byref(waiting), None) and not waiting:
            if (quiet := time.monotonic() - started) >= seconds:
                return False
            time.sleep(min(0.001 + quiet / 10, 0.05))
        return True

else:
    import select

    _NO_WAITING = os.O_NONBLOCK

    def is_readable(pipe: int, seconds: float) -> bool:
        """Whether data, or the end, comes within that time."""
        poll = select.poll()
        poll.register(pipe, select.POLLIN)
        return bool(poll.poll(seconds * 1000))


def open_without_waiting(path: str) -> io.BufferedReader:
    """A FIFO that was left in a file's place would otherwise never open."""
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | _NO_WAITING))
