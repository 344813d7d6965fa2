"""The whole lab inside this process. Each service starts when work first reaches it."""

import asyncio
import contextvars
import secrets
import sys
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any

from ghostlab_bus.in_process import InProcessBus
from ghostlab_client.connection import GatewayConnection
from ghostlab_gateway.server import serving
from ghostlab_gateway.settings import GatewaySettings
from ghostlab_runtime.handlers import queues_of
from ghostlab_runtime.service import Service
from ghostlab_runtime.settings import Settings


class _RunningService:
    """A service in a task of its own, so that it inherits nothing from the work that first needed it."""

    def __init__(self, service: Service) -> None:
        self.service = service
        self._started = asyncio.Event()
        self._stop = asyncio.Event()
        self._task = _apart(self._run())

    async def ready(self) -> None:
        await self._started.wait()
        if self._task.done():
            self._task.result()

    async def stop(self) -> None:
        self._stop.set()
        await asyncio.gather(self._task, return_exceptions=True)

    async def _run(self) -> None:
        try:
            async with self.service.running():
                self._started.set()
                await self._stop.wait()
        finally:
            self._started.set()


class EmbeddedServices:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.bus = InProcessBus(on_demand=self._start_for)
        self._services: dict[str, _RunningService] = {}
        self._subjects: dict[str, asyncio.Task[None]] = {}

    async def close(self) -> None:
        # Work ends first, while the broker can still take its sandboxes back.
        await asyncio.gather(*(running.service.drain(0) for running in self._services.values()))
        for running in self._services.values():
            await running.stop()
        await self.bus.close()

    async def _start_for(self, subject: str) -> None:
        if subject not in self._subjects:
            self._subjects[subject] = _apart(self._start(subject))
        await asyncio.shield(self._subjects[subject])

    async def _start(self, subject: str) -> None:
        name = subject.split(".")[0]
        if name not in self._services:
            self._services[name] = _RunningService(Service(name, self.bus, self.settings))
        await self._services[name].ready()
        if subject in queues_of(name):
            await self._services[name].service.work_on(subject)


@asynccontextmanager
async def embedded_services(**overrides: Any) -> AsyncIterator[EmbeddedServices]:
    """The user's own machine is the lab, and its client cannot go away."""
    on_this_machine: dict[str, Any] = {"shared": False, "allow_local": True, "abandon_seconds": float("inf")}
    services = EmbeddedServices(Settings.from_environment(**on_this_machine | overrides))
    try:
        yield services
    finally:
        await services.close()


@asynccontextmanager
async def embedded_connection() -> AsyncIterator[GatewayConnection]:
    token = secrets.token_urlsafe()
    socket = f"unix-abstract:ghostlab-{secrets.token_hex(8)}" if sys.platform == "linux" else None
    own = GatewaySettings.model_construct(gateway_listen=socket or "127.0.0.1:0", tokens=[token])
    async with embedded_services() as services, serving(services.bus, services.settings, own) as port:
        connection = GatewayConnection.private(socket or f"127.0.0.1:{port}", token)
        try:
            yield connection
        finally:
            await connection.close()


def _apart(coroutine: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    return asyncio.create_task(coroutine, context=contextvars.Context())
