from ghostlab_planner.planning.building import build
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.planner import BuildPlanRequest, BuildPlanResponse


async def handle(work: Work, request: BuildPlanRequest) -> BuildPlanResponse:
    return await build(work, request)
