from ghostlab_judge.proof import flaw_of
from ghostlab_models import open_model
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.judge import ProveJudgeRequest, ProveJudgeResponse


async def handle(work: Work, request: ProveJudgeRequest) -> ProveJudgeResponse:
    async with open_model(work, request.model, "judge") as model:
        return ProveJudgeResponse(flaw=await flaw_of(work, model, request.model, "", use_cache=False))
