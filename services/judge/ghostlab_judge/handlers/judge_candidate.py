from ghostlab_wire.v1.judge import JudgeCandidateResponse
from ghostlab_wire.v1.judge import JudgeCandidateRequest
from ghostlab_judge.residual import judge_candidate
from ghostlab_runtime.work import Work


async def handle(work: Work, request: JudgeCandidateRequest) -> JudgeCandidateResponse:
    return await judge_candidate(work, request)
