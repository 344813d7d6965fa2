"""The caller's end of the channels to a sandbox."""

import asyncio
import itertools
import json
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import GhostlabError
from ghostlab_sandbox.guest import frames


class Channel:
    def __init__(self, link: "Link", number: int) -> None:
        self.link = link
        self._number = number
        self._data: deque[bytes] = deque()
        self._owed = 0
        self._credit = frames.WINDOW
        self._at_eof = False
        self._news = asyncio.Event()
        self.closed = False
        self.replies: list[JsonObject] = []
        self.on_stderr: Callable[[bytes], None] = lambda data: None

    def send(self, kind: int, payload: bytes = b"") -> None:
        if not self.closed:
            self.link.send(frames.encode(self._number, kind, payload))

    async def write(self, data: bytes) -> None:
        """Data for a channel that the sandbox has closed is dropped."""
        for start in range(0, len(data), frames.CHUNK):
            await self._until(lambda: self._credit > 0)
            chunk = data[start : start + frames.CHUNK]
            self._credit -= len(chunk)
            self.send(frames.DATA, chunk)

    async def read(self) -> bytes:
        await self._until(lambda: bool(self._data) or self._at_eof)
        data = self._data.popleft() if self._data else b""
        self._owed += len(data)
        if self._owed >= frames.CHUNK:
            self.send(frames.CREDIT, str(self._owed).encode())
            self._owed = 0
        return data

    async def chunks(self) -> AsyncIterator[bytes]:
        while data := await self.read():
            yield data

    async def reply(self, index: int = 0) -> JsonObject:
        """Raises the OSError that the operation met in the sandbox, if it met one."""
        await self._until(lambda: len(self.replies) > index)
        reply = self.replies[index]
        if "error" in reply:
            raise OSError(reply.get("errno"), reply["error"], reply.get("filename"))
        return reply

    def close(self) -> None:
        self.send(frames.CLOSE)
        self.receive(frames.CLOSE, b"")

    def receive(self, kind: int, payload: bytes) -> None:
        match kind:
            case frames.DATA:
                self._data.append(payload)
            case frames.EOF:
                self._at_eof = True
            case frames.CREDIT:
                self._credit += int(payload)
            case frames.REPLY:
                self.replies.append(json.loads(payload))
            case frames.STDERR:
                self.on_stderr(payload)
            case frames.CLOSE:
                self.closed = True
                self.link.channels.pop(self._number, None)
        self.wake()

    def wake(self) -> None:
        self._news.set()

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not (self.closed or condition()):
            self.link.raise_if_failed()
            self._news.clear()
            await self._news.wait()


class Link:
    """Turns channels into frames for `send`, and the frames given to `receive` back into channels."""

    def __init__(
        self, send: Callable[[bytes], None], confirm: Callable[[float], Awaitable[None]] | None = None
    ) -> None:
        self.send = send
        self._confirm_timeout = confirm
        self.channels: dict[int, Channel] = {}
        self.failure: GhostlabError | None = None
        self.on_open: Callable[[Channel, JsonObject], None] = lambda channel, request: channel.close()
        self._numbers = itertools.count(1, 2)
        self._decoder = frames.Decoder()

    def open(self, operation: str, **arguments: Any) -> Channel:
        self.raise_if_failed()
        channel = self._add(next(self._numbers))
        channel.send(frames.OPEN, json.dumps({"operation": operation, **arguments}).encode())
        return channel

    def receive(self, data: bytes) -> None:
        for number, kind, payload in self._decoder.feed(data):
            if kind == frames.OPEN:
                self.on_open(self._add(number), json.loads(payload))
            elif channel := self.channels.get(number):
                channel.receive(kind, payload)

    async def confirm_timeout(self, seconds: float) -> None:
        if self._confirm_timeout:
            await self._confirm_timeout(seconds)

    async def keep_alive(self) -> None:
        while True:
            await asyncio.sleep(frames.SILENCE_SECONDS / 8)
            self.send(frames.encode(0, frames.EOF))

    def fail(self, failure: GhostlabError) -> None:
        self.failure = self.failure or failure
        for channel in self.channels.values():
            channel.wake()

    def raise_if_failed(self) -> None:
        if self.failure:
            raise type(self.failure)(*self.failure.args)

    def _add(self, number: int) -> Channel:
        channel = self.channels[number] = Channel(self, number)
        return channel
