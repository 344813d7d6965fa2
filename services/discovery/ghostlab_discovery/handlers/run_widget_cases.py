from ghostlab_discovery.apps.cases import run_widget_cases
from ghostlab_formats.requests.apps import RunWidgetCases
from ghostlab_formats.requests.discovery import ProtocolCasesRun
from ghostlab_runtime.work import Work

SLOTS = 4


async def handle(work: Work, request: RunWidgetCases) -> ProtocolCasesRun:
    return ProtocolCasesRun(results=await run_widget_cases(work, request))
