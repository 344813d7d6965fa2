"""Keeps the stack's processes running, and its files current."""

import asyncio
import os
import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

import httpx

from ghostlab_cli.stack.layout import Layout, Member, write_private
from ghostlab_cli.terminal import warn
from ghostlab_formats.document import json_text
from ghostlab_formats.errors import HarnessError, UsageError
from ghostlab_formats.files import write_atomically

_READY_SECONDS = 240
_STOP_SECONDS = 30
_LONGEST_PAUSE_SECONDS = 5
_LOG_LINES_SHOWN = 5


@contextmanager
def exclusive(state: Path) -> Iterator[int]:
    """Yields a lock for the members to inherit: two NATS servers on one store would corrupt it."""
    if sys.platform == "win32":
        raise UsageError("`ghostlab up` needs Linux or macOS. Run it in WSL, or leave it out: commands need no lab.")
    import fcntl

    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (state / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(
                f"A lab is already running from {state}. Stop it (pids.json there lists its processes), "
                "or choose another --state-dir."
            ) from None
        yield lock.fileno()


class StackSupervisor:
    def __init__(self, state: Path, lock: int) -> None:
        self._state = state
        self._lock = lock
        self._processes: dict[str, asyncio.subprocess.Process] = {}
        self._log_starts: dict[str, int] = {}
        """Where each member's latest process began to write."""

    @asynccontextmanager
    async def running(self, layout: Layout) -> AsyncIterator[None]:
        env_file = self._state / "env"
        env_file.unlink(missing_ok=True)
        targets = [
            {"targets": [member.status_address], "labels": {"member": member.name}} for member in layout.services
        ]
        write_atomically(self._state / "prometheus-targets.json", json_text(targets))
        try:
            async with self._kept_alive(layout.nats), self._kept_alive(layout.services):
                write_private(env_file, f"GHOSTLAB_GATEWAY={layout.gateway}\nGHOSTLAB_TOKEN={layout.token}\n")
                yield
        finally:
            env_file.unlink(missing_ok=True)

    @asynccontextmanager
    async def _kept_alive(self, members: list[Member]) -> AsyncIterator[None]:
        keepers: list[asyncio.Task[None]] = []
        try:
            for member in members:
                await self._start(member)
            async with httpx.AsyncClient(trust_env=False, verify=False) as http:
                for member in members:
                    await self._wait_until_ready(member, http)
            keepers = [asyncio.create_task(self._restart_forever(member)) for member in members]
            yield
        finally:
            for keeper in keepers:
                keeper.cancel()
            await asyncio.gather(*(self._stop(member) for member in members))

    async def _start(self, member: Member) -> None:
        self._log_of(member).parent.mkdir(exist_ok=True)
        with self._log_of(member).open("ab") as log:
            self._log_starts[member.name] = log.tell()
            self._processes[member.name] = await asyncio.create_subprocess_exec(
                *member.argv,
                cwd=self._state,
                env=os.environ | member.env,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[self._lock],
                # Ctrl-C reaches only the supervisor, which stops the services before NATS.
                start_new_session=True,
            )
        self._write_pids()

    async def _wait_until_ready(self, member: Member, http: httpx.AsyncClient) -> None:
        deadline = time.monotonic() + _READY_SECONDS
        while self._processes[member.name].returncode is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if (await http.get(f"http://{member.status_address}{member.ready_path}")).is_success:
                    return
            await asyncio.sleep(0.1)
        log = self._log_of(member)
        tail = (
            log.read_bytes()[self._log_starts[member.name] :].decode(errors="replace").splitlines()[-_LOG_LINES_SHOWN:]
        )
        raise HarnessError("\n".join([f"{member.name} did not start. The end of {log}:", *tail]))

    async def _restart_forever(self, member: Member) -> None:
        pause = 0.0
        while True:
            started = time.monotonic()
            status = await self._processes[member.name].wait()
            lasted = time.monotonic() - started
            pause = min(pause + 1, _LONGEST_PAUSE_SECONDS) if lasted < 2 * _LONGEST_PAUSE_SECONDS else 0
            warn(f"{member.name} ended with status {status} and is restarted. Its log: {self._log_of(member)}")
            await asyncio.sleep(pause)
            try:
                await self._start(member)
            except OSError as error:
                warn(f"While restarting {member.name}: {error}")

    async def _stop(self, member: Member) -> None:
        if process := self._processes.pop(member.name, None):
            try:
                with suppress(ProcessLookupError, TimeoutError):
                    process.terminate()
                    async with asyncio.timeout(_STOP_SECONDS):
                        await process.wait()
            finally:
                with suppress(ProcessLookupError):
                    process.kill()
            await process.wait()
            with suppress(OSError):
                self._write_pids()

    def _write_pids(self) -> None:
        pids = {name: process.pid for name, process in self._processes.items()}
        write_atomically(self._state / "pids.json", json_text(pids))

    def _log_of(self, member: Member) -> Path:
        return self._state / "logs" / f"{member.name}.log"
