from ghostlab_discovery.discovery import discover
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import DiscoverRequest, DiscoverResponse


async def handle(work: Work, request: DiscoverRequest) -> DiscoverResponse:
    return await discover(work, request)
