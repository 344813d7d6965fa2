"""The gateway has no queue: it serves gRPC and sends webhooks."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ghostlab_gateway.server import serving
from ghostlab_gateway.settings import GatewaySettings
from ghostlab_gateway.webhooks import sending_webhooks
from ghostlab_runtime.service import Service


@asynccontextmanager
async def lifespan(service: Service) -> AsyncIterator[None]:
    own = GatewaySettings.from_environment()
    async with serving(service.bus, service.settings, own), sending_webhooks(service.bus, own):
        yield
