"""Loopback connections between a sandbox and its caller."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable, Coroutine
from fnmatch import fnmatchcase
from typing import Any

from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import GhostlabError
from ghostlab_sandbox.channels import Channel, Link
from ghostlab_sandbox.guest import frames

SocketStreams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
Dialer = Callable[[Channel], Awaitable[SocketStreams]]
OnContact = Callable[[Channel, JsonObject], None]

_LONGEST_PROXY_REQUEST = 16 * 1024
# A wildcard also matches a NUL, at which the resolver would take the name to end.
_DESTINATION = re.compile(r"[\w.-]+:\d{1,5}", re.ASCII)


class Tunnels:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._dialers: dict[int, Dialer] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self.on_contact: OnContact = lambda channel, request: channel.close()
        """For whatever else the sandbox opens than a connection to a tunnel."""
        link.on_open = self._accept

    async def outward(self, dial: Dialer) -> int:
        """A port in the sandbox, each connection to which is joined to one that `dial` makes."""
        port: int = (await self._link.open("listen").reply())["port"]
        self._dialers[port] = dial
        return port

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _accept(self, channel: Channel, request: JsonObject) -> None:
        if "port" in request:
            self.start(self._dial_and_join(channel, request["port"]))
        else:
            self.on_contact(channel, request)

    async def _dial_and_join(self, channel: Channel, port: int) -> None:
        try:
            await _join(channel, await self._dialers[port](channel))
        except (OSError, KeyError, GhostlabError):
            channel.close()

    def start(self, connection: Coroutine[Any, Any, None]) -> None:
        """It ends with the sandbox."""
        self._tasks.add(task := asyncio.create_task(connection))
        task.add_done_callback(self._tasks.discard)


def https_proxy(allowed_hosts: list[str], note: Callable[[str], None]) -> Dialer:
    """Answers CONNECT requests for the allowed hosts. A host with no port stands for its port 443."""
    patterns = [host.lower() if ":" in host else f"{host.lower()}:443" for host in allowed_hosts]

    async def dial(channel: Channel) -> SocketStreams:
        head = b""
        while b"\r\n\r\n" not in head and len(head) < _LONGEST_PROXY_REQUEST and (data := await channel.read()):
            head += data
        method, _, rest = head.decode("ascii", errors="replace").partition(" ")
        destination = rest.partition(" ")[0].lower()
        host, _, port = destination.rpartition(":")
        is_allowed = _DESTINATION.fullmatch(destination) and any(fnmatchcase(destination, p) for p in patterns)
        if method != "CONNECT" or not is_allowed:
            note(f"refused a connection to {destination[:200]!r}: not in allowed_hosts")
            await channel.write(b"HTTP/1.1 403 Not in sandbox.allowed_hosts\r\nContent-Length: 0\r\n\r\n")
            raise ConnectionRefusedError(destination)
        streams = await asyncio.open_connection(host, int(port))
        await channel.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        return streams

    return dial


async def _join(channel: Channel, streams: SocketStreams) -> None:
    reader, writer = streams
    to_sandbox = asyncio.create_task(_carry_to_sandbox(reader, channel))
    try:
        with contextlib.suppress(OSError, GhostlabError):
            async for data in channel.chunks():
                writer.write(data)
                await writer.drain()
            if not channel.closed:
                writer.write_eof()
                await to_sandbox
    finally:
        to_sandbox.cancel()
        writer.close()
        channel.close()


async def _carry_to_sandbox(reader: asyncio.StreamReader, channel: Channel) -> None:
    with contextlib.suppress(OSError, GhostlabError):
        while not channel.closed and (data := await reader.read(frames.CHUNK)):
            await channel.write(data)
    channel.send(frames.EOF)
