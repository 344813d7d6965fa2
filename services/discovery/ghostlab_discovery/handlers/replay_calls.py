from ghostlab_discovery.sequences.replaying import replay_calls
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import ReplayCallsRequest, ReplayCallsResponse


async def handle(work: Work, request: ReplayCallsRequest) -> ReplayCallsResponse:
    return await replay_calls(work, request)
