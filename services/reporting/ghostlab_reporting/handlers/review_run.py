import asyncio

from ghostlab_formats.requests.reporting import ReviewRun, RunReviewed
from ghostlab_reporting.reports import review_run
from ghostlab_reporting.scrubbing import scrubbed
from ghostlab_runtime.work import Work


async def handle(work: Work, request: ReviewRun) -> RunReviewed:
    return await asyncio.to_thread(review_run, scrubbed(work, request))
