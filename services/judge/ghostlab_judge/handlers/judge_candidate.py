from ghostlab_formats.requests.scoring import CandidateJudged, JudgeCandidate
from ghostlab_judge.residual import judge_candidate
from ghostlab_runtime.work import Work


async def handle(work: Work, request: JudgeCandidate) -> CandidateJudged:
    return await judge_candidate(work, request)
