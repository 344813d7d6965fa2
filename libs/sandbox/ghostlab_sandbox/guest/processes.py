"""Carries the streams of the caller's programs."""

from __future__ import annotations

import contextlib
import os
import queue
import subprocess
import threading
import time
from collections.abc import Callable, Iterator

from . import frames
from .link import GuestChannel, in_background, write_all
from .pipes import PIPE_SIZE, is_readable

_GRACE_SECONDS = 0.2
_STDERR_PAUSE_SECONDS = 0.02


def carry_streams(
    channel: GuestChannel, child: subprocess.Popen[bytes], exit_code: queue.SimpleQueue[int], stderr_limit: int
) -> None:
    """Returns when the child has ended and the caller has all that it wrote."""
    assert child.stdout and child.stderr
    exited = threading.Event()
    in_background(_carry_stdin, channel, child)
    log = _Stderr(channel, child.stderr.fileno(), stderr_limit)
    stdout = in_background(_carry_stdout, channel, child.stdout.fileno(), exited, log)
    stderr = in_background(log.carry, exited)
    channel.reply()
    code = exit_code.get()
    exited.set()
    stderr.join()
    channel.reply(exit_code=code)
    stdout.join()
    child.stdout.close()
    child.stderr.close()


def _output(pipe: int, exited: threading.Event, read: Callable[[], bytes]) -> Iterator[bytes]:
    """What comes out of the pipe, then b"" each time it is quiet.

    A background process may hold the pipe for ever, so after the exit only what a pipe can hold is still read.
    """
    reads_left = 16
    while reads_left:
        was_running = not exited.is_set()
        if is_readable(pipe, _GRACE_SECONDS):
            try:
                data = read()
            except BlockingIOError:  # Another thread was quicker.
                continue
            if not data:
                return
            yield data
            reads_left -= not was_running
        elif was_running:
            yield b""
        else:
            return


def _carry_stdin(channel: GuestChannel, child: subprocess.Popen[bytes]) -> None:
    assert child.stdin
    with child.stdin:
        for chunk in channel.chunks():
            with contextlib.suppress(OSError):  # The child has closed its end.
                write_all(child.stdin.fileno(), chunk)


def _carry_stdout(channel: GuestChannel, pipe: int, exited: threading.Event, stderr: _Stderr) -> None:
    with contextlib.suppress(BrokenPipeError):
        for data in _output(pipe, exited, lambda: os.read(pipe, PIPE_SIZE)):
            stderr.catch_up()
            channel.write(data)
        channel.send(frames.EOF)


class _Stderr:
    """Never blocks the child, and sends only the end of a flood."""

    def __init__(self, channel: GuestChannel, pipe: int, limit: int) -> None:
        self._channel = channel
        self._pipe = pipe
        self._limit = limit
        self._unsent = b""
        self._sent_at = 0.0
        self._lock = threading.Lock()

    def carry(self, exited: threading.Event) -> None:
        for _ in _output(self._pipe, exited, self._read):
            if time.monotonic() - self._sent_at > _STDERR_PAUSE_SECONDS:
                self._send()
        self._send()

    def catch_up(self) -> None:
        """Sends all that has been written so far, so that a reply never overtakes the log that explains it."""
        with contextlib.suppress(BlockingIOError):
            self._read()
        self._send()

    def _read(self) -> bytes:
        with self._lock:
            if not is_readable(self._pipe, 0):
                raise BlockingIOError
            data = os.read(self._pipe, PIPE_SIZE)
            self._unsent = (self._unsent + data)[-self._limit :]
        return data

    def _send(self) -> None:
        with self._lock:
            if self._unsent:
                self._channel.send(frames.STDERR, self._unsent)
                self._unsent, self._sent_at = b"", time.monotonic()
