from ghostlab_wire.v1.planner import TrySandboxResponse
from ghostlab_wire.v1.planner import TrySandboxRequest
from ghostlab_runtime.work import Work
from ghostlab_sandbox import examine


async def handle(work: Work, request: TrySandboxRequest) -> TrySandboxResponse:
    return TrySandboxResponse(record=await examine(work, request.sandbox))
