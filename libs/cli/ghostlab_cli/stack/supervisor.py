"""Keeps the stack's processes running, and its files current."""

import asyncio
import os
import sys
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

import httpx

from ghostlab_cli.stack.cluster import ACCEPTS_CLIENTS, leader_has_heard
from ghostlab_cli.stack.layout import Layout, Member, write_private
from ghostlab_cli.terminal import warn
from ghostlab_formats.document import json_text
from ghostlab_formats.errors import HarnessError, UsageError
from ghostlab_formats.files import write_atomically

_READY_SECONDS = 240
_JOIN_SECONDS = (12, 24, 48, 96)
"""For each start of a NATS node in turn. An election takes up to 9 s."""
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
    _http: httpx.AsyncClient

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
            async with (
                httpx.AsyncClient(trust_env=False, verify=False) as self._http,
                self._kept_alive(layout.nats, cluster=layout.nats if len(layout.nats) > 1 else []),
                self._kept_alive(layout.services),
            ):
                write_private(env_file, f"GHOSTLAB_GATEWAY={layout.gateway}\nGHOSTLAB_TOKEN={layout.token}\n")
                yield
        finally:
            env_file.unlink(missing_ok=True)

    @asynccontextmanager
    async def _kept_alive(self, members: list[Member], cluster: Sequence[Member] = ()) -> AsyncIterator[None]:
        keepers: list[asyncio.Task[None]] = []
        try:
            for member in members:
                await self._start(member)
            keepers = [asyncio.create_task(self._restart_until_joined(node, cluster)) for node in cluster]
            await asyncio.gather(*keepers)
            for member in members:
                await self._wait_until_ready(member, member.ready_path)
            keepers = [asyncio.create_task(self._restart_forever(member, cluster)) for member in members]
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

    async def _wait_until_ready(self, member: Member, path: str) -> None:
        deadline = time.monotonic() + _READY_SECONDS
        while self._processes[member.name].returncode is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if (await self._http.get(f"http://{member.status_address}{path}")).is_success:
                    return
            await asyncio.sleep(0.1)
        raise self._failure(member, "did not start")

    async def _restart_until_joined(self, node: Member, cluster: Sequence[Member]) -> None:
        for earlier_tries, patience in enumerate(_JOIN_SECONDS):
            if earlier_tries:
                warn(f"{node.name} has not joined its cluster and is restarted. Its log: {self._log_of(node)}")
                with suppress(ProcessLookupError):
                    self._processes[node.name].kill()
                await self._processes[node.name].wait()
                await self._start(node)
            if await self._joins(node, cluster, patience):
                return
        raise self._failure(node, "did not join its cluster")

    async def _joins(self, node: Member, cluster: Sequence[Member], patience: float) -> bool:
        # Reading a large store takes time, which must not count.
        await self._wait_until_ready(node, ACCEPTS_CLIENTS)
        began = time.monotonic()
        while (waited := time.monotonic() - began) < patience and self._processes[node.name].returncode is None:
            if await leader_has_heard(node, cluster, waited, self._http):
                return True
            await asyncio.sleep(0.2)
        return False

    def _failure(self, member: Member, what: str) -> HarnessError:
        log = self._log_of(member)
        tail = (
            log.read_bytes()[self._log_starts[member.name] :].decode(errors="replace").splitlines()[-_LOG_LINES_SHOWN:]
        )
        return HarnessError("\n".join([f"{member.name} {what}. The end of {log}:", *tail]))

    async def _restart_forever(self, member: Member, cluster: Sequence[Member]) -> None:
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
                if cluster:
                    await self._restart_until_joined(member, cluster)
            except (OSError, HarnessError) as error:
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
