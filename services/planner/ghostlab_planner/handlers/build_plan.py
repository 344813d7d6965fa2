from ghostlab_formats.requests.planning import BuildPlan, PlanBuilt
from ghostlab_planner.planning.building import build
from ghostlab_runtime.work import Work


async def handle(work: Work, request: BuildPlan) -> PlanBuilt:
    return await build(work, request)
