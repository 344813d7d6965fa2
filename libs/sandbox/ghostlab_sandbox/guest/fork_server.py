"""Forks a supervisor for each three streams that arrive on stdin, a socket.

Each fork reads a line that says which sandbox to enter, if any, and answers with its process id. This process never
reads such a line, so a fork holds nothing of another sandbox.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import signal
import socket
import sys

from . import enter_bwrap, leave_root, start

# Within bwrap, a fork no longer finds this package where it was.
_IMPORTED_LATE = ("shutil", "tarfile", ".namespace", ".tunnels", ".upstream")


def main() -> None:
    for name in _IMPORTED_LATE:
        importlib.import_module(name, __package__)
    leave_root.prepare_for_forks()
    signal.signal(signal.SIGCHLD, lambda *_: _reap(os.WNOHANG))
    orders = socket.socket(fileno=os.dup(0))
    while streams := socket.recv_fds(orders, 1, 3)[1]:
        if os.fork() == 0:
            orders.close()
            return _become_supervisor(streams)
        for stream in streams:
            os.close(stream)
    return _reap(0)


def _become_supervisor(streams: list[int]) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setsid()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sandbox = json.loads(sys.stdin.buffer.readline() or sys.exit())
    os.write(1, b"%d\n" % os.getpid())
    if sandbox:
        enter_bwrap.enter(**sandbox)
    start.main()


def _reap(options: int) -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass
