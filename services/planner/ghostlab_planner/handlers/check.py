from ghostlab_planner.driver.check import check
from ghostlab_runtime.work import Work
from ghostlab_wire.conclusions import by_readiness
from ghostlab_wire.v1.planner import CheckRequest
from ghostlab_wire.v1.reporting import ReportRunResponse

conclude = by_readiness


async def handle(work: Work, request: CheckRequest) -> ReportRunResponse:
    return await check(work, request)
