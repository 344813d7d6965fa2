"""Passes a server that has only been listed from discovery to the run's first cases, which spares them its start.

It is a cache. Cases that reach another replica, or come late, start a server of their own.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field

from ghostlab_discovery.server import Server, open_server
from ghostlab_formats.errors import InterruptedWorkError
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import Access

WAIT_SECONDS = 5


@dataclass
class _Offer:
    server: Server
    closing: AsyncExitStack
    expiry: asyncio.Task[None] = field(init=False)


_offers: dict[str, _Offer] = {}
_expiries: set[asyncio.Task[None]] = set()


def leave_running(work: Work, server: Server, closing: AsyncExitStack) -> None:
    offer = _offers[work.run_id] = _Offer(server, closing)
    offer.expiry = asyncio.create_task(_close_unless_taken(work, offer))
    _expiries.add(offer.expiry)
    offer.expiry.add_done_callback(_expiries.discard)


@asynccontextmanager
async def take_or_open_server(work: Work, access: Access) -> AsyncIterator[Server]:
    if (offer := _offers.pop(work.run_id, None)) is None:
        async with open_server(work, access) as server:
            yield server
        return
    async with offer.closing.pop_all():
        offer.expiry.cancel()
        server = Server(work, access, offer.server.probe, offer.server.inventory, offer.server.start_seconds)
        server.places = offer.server.places
        yield server


async def _close_unless_taken(work: Work, offer: _Offer) -> None:
    async with offer.closing:
        try:
            with suppress(TimeoutError, InterruptedWorkError):
                async with asyncio.timeout(WAIT_SECONDS):
                    await work.run_store.wait_for_cancellation()
        finally:
            if _offers.get(work.run_id) is offer:
                del _offers[work.run_id]
