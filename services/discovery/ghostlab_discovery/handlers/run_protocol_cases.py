from ghostlab_discovery.cases.batch import run_batch
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import RunProtocolCasesRequest, RunProtocolCasesResponse


async def handle(work: Work, request: RunProtocolCasesRequest) -> RunProtocolCasesResponse:
    return RunProtocolCasesResponse(results=await run_batch(work, request.batch))
