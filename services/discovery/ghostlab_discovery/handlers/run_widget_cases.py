from ghostlab_discovery.apps.cases import run_widget_cases
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import RunWidgetCasesRequest, RunWidgetCasesResponse

SLOTS = 4


async def handle(work: Work, request: RunWidgetCasesRequest) -> RunWidgetCasesResponse:
    return RunWidgetCasesResponse(results=await run_widget_cases(work, request.batch))
