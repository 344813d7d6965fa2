"""What a replica knows about the runs that it is working on: their secrets, and whether they were cancelled."""

import asyncio
import contextvars
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from ghostlab_bus.base import Bus
from ghostlab_formats.errors import HarnessError, InterruptedWorkError
from ghostlab_formats.security.secrets import SecretMarkers
from ghostlab_runtime.run_store import RunStore
from ghostlab_runtime.settings import Settings

_LINGER_SECONDS = 5
_SECRETS_WAIT_SECONDS = 60


class OpenRun:
    def __init__(self, run_store: RunStore) -> None:
        self.run_store = run_store
        self.holders = 0
        self.cancelled = asyncio.create_task(self._until_cancelled(), context=contextvars.Context())
        self._secret_markers: SecretMarkers | None = None

    async def secret_markers(self, nonce: str) -> SecretMarkers:
        if self._secret_markers is None:
            try:
                async with asyncio.timeout(_SECRETS_WAIT_SECONDS):
                    self._secret_markers = SecretMarkers(
                        await self.run_store.wait_for_secrets() if nonce else {}, nonce
                    )
            except TimeoutError:
                raise HarnessError(
                    "The run's secrets are kept in memory only and were lost, with no client to send them again."
                ) from None
        return self._secret_markers

    async def supervise(self, settings: Settings, secret_markers: SecretMarkers, detached: bool) -> None:
        """Keeps a detached run's secrets alive, or cancels a run whose client stays gone."""
        presence, seen_at = 0, time.monotonic()
        while True:
            await asyncio.sleep(settings.heartbeat_seconds)
            try:
                if detached:
                    await self.run_store.keep_secrets(secret_markers.secrets)
                elif (latest := await self.run_store.client_presence()) != presence:
                    presence, seen_at = latest, time.monotonic()
                elif time.monotonic() - seen_at > settings.abandon_seconds:
                    await self.run_store.cancel("The run was cancelled because its client went away.")
            except InterruptedWorkError:
                seen_at = time.monotonic()

    async def _until_cancelled(self) -> str:
        while True:
            with suppress(InterruptedWorkError):
                return await self.run_store.wait_for_cancellation()
            await asyncio.sleep(1)


class OpenRuns:
    """Many items of a run share one watcher, which outlives the short gaps between them."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._runs: dict[str, OpenRun] = {}

    def items_held(self) -> int:
        return sum(run.holders for run in self._runs.values())

    @asynccontextmanager
    async def hold(self, run_id: str) -> AsyncIterator[OpenRun]:
        if run_id not in self._runs:
            self._runs[run_id] = OpenRun(RunStore(self._bus, run_id))
        run = self._runs[run_id]
        run.holders += 1
        try:
            yield run
        finally:
            run.holders -= 1
            if not run.holders:
                asyncio.get_running_loop().call_later(_LINGER_SECONDS, self._close_if_idle, run_id)

    def close(self) -> None:
        for run in self._runs.values():
            run.cancelled.cancel()
        self._runs.clear()

    def _close_if_idle(self, run_id: str) -> None:
        if (run := self._runs.get(run_id)) and not run.holders:
            self._runs.pop(run_id).cancelled.cancel()
