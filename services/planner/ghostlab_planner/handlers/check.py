from ghostlab_formats.requests.reporting import RunReported
from ghostlab_formats.requests.runs import Check
from ghostlab_planner.driver.check import check
from ghostlab_runtime.work import Work


async def handle(work: Work, request: Check) -> RunReported:
    return await check(work, request)
