from ghostlab_planner.driver.check import discover_and_drive
from ghostlab_planner.driver.run import drive
from ghostlab_runtime.work import Work
from ghostlab_wire.conclusions import by_readiness
from ghostlab_wire.v1.planner import RunPlanRequest
from ghostlab_wire.v1.reporting import ReportRunResponse

conclude = by_readiness


async def handle(work: Work, request: RunPlanRequest) -> ReportRunResponse:
    return await (discover_and_drive if request.discover_first else drive)(work, request)
