"""Forks a supervisor for each three streams that arrive on stdin, a socket. Each first writes its process id."""

from __future__ import annotations

import contextlib
import importlib
import os
import signal
import socket

from . import start

_OFTEN_NEEDED = ("shutil", "tarfile", f"{__package__}.tunnels")


def main() -> None:
    for name in _OFTEN_NEEDED:
        importlib.import_module(name)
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
    os.write(1, b"%d\n" % os.getpid())
    start.main()


def _reap(options: int) -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass
