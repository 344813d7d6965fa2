"""A server that has started and said what it offers. This needs none of the checks, which are slow to import."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from ghostlab_formats.targets.inventory import Inventory
from ghostlab_mcp.probe import Probe, open_probe
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import Access


class ListedServer(NamedTuple):
    probe: Probe
    inventory: Inventory
    start_seconds: float


@asynccontextmanager
async def list_server(work: Work, access: Access) -> AsyncIterator[ListedServer]:
    async with open_probe(work, access.target, access.sandbox, timeout=access.timeout) as probe:
        began = time.monotonic()
        yield ListedServer(probe, await probe.inventory(), time.monotonic() - began)
