from ghostlab_discovery.sequences.shrinking import shrink_calls
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import ShrinkCallsRequest, ShrinkCallsResponse


async def handle(work: Work, request: ShrinkCallsRequest) -> ShrinkCallsResponse:
    return await shrink_calls(work, request)
