from ghostlab_runtime.work import Work
from ghostlab_scorer.scoring import score_candidate
from ghostlab_wire.messages import Conclusion
from ghostlab_wire.v1.scorer import ScoreCandidateRequest, ScoreCandidateResponse

SLOTS = 32


async def handle(work: Work, request: ScoreCandidateRequest) -> ScoreCandidateResponse:
    return await score_candidate(work, request)


def conclude(response: ScoreCandidateResponse) -> Conclusion:
    return Conclusion(response.report.status, passed=response.report.status == "scored")
