from ghostlab_formats.requests.scoring import CandidateScored, ScoreCandidate
from ghostlab_runtime.work import Work
from ghostlab_scorer.scoring import score_candidate

SLOTS = 32


async def handle(work: Work, request: ScoreCandidate) -> CandidateScored:
    return await score_candidate(work, request)
