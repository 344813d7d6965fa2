from ghostlab_wire.messages import Conclusion
import asyncio

from ghostlab_wire.v1.reporting import CompareRunsRequest
from ghostlab_wire.v1.reporting import CompareRunsResponse
from ghostlab_reporting.comparison import compare
from ghostlab_reporting.pages.comparison import comparison_page
from ghostlab_runtime.work import Work


async def handle(work: Work, request: CompareRunsRequest) -> CompareRunsResponse:
    comparison = await asyncio.to_thread(compare, request)
    return CompareRunsResponse(comparison=comparison, markdown=comparison_page(comparison))


def conclude(response: CompareRunsResponse) -> Conclusion:
    return Conclusion("passed" if response.comparison.passed else "regressed", response.comparison.passed)
