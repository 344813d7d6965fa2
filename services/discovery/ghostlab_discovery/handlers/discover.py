from ghostlab_discovery.discovery import discover
from ghostlab_formats.requests.discovery import Discover, Discovered
from ghostlab_runtime.work import Work


async def handle(work: Work, request: Discover) -> Discovered:
    return await discover(work, request)
