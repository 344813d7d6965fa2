from ghostlab_discovery.sequences.replaying import replay_calls
from ghostlab_formats.requests.discovery import CallsReplayed, ReplayCalls
from ghostlab_runtime.work import Work


async def handle(work: Work, request: ReplayCalls) -> CallsReplayed:
    return await replay_calls(work, request)
