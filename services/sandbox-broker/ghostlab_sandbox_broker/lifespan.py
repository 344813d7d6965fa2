"""The broker takes no work items: it answers lease requests on the bus, and serves streams by gRPC."""

import asyncio
import compileall
import contextlib
from collections.abc import AsyncIterator

import grpc

from ghostlab_runtime.service import Service
from ghostlab_runtime.system import allow_open_files
from ghostlab_sandbox.leases import LEASE_SUBJECT
from ghostlab_sandbox.routes import KEEPALIVE, reachable_directly
from ghostlab_sandbox_broker.backends.child import GUEST
from ghostlab_sandbox_broker.broker import Broker
from ghostlab_sandbox_broker.settings import BrokerSettings
from ghostlab_wire.v1.sandbox_pb2_grpc import add_SandboxServiceServicer_to_server

_FILES_FOR_A_SANDBOX = 16


@contextlib.asynccontextmanager
async def lifespan(service: Service) -> AsyncIterator[None]:
    settings = BrokerSettings.from_environment()
    allow_open_files(settings.capacity * _FILES_FOR_A_SANDBOX)
    compileall.compile_dir(GUEST, quiet=2)  # A sandbox cannot save bytecode, and would compile at each start.
    server = grpc.aio.server(options=[*KEEPALIVE, ("grpc.so_reuseport", 0)])
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    address = f"{host}:{server.add_insecure_port(f'{host}:{settings.port}')}"
    broker = Broker(service, settings, address)
    add_SandboxServiceServicer_to_server(broker, server)
    await server.start()
    chores = [asyncio.create_task(broker.stalls.watch()), asyncio.create_task(broker.backends.sweep_forever())]
    try:
        async with service.answering(LEASE_SUBJECT, broker.lease):
            with reachable_directly(address, broker):
                yield
    finally:
        for chore in chores:
            chore.cancel()
        await server.stop(None)
        await broker.finish()
        await broker.backends.close()
