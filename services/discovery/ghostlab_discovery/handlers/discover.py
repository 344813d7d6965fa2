from ghostlab_discovery.discovery import discover
from ghostlab_wire.v1.discovery import DiscoverRequest
from ghostlab_wire.v1.discovery import DiscoverResponse
from ghostlab_runtime.work import Work


async def handle(work: Work, request: DiscoverRequest) -> DiscoverResponse:
    return await discover(work, request)
