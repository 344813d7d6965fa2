import asyncio

from ghostlab_reporting.reports import review_run
from ghostlab_reporting.scrubbing import scrubbed
from ghostlab_runtime.work import Work
from ghostlab_wire.conclusions import by_readiness
from ghostlab_wire.v1.reporting import ReviewRunRequest, ReviewRunResponse

conclude = by_readiness


async def handle(work: Work, request: ReviewRunRequest) -> ReviewRunResponse:
    return await asyncio.to_thread(review_run, scrubbed(work, request))
