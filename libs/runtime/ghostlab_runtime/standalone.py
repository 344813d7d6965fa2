"""One service as a process of its own, on NATS."""

import asyncio
import logging
from contextlib import AsyncExitStack, suppress

from ghostlab_bus.base import Bus
from ghostlab_bus.jetstream.bus import NatsBus
from ghostlab_bus.jetstream.connection import NatsOptions
from ghostlab_formats.errors import InterruptedWorkError
from ghostlab_runtime import metrics, otlp, tracing
from ghostlab_runtime.handlers import queues_of
from ghostlab_runtime.logs import configure_logs
from ghostlab_runtime.service import Service
from ghostlab_runtime.settings import Settings
from ghostlab_runtime.status_server import status_server

_LAG_POLL_SECONDS = 5

log = logging.getLogger("ghostlab")


async def serve(name: str, settings: Settings) -> None:
    """Runs until it is cancelled. It then takes no more work, and has `drain_seconds` to finish what it holds."""
    configure_logs(settings.log_level)
    tracing.observers.append(metrics.observe)
    metrics.service_info.info({"name": name})
    working: NatsBus | None = None
    async with AsyncExitStack() as stack:
        stack.callback(otlp.flush)
        await stack.enter_async_context(
            status_server(settings.metrics_address, lambda: working is not None and working.connected)
        )
        bus = await NatsBus.connect(nats_options(settings))
        stack.push_async_callback(bus.close)
        service = Service(name, bus, settings)
        metrics.work_in_progress.set_function(service.items_held)
        await stack.enter_async_context(service.running())
        queues = queues_of(name)
        for queue in queues:
            await service.work_on(queue)
            metrics.redeliveries.labels(queue)
        working = bus
        log.info("ready", extra={"queues": len(queues)})
        try:
            await _report_lag_forever(bus, queues)
        finally:
            working = None
            log.info("draining")
            await service.drain(settings.drain_seconds)


def nats_options(settings: Settings) -> NatsOptions:
    return NatsOptions(
        servers=settings.nats_url,
        user=settings.nats_user,
        password=settings.nats_password.get_secret_value() if settings.nats_password else None,
        replicas=settings.nats_replicas,
        retention_seconds=settings.retention_days * 86400,
        heartbeat_seconds=settings.heartbeat_seconds,
        patience_seconds=settings.nats_patience_seconds,
    )


async def _report_lag_forever(bus: Bus, queues: list[str]) -> None:
    while True:
        for queue in queues:
            with suppress(InterruptedWorkError):
                metrics.queue_waiting.labels(queue).set(await bus.waiting(queue))
        await asyncio.sleep(_LAG_POLL_SECONDS)
