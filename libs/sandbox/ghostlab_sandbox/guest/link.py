"""The sandbox's end of the channels, for threads."""

from __future__ import annotations

import itertools
import json
import os
import queue
import threading
from collections.abc import Callable, Iterator

from . import frames
from .pipes import PIPE_SIZE, is_readable


def in_background(function: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


class GuestChannel:
    """Reads and writes like a binary file."""

    def __init__(self, link: GuestLink, number: int) -> None:
        self._link = link
        self._number = number
        self._incoming: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._unread = b""
        self._owed = 0
        self._credit = frames.WINDOW
        self._credited = threading.Condition()
        self._closed = False
        self.on_signal: Callable[[int], None] = lambda number: None

    def send(self, kind: int, payload: bytes = b"") -> None:
        self._link.send(frames.encode(self._number, kind, payload))

    def reply(self, **fields: object) -> None:
        self.send(frames.REPLY, json.dumps(fields).encode())

    def write(self, data: bytes) -> int:
        for start in range(0, len(data), frames.CHUNK):
            chunk = data[start : start + frames.CHUNK]
            with self._credited:
                self._credited.wait_for(lambda: self._closed or self._credit > 0)
                if self._closed:
                    raise BrokenPipeError("the caller closed the channel")
                self._credit -= len(chunk)
            self.send(frames.DATA, chunk)
        return len(data)

    def read(self, size: int = frames.CHUNK) -> bytes:
        if not self._unread:
            self._unread = self._incoming.get()
            if not self._unread:
                self._incoming.put(b"")
            self._owed += len(self._unread)
            if self._owed >= frames.CHUNK:
                self.send(frames.CREDIT, str(self._owed).encode())
                self._owed = 0
        data, self._unread = self._unread[:size], self._unread[size:]
        return data

    def chunks(self) -> Iterator[bytes]:
        return iter(self.read, b"")

    def close(self) -> None:
        self.send(frames.CLOSE)
        self.receive(frames.CLOSE, b"")

    def receive(self, kind: int, payload: bytes) -> None:
        if kind in (frames.DATA, frames.EOF):
            self._incoming.put(payload)
        elif kind == frames.SIGNAL:
            self.on_signal(int(payload))
        elif kind == frames.CREDIT:
            with self._credited:
                self._credit += int(payload)
                self._credited.notify_all()
        elif kind == frames.CLOSE:
            self._link.channels.pop(self._number, None)
            self._incoming.put(b"")
            with self._credited:
                self._closed = True
                self._credited.notify_all()


class GuestLink:
    """Frames on stdin and stdout. The caller opens odd channels, and the sandbox even ones."""

    def __init__(self) -> None:
        self.channels: dict[int, GuestChannel] = {}
        self._numbers = itertools.count(2, 2)
        self._sending = threading.Lock()

    def send(self, frame: bytes) -> None:
        with self._sending:
            write_all(1, frame)

    def open(self, **request: object) -> GuestChannel:
        channel = self._add(next(self._numbers))
        channel.send(frames.OPEN, json.dumps(request).encode())
        return channel

    def requests(self) -> Iterator[tuple[GuestChannel, bytes]]:
        """Each channel that the caller opens, with its request, until the caller is gone."""
        decoder = frames.Decoder()
        while is_readable(0, frames.SILENCE_SECONDS) and (data := os.read(0, PIPE_SIZE)):
            for number, kind, payload in decoder.feed(data):
                if kind == frames.OPEN:
                    yield self._add(number), payload
                elif channel := self.channels.get(number):
                    channel.receive(kind, payload)

    def _add(self, number: int) -> GuestChannel:
        channel = self.channels[number] = GuestChannel(self, number)
        return channel
