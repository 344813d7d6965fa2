import asyncio

from ghostlab_formats.requests.reporting import CompareRuns, RunsCompared
from ghostlab_reporting.comparison import compare
from ghostlab_reporting.pages.comparison import comparison_page
from ghostlab_runtime.work import Work


async def handle(work: Work, request: CompareRuns) -> RunsCompared:
    comparison = await asyncio.to_thread(compare, request)
    return RunsCompared(comparison=comparison, markdown=comparison_page(comparison))
