"""Starts, limits and ends a sandbox's programs on Linux and macOS. Each leads a process group."""

from __future__ import annotations

import contextlib
import os
import queue
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator

from . import kernel
from .link import in_background
from .secure_exec import shell_exit_code

_THREADS_FOR_STREAMS = 3


class ProcessLimits:
    """What each program gives up before it starts."""

    def __init__(
        self,
        memory: int | None = None,
        processes: int | None = None,
        cores: list[int] | None = None,
        cut_network: bool = False,
        ceiling: int | None = None,
        writable: list[str] | None = None,
    ) -> None:
        """`ceiling` is for the processes and threads of the whole sandbox, the supervisor's among them.

        With `writable`, programs can write nowhere else. The supervisor still can.
        """
        if writable is not None and kernel.landlock_abi() < kernel.FILES_ABI:
            sys.exit("--read-only needs Landlock, of Linux 6.2 or later. Remove the flag, or pass --sandbox local.")
        self._writable = writable
        self._ceiling = ceiling
        self.cut_network = cut_network
        self.tunnel_ports: list[int] = []
        self._memory = memory
        self._processes = processes
        self._cores = cores

    @property
    def are_set(self) -> bool:
        return bool(self._memory or self._processes or self._cores or self.cut_network or self._writable)

    def apply(self) -> None:
        # The kernel counts threads as processes, and the supervisor's own must not use up the allowance.
        tasks = self._processes and self._processes + self._supervisors_threads
        for limit, value in ((resource.RLIMIT_DATA, self._memory), (resource.RLIMIT_NPROC, tasks)):
            if value:
                resource.setrlimit(limit, (_within_ours(limit, value),) * 2)
        if self._cores and sys.platform == "linux":
            os.sched_setaffinity(0, self._cores)
            kernel.refuse_calls({"sched_setaffinity": []})
        if self._writable:
            kernel.allow_only_files(["/"], filter(os.path.exists, self._writable))
        if self.cut_network:
            kernel.allow_only_tcp_ports(self.tunnel_ports)

    @contextlib.contextmanager
    def handing_down(self) -> Iterator[None]:
        """A program that starts within this stops short of the ceiling, which leaves the supervisor room."""
        if not self._ceiling:
            yield
            return
        ceiling = _within_ours(resource.RLIMIT_NPROC, self._ceiling)
        resource.setrlimit(resource.RLIMIT_NPROC, (ceiling - ceiling // 16, ceiling))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_NPROC, (ceiling, ceiling))

    @property
    def _supervisors_threads(self) -> int:
        return len(os.listdir(f"/proc/{os.getppid()}/task")) + _THREADS_FOR_STREAMS


def _within_ours(limit: int, value: int) -> int:
    _, ours = resource.getrlimit(limit)
    return value if ours == resource.RLIM_INFINITY else min(value, ours)


class Children:
    """Reaps every child, adopted ones included, and tells how those that it started ended."""

    def __init__(self) -> None:
        self._exits: dict[int, queue.SimpleQueue[int]] = {}
        self._changed = threading.Condition()
        self._groups: set[int] = set()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        in_background(self._reap)

    def start(
        self, argv: list[str], env: dict[str, str], cwd: str, limits: ProcessLimits
    ) -> tuple[subprocess.Popen[bytes], queue.SimpleQueue[int]]:
        pipe = subprocess.PIPE
        # With nothing to do before it starts, a program needs no copy of this process.
        confine = limits.apply if limits.are_set else None
        with self._changed, limits.handing_down():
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
        if os.getpid() != 1:  # The kernel does this for the first process of a namespace.
            kernel.kill_descendants()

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
