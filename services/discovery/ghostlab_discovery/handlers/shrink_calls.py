from ghostlab_discovery.sequences.shrinking import shrink_calls
from ghostlab_formats.requests.discovery import CallsShrunk, ShrinkCalls
from ghostlab_runtime.work import Work


async def handle(work: Work, request: ShrinkCalls) -> CallsShrunk:
    return await shrink_calls(work, request)
