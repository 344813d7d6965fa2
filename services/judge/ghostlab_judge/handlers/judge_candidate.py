from ghostlab_judge.residual import judge_candidate
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.judge import JudgeCandidateRequest, JudgeCandidateResponse


async def handle(work: Work, request: JudgeCandidateRequest) -> JudgeCandidateResponse:
    return await judge_candidate(work, request)
