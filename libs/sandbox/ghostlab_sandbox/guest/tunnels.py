"""Joins loopback connections in the sandbox to channels."""

from __future__ import annotations

import contextlib
import socket

from . import frames
from .link import GuestChannel, GuestLink, in_background


def listen(link: GuestLink) -> int:
    """Opens a port, and a channel to the caller for each connection to it."""
    listener = socket.create_server(("127.0.0.1", 0), backlog=128)
    port: int = listener.getsockname()[1]

    def accept() -> None:
        while True:
            connection, _ = listener.accept()
            in_background(join, link.open(port=port), connection)

    in_background(accept)
    return port


def join(channel: GuestChannel, connection: socket.socket) -> None:
    with connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        inward = in_background(_carry_inward, channel, connection)
        with contextlib.suppress(OSError):
            while data := connection.recv(frames.CHUNK):
                channel.write(data)
        channel.send(frames.EOF)
        inward.join()
    channel.close()


def _carry_inward(channel: GuestChannel, connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        for chunk in channel.chunks():
            connection.sendall(chunk)
        connection.shutdown(socket.SHUT_WR)
