"""Supervisors that are forks of one process. Starting Python anew for each takes ten times as long."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import IO

from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import HarnessError
from ghostlab_sandbox.guest import frames
from ghostlab_sandbox_broker.backends.base import SandboxRequest
from ghostlab_sandbox_broker.backends.child import GUEST, Child, not_started, supervisor_command

_PATIENCE_SECONDS = 20
_MOUNTS = Path("/proc/self/mounts")


class ForkServer:
    """It starts with the first sandbox, and again if it has died.

    `wrapper` is a command to run it in. That may hide mounts that are made later, so these start a new one too.
    """

    _orders: socket.socket

    def __init__(self, wrapper: Sequence[str] = ()) -> None:
        self._wrapper = wrapper
        self._processes: list[subprocess.Popen[bytes]] = []
        """The last takes the orders, and the others end with their sandboxes."""
        self._mounts = b""

    @asynccontextmanager
    async def child(self, requested: SandboxRequest, bwrap: JsonObject | None = None) -> AsyncIterator[Child]:
        """`bwrap` holds the arguments of `ghostlab_sandbox.guest.enter_bwrap.enter`."""
        with ExitStack() as stack:
            try:
                ends = [stack.enter_context(end) for end in self._fork()]
            except OSError as error:
                raise HarnessError(f"The sandbox did not start: {error.strerror or error}.") from None
            streams = []
            for end in ends:
                streams.append(await asyncio.open_connection(sock=end, limit=frames.WINDOW))
                stack.callback(streams[-1][1].transport.abort)
            (_, stdin), (stdout, _), (stderr, _) = streams
            stdin.write(json.dumps(bwrap).encode() + b"\n")
            if not (pid := await stdout.readline()):
                raise not_started(self._last_complaint() or "the process that forks sandboxes has ended.")

            def kill() -> None:
                if not stdout.at_eof():  # After that, the id may be another process's.
                    with suppress(ProcessLookupError):
                        os.kill(int(pid), signal.SIGKILL)

            async with Child(stdin, stdout, stderr).ending(requested, kill) as supervisor:
                yield supervisor

    async def close(self) -> None:
        if self._processes:
            self._orders.close()
            self._complaints.close()
        for process in self._processes:
            with suppress(subprocess.TimeoutExpired):
                await asyncio.to_thread(process.wait, _PATIENCE_SECONDS)
            process.kill()

    @cached_property
    def _complaints(self) -> IO[bytes]:
        return tempfile.TemporaryFile("a+b")

    def _last_complaint(self) -> str:
        self._complaints.seek(0)
        return self._complaints.read().decode(errors="replace").strip().rpartition("\n")[2]

    def _fork(self) -> list[socket.socket]:
        """Our ends of a new supervisor's stdin, stdout and stderr."""
        mounts = _MOUNTS.read_bytes() if self._wrapper else b""
        if not self._processes or self._processes[-1].poll() is not None or mounts != self._mounts:
            self._start()
            self._mounts = mounts
        ours, theirs = zip(*(socket.socketpair() for _ in range(3)), strict=True)
        with theirs[0], theirs[1], theirs[2], suppress(ConnectionError):  # They then end with no word.
            socket.send_fds(self._orders, [b"."], [end.fileno() for end in theirs])
        return list(ours)

    def _start(self) -> None:
        orders, its_end = socket.socketpair()
        orders.settimeout(_PATIENCE_SECONDS)
        command = [*self._wrapper, *supervisor_command(str(GUEST.parent), "fork_server")]
        with its_end:
            process = subprocess.Popen(
                command,
                stdin=its_end.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=self._complaints,
                env={},
                cwd="/",
                start_new_session=True,
            )
        if self._processes:
            self._orders.close()
        self._orders, self._processes = orders, [*(each for each in self._processes if each.poll() is None), process]
