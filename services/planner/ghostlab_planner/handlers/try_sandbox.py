from ghostlab_runtime.work import Work
from ghostlab_sandbox import examine
from ghostlab_wire.v1.planner import TrySandboxRequest, TrySandboxResponse


async def handle(work: Work, request: TrySandboxRequest) -> TrySandboxResponse:
    return TrySandboxResponse(record=await examine(work, request.sandbox))
