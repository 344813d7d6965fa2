"""Ports for programs that cannot be told to pick their own."""

import os
import secrets
import socket
from contextlib import suppress


def free_port():
    """From this worker's own thousand, below those that the kernel and `ghostlab up` hand out.

    So nothing takes it before its program listens, or while that restarts.
    """
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    while True:
        port = 10_000 + worker % 10 * 1000 + secrets.randbelow(1000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
