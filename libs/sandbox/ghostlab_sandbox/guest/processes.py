"""Starts the caller's programs and carries their streams."""

from __future__ import annotations

import contextlib
import os
import queue
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator

from . import frames, kernel
from .link import GuestChannel, in_background, write_all
from .secure_exec import shell_exit_code

THREADS_FOR_STREAMS = 3

_PIPE_SIZE = 64 * 1024
_GRACE_SECONDS = 0.2
_STDERR_PAUSE_SECONDS = 0.02


class Children:
    """Reaps every child, adopted ones included, and tells how those that it started ended."""

    def __init__(self) -> None:
        self._exits: dict[int, queue.SimpleQueue[int]] = {}
        self._changed = threading.Condition()
        self._groups: set[int] = set()
        in_background(self._reap)

    def start(
        self, argv: list[str], env: dict[str, str], cwd: str, confine: Callable[[], None] | None
    ) -> tuple[subprocess.Popen[bytes], queue.SimpleQueue[int]]:
        pipe = subprocess.PIPE
        with self._changed:
            child = subprocess.Popen(
                argv, env=env, cwd=cwd, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True, preexec_fn=confine
            )
            child.returncode = 0  # Keeps Popen from waiting for it too.
            exit_code = self._exits[child.pid] = queue.SimpleQueue()
            self._groups.add(child.pid)
            self._changed.notify()
        return child, exit_code

    def signal_group(self, leader: int, number: int) -> None:
        if leader not in self._groups:
            return
        try:
            os.killpg(leader, number)
        except PermissionError:  # OpenShell refuses signals to a group.
            for pid in kernel.members_of(leader):
                with contextlib.suppress(OSError):
                    os.kill(pid, number)
        except ProcessLookupError:
            pass

    def kill_all(self) -> None:
        for leader in list(self._groups):
            self.signal_group(leader, signal.SIGKILL)

    def _reap(self) -> None:
        while True:
            try:
                pid, status = os.wait()
            except ChildProcessError:
                with self._changed:
                    self._changed.wait_for(lambda: self._exits)
                continue
            with self._changed:
                if exit_code := self._exits.pop(pid, None):
                    exit_code.put(shell_exit_code(status))
                    self._forget_if_empty(pid)

    def _forget_if_empty(self, group: int) -> None:
        """The number of an empty group may be given to someone else's process."""
        try:
            os.killpg(group, 0)
        except OSError:
            self._groups.discard(group)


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
    poll = select.poll()
    poll.register(pipe, select.POLLIN)
    reads_left = 16
    while reads_left:
        was_running = not exited.is_set()
        if poll.poll(_GRACE_SECONDS * 1000):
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
            with contextlib.suppress(BrokenPipeError):
                write_all(child.stdin.fileno(), chunk)


def _carry_stdout(channel: GuestChannel, pipe: int, exited: threading.Event, stderr: _Stderr) -> None:
    with contextlib.suppress(BrokenPipeError):
        for data in _output(pipe, exited, lambda: os.read(pipe, _PIPE_SIZE)):
            stderr.catch_up()
            channel.write(data)
        channel.send(frames.EOF)


class _Stderr:
    """Never blocks the child, and sends only the end of a flood."""

    def __init__(self, channel: GuestChannel, pipe: int, limit: int) -> None:
        os.set_blocking(pipe, False)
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
            data = os.read(self._pipe, _PIPE_SIZE)
            self._unsent = (self._unsent + data)[-self._limit :]
        return data

    def _send(self) -> None:
        with self._lock:
            if self._unsent:
                self._channel.send(frames.STDERR, self._unsent)
                self._unsent, self._sent_at = b"", time.monotonic()
