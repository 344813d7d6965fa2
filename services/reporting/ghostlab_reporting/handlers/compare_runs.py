import asyncio

from ghostlab_reporting.comparison import compare
from ghostlab_reporting.pages.comparison import comparison_page
from ghostlab_runtime.work import Work
from ghostlab_wire.messages import Conclusion
from ghostlab_wire.v1.reporting import CompareRunsRequest, CompareRunsResponse


async def handle(work: Work, request: CompareRunsRequest) -> CompareRunsResponse:
    comparison = await asyncio.to_thread(compare, request)
    return CompareRunsResponse(comparison=comparison, markdown=comparison_page(comparison))


def conclude(response: CompareRunsResponse) -> Conclusion:
    return Conclusion("passed" if response.comparison.passed else "regressed", response.comparison.passed)
