"""How a caller reaches the broker that granted its lease: by gRPC, unless the two share a process."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Protocol

import grpc

from ghostlab_formats.errors import InterruptedWorkError
from ghostlab_wire.v1.sandbox_pb2 import AttachRequest, AttachResponse, StallsRequest
from ghostlab_wire.v1.sandbox_pb2_grpc import SandboxServiceStub

# These pings renew the lease. gRPC's own threads answer them, so a busy event loop keeps it and a frozen process not.
KEEPALIVE = [
    ("grpc.keepalive_time_ms", 5_000),
    ("grpc.keepalive_timeout_ms", 15_000),
    ("grpc.http2.ping_timeout_ms", 15_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.max_ping_strikes", 0),
]
BROKER_GONE = "The sandbox broker went away, and the sandbox with it."
_ANSWER_SECONDS = 60

Respond = Callable[[AttachResponse], Awaitable[None]]


class Route(Protocol):
    async def attach(self, requests: AsyncIterator[AttachRequest], respond: Respond) -> None:
        """Lasts as long as the sandbox, which ends if this is cancelled."""

    async def longest_stall(self, within_seconds: float) -> float: ...


_in_this_process: dict[str, Route] = {}


@contextmanager
def reachable_directly(address: str, broker: Route) -> Iterator[None]:
    _in_this_process[address] = broker
    try:
        yield
    finally:
        del _in_this_process[address]


@asynccontextmanager
async def route_to(address: str) -> AsyncIterator[Route]:
    if address in _in_this_process:
        yield _in_this_process[address]
        return
    async with grpc.aio.insecure_channel(address, options=[*KEEPALIVE, ("grpc.enable_http_proxy", 0)]) as channel:
        yield _GrpcRoute(channel)


class _GrpcRoute:
    def __init__(self, channel: grpc.aio.Channel) -> None:
        self._stub = SandboxServiceStub(channel)

    async def attach(self, requests: AsyncIterator[AttachRequest], respond: Respond) -> None:
        with suppress(grpc.RpcError):
            async for response in self._stub.Attach(requests):
                await respond(response)

    async def longest_stall(self, within_seconds: float) -> float:
        try:
            stalls = await self._stub.Stalls(StallsRequest(within_seconds=within_seconds), timeout=_ANSWER_SECONDS)
        except grpc.RpcError:
            raise InterruptedWorkError(BROKER_GONE) from None
        return stalls.longest_seconds
