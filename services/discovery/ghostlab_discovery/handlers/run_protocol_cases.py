from ghostlab_discovery.cases.batch import run_batch
from ghostlab_formats.requests.discovery import ProtocolCasesRun, RunProtocolCases
from ghostlab_runtime.work import Work


async def handle(work: Work, request: RunProtocolCases) -> ProtocolCasesRun:
    return ProtocolCasesRun(results=await run_batch(work, request))
