"""One running service: its lifespan and its queues."""

import asyncio
import importlib
import importlib.util
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from ghostlab_bus.base import Bus, Headers, Subscription
from ghostlab_formats.errors import InterruptedWorkError
from ghostlab_runtime import tracing
from ghostlab_runtime.handlers import Handler, load_handler, package_of
from ghostlab_runtime.open_runs import OpenRuns
from ghostlab_runtime.run_store import RunStore
from ghostlab_runtime.settings import Settings
from ghostlab_runtime.worker import Worker
from ghostlab_wire.v1 import events_pb2


class Service:
    def __init__(self, name: str, bus: Bus, settings: Settings) -> None:
        self.name = name
        self.bus = bus
        self.settings = settings
        self._runs = OpenRuns(bus)
        self._subscriptions: list[Subscription] = []

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Runs the `lifespan` of the service's package, if it has one."""
        module = f"{package_of(self.name)}.lifespan"
        async with AsyncExitStack() as stack:
            stack.enter_context(tracing.scope(service=self.name))
            stack.callback(self._runs.close)
            if importlib.util.find_spec(module):
                await stack.enter_async_context(importlib.import_module(module).lifespan(self))
            stack.push_async_callback(self.drain, 0)
            yield

    async def work_on(self, queue: str, handler: Handler | None = None) -> None:
        handler = handler or load_handler(queue)
        worker = Worker(self.name, self.bus, self.settings, self._runs, handler)
        self._subscriptions.append(await self.bus.consume(queue, self.settings.slots or handler.slots, worker.process))

    def items_held(self) -> int:
        return self._runs.items_held()

    async def drain(self, grace_seconds: float) -> None:
        subscriptions, self._subscriptions = self._subscriptions, []
        await asyncio.gather(*(subscription.stop(grace_seconds) for subscription in subscriptions))

    @asynccontextmanager
    async def answering(self, subject: str, answer: Callable[[bytes], Awaitable[bytes]]) -> AsyncIterator[None]:
        """Answers `Work.request` on the subject, within the caller's trace."""

        async def respond(payload: bytes, headers: Headers) -> bytes:
            async with self.keeping_spans(headers):
                with tracing.messaging_span(self.bus.system, "process", subject, parent=headers):
                    return await answer(payload)

        async with self.bus.answering(subject, respond):
            yield

    @asynccontextmanager
    async def keeping_spans(self, headers: Mapping[str, str]) -> AsyncIterator[None]:
        """The spans that end within it are kept with the run that the headers name."""
        run_id = headers.get(tracing.RUN_HEADER, "")
        spans: list[events_pb2.Span] = []
        try:
            with tracing.scope(service=self.name, run_id=run_id, case="", spans=spans):
                yield
        finally:
            if run_id:
                with suppress(InterruptedWorkError):
                    await RunStore(self.bus, run_id).emit_spans(spans)
