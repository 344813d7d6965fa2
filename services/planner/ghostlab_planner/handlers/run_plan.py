from ghostlab_formats.requests.reporting import RunReported
from ghostlab_formats.requests.runs import RunPlan
from ghostlab_planner.driver.run import drive
from ghostlab_runtime.work import Work


async def handle(work: Work, request: RunPlan) -> RunReported:
    return await drive(work, request)
