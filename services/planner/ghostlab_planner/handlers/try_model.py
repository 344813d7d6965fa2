from ghostlab_planner.role_trials import flaws_by_role
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.planner import TryModelRequest, TryModelResponse


async def handle(work: Work, request: TryModelRequest) -> TryModelResponse:
    return TryModelResponse(flaws=await flaws_by_role(work, request.model))
