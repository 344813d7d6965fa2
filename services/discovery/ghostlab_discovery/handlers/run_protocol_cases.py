from ghostlab_discovery.cases.batch import run_batch
from ghostlab_wire.v1.discovery import RunProtocolCasesResponse
from ghostlab_wire.v1.discovery import RunProtocolCasesRequest
from ghostlab_runtime.work import Work


async def handle(work: Work, request: RunProtocolCasesRequest) -> RunProtocolCasesResponse:
    return RunProtocolCasesResponse(results=await run_batch(work, request.batch))
