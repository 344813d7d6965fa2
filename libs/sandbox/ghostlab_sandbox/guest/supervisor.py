"""The first process of a sandbox. It does what the caller asks, and ends the sandbox when the caller is gone."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable

from . import files, processes
from .link import GuestChannel, GuestLink, in_background
from .system import Children, ProcessLimits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .upstream import Interceptor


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
        twins: dict[str, str],
    ) -> None:
        self._link = link
        self._env = env
        self._watcher = watcher
        self._limits = limits
        self._scratch = scratch
        self._interceptor = interceptor
        self._twins = twins
        self._children = Children()

    def spawn(self, channel: GuestChannel, argv: list[str], env: dict[str, str], cwd: str, stderr_limit: int) -> None:
        child, exit_code = self._children.start(argv, {**self._env, "PWD": cwd, **env}, cwd, self._limits)
        channel.on_signal = lambda number: self._children.signal_group(child.pid, number)
        processes.carry_streams(channel, child, exit_code, stderr_limit)

    def put(self, channel: GuestChannel, path: str) -> None:
        files.put(channel, path, self._twins)

    def get(self, channel: GuestChannel, path: str, exclude: list[str], retain: list[str]) -> None:
        files.get(channel, path, exclude, retain)

    def read(self, channel: GuestChannel, path: str) -> None:
        files.read(channel, path)

    def listing(self, channel: GuestChannel, path: str, most: int) -> None:
        channel.write(json.dumps(files.listing(path, most)).encode())

    def duplicate(self, channel: GuestChannel, source: str, path: str, as_link: bool) -> None:
        files.duplicate(source, files.where_to_write(path, self._twins), as_link)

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
            for path in filter(None, map(request.get, ("path", "source"))):
                files.refuse_links_through_proc(str(path))
            operation(channel, **request)
            channel.reply()
        except OSError as error:
            channel.reply(error=error.strerror or str(error), errno=error.errno, filename=error.filename)
        except Exception as error:
            channel.reply(error=str(error))
        channel.close()

    def _end(self) -> None:
        self._children.kill_all()
        if self._scratch:
            import shutil

            shutil.rmtree(self._scratch, ignore_errors=True)
        sys.stderr.flush()
        os._exit(0)
