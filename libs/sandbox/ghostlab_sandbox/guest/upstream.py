"""Leads every name to the caller, who plays the web. The sandbox has no route out, so nothing else is within reach."""

from __future__ import annotations

import contextlib
import fcntl
import os
import select
import signal
import socket
import struct

from . import kernel, tunnels
from .frames import UPSTREAM_ADDRESS
from .link import GuestLink, in_background, write_all

_NAME_THE_AUTHORITY = (
    *("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("AWS_CA_BUNDLE", "HTTPLIB2_CA_CERTS", "DENO_CERT", "GIT_SSL_CAINFO"),
)
_SET_INTERFACE_FLAGS, _UP_AND_RUNNING = 0x8914, 0x41
_HEADER_BYTES, _IPV4_RECORD = 12, b"\0\1"


class Interceptor:
    def __init__(self, tools: str, makes_network: bool) -> None:
        """For a process that still has its capabilities, and no thread. Raises an OSError."""
        if makes_network:  # bwrap's belongs to an outer user namespace, in which this process may bind no low port.
            kernel.own_network()
        self._resolver = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        if makes_network:
            fcntl.ioctl(self._resolver, _SET_INTERFACE_FLAGS, struct.pack("16sh22x", b"lo", _UP_AND_RUNNING))
        self._resolver.bind((UPSTREAM_ADDRESS, 53))
        self._listeners = [socket.create_server((UPSTREAM_ADDRESS, port), backlog=128) for port in (80, 443)]
        self._path = os.path.join(tools, "upstream-authority.pem")
        self._authority = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o644)
        self._opened, self._tell_opened = os.pipe()
        signal.signal(signal.SIGIO, lambda *_: os.write(self._tell_opened, b"."))

    def start(self, link: GuestLink, addresses: list[tuple[str | None, int]]) -> dict[str, str]:
        """Returns the variables that make programs trust the caller. A host of None stands for every name."""
        for host, port in addresses:
            with contextlib.suppress(OSError):  # A connection to it is then refused, as to any other.
                self._listeners.append(socket.create_server((host or UPSTREAM_ADDRESS, port), backlog=128))
        for name, text in (
            ("resolv.conf", f"nameserver {UPSTREAM_ADDRESS}\n"),
            ("nsswitch.conf", "hosts: files dns\n"),
        ):
            with open(f"/etc/{name}", "w") as file:
                file.write(text)
        try:
            # Most servers never read the authority. A lease holds up the first that opens it, until it has been made.
            fcntl.fcntl(self._authority, fcntl.F_SETLEASE, fcntl.F_WRLCK)
            fcntl.fcntl(self._authority, fcntl.F_SETOWN, os.getpid())
        except OSError:
            self._write_authority(link)
        in_background(self._serve, link)
        return dict.fromkeys(_NAME_THE_AUTHORITY, self._path)

    def _serve(self, link: GuestLink) -> None:
        sources: list[int | socket.socket] = [self._opened, self._resolver, *self._listeners]
        while True:
            for source in select.select(sources, [], [])[0]:
                # A program's malformed query, or its sudden end, must not stop the others from being served.
                with contextlib.suppress(OSError, IndexError):
                    if source is self._resolver:
                        self._resolve(link)
                    elif isinstance(source, socket.socket):
                        connection, _ = source.accept()
                        in_background(tunnels.join, link.open(upstream_port=source.getsockname()[1]), connection)
                    elif os.read(self._opened, 1):
                        self._write_authority(link)

    def _write_authority(self, link: GuestLink) -> None:
        if (file := self._authority) >= 0:
            self._authority = -1
            write_all(file, b"".join(link.open(authority=True).chunks()))
            os.close(file)

    def _resolve(self, link: GuestLink) -> None:
        query, asker = self._resolver.recvfrom(512)
        labels, end = [], _HEADER_BYTES
        while length := query[end]:
            labels.append(query[end + 1 : end + 1 + length].decode("ascii", "replace"))
            end += 1 + length
        link.open(looked_up=".".join(labels).lower()).close()
        is_answered = query[end + 1 : end + 3] == _IPV4_RECORD
        # It has no lifetime, so that the caller hears of each use of the name.
        answer = struct.pack("!HHHIH", 0xC000 | _HEADER_BYTES, 1, 1, 0, 4) + socket.inet_aton(UPSTREAM_ADDRESS)
        header = query[:2] + struct.pack("!HHHHH", 0x8180, 1, is_answered, 0, 0)
        self._resolver.sendto(header + query[_HEADER_BYTES : end + 5] + answer * is_answered, asker)
