"""The first process of a sandbox. It does what the caller asks, and ends the sandbox when the caller is gone."""

from __future__ import annotations

import json
import os
import resource
import sys
from collections.abc import Callable

from . import files, kernel, processes
from .link import GuestChannel, GuestLink, in_background

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .upstream import Interceptor


class ProcessLimits:
    """What each program gives up before it starts."""

    def __init__(
        self,
        memory: int | None = None,
        processes: int | None = None,
        cores: list[int] | None = None,
        cut_network: bool = False,
    ) -> None:
        self.cut_network = cut_network
        self.tunnel_ports: list[int] = []
        self._memory = memory
        self._processes = processes
        self._cores = cores

    @property
    def are_set(self) -> bool:
        return bool(self._memory or self._processes or self._cores or self.cut_network)

    def apply(self) -> None:
        # The kernel counts threads as processes, and the supervisor's own must not use up the allowance.
        tasks = self._processes and self._processes + self._supervisors_threads
        for limit, value in ((resource.RLIMIT_DATA, self._memory), (resource.RLIMIT_NPROC, tasks)):
            if value:
                _, ceiling = resource.getrlimit(limit)
                value = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
                resource.setrlimit(limit, (value, value))
        if self._cores:
            os.sched_setaffinity(0, self._cores)
            kernel.refuse_calls({"sched_setaffinity": []})
        if self.cut_network:
            kernel.allow_only_tcp_ports(self.tunnel_ports)

    @property
    def _supervisors_threads(self) -> int:
        return len(os.listdir(f"/proc/{os.getppid()}/task")) + processes.THREADS_FOR_STREAMS


class Supervisor:
    """Each public method but `serve` is an operation that the caller can ask for."""

    def __init__(
        self,
        link: GuestLink,
        env: dict[str, str],
        watcher: files.Watcher,
        limits: ProcessLimits,
        scratch: str | None,
        interceptor: Interceptor | None,
    ) -> None:
        self._link = link
        self._env = env
        self._watcher = watcher
        self._limits = limits
        self._scratch = scratch
        self._interceptor = interceptor
        self._children = processes.Children()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    def spawn(self, channel: GuestChannel, argv: list[str], env: dict[str, str], cwd: str, stderr_limit: int) -> None:
        # With nothing to do before it starts, a program needs no copy of this process.
        confine = self._limits.apply if self._limits.are_set else None
        child, exit_code = self._children.start(argv, {**self._env, "PWD": cwd, **env}, cwd, confine)
        channel.on_signal = lambda number: self._children.signal_group(child.pid, number)
        processes.carry_streams(channel, child, exit_code, stderr_limit)

    def put(self, channel: GuestChannel, path: str) -> None:
        files.put(channel, path)

    def get(self, channel: GuestChannel, path: str, exclude: list[str], retain: list[str]) -> None:
        files.get(channel, path, exclude, retain)

    def read(self, channel: GuestChannel, path: str) -> None:
        files.read(channel, path)

    def listing(self, channel: GuestChannel, path: str, most: int) -> None:
        channel.write(json.dumps(files.listing(path, most)).encode())

    def duplicate(self, channel: GuestChannel, source: str, path: str, as_link: bool) -> None:
        files.duplicate(source, path, as_link)

    def look(self, channel: GuestChannel, roots: list[str] | None) -> None:
        channel.write(json.dumps(self._watcher.differences(roots)).encode())

    def listen(self, channel: GuestChannel) -> None:
        from . import tunnels

        self._limits.tunnel_ports.append(port := tunnels.listen(self._link))
        channel.reply(port=port)

    def intercept(self, channel: GuestChannel, addresses: list[tuple[str | None, int]]) -> None:
        assert self._interceptor
        self._env |= self._interceptor.start(self._link, addresses)

    def serve(self) -> None:
        try:
            for channel, request in self._link.requests():
                in_background(self._answer, channel, json.loads(request))
        finally:
            self._end()

    def _answer(self, channel: GuestChannel, request: dict[str, object]) -> None:
        operation: Callable[..., None] = getattr(self, str(request.pop("operation")))
        try:
            operation(channel, **request)
            channel.reply()
        except OSError as error:
            channel.reply(error=error.strerror or str(error), errno=error.errno, filename=error.filename)
        except Exception as error:
            channel.reply(error=str(error))
        channel.close()

    def _end(self) -> None:
        self._children.kill_all()
        if os.getpid() != 1:  # The kernel does this for the first process of a namespace.
            kernel.kill_descendants()
        if self._scratch:
            import shutil

            shutil.rmtree(self._scratch, ignore_errors=True)
        sys.stderr.flush()
        os._exit(0)
