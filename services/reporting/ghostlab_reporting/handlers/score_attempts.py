import asyncio

from ghostlab_reporting.attempts import score_attempts
from ghostlab_reporting.pages.scorecards import benchmark_page
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.reporting import ScoreAttemptsRequest, ScoreAttemptsResponse


async def handle(work: Work, request: ScoreAttemptsRequest) -> ScoreAttemptsResponse:
    budgets = [(budget.kind, budget.limit) for budget in request.budgets]
    card = await asyncio.to_thread(score_attempts, request.attempts, budgets)
    return ScoreAttemptsResponse(
        scorecard=card,
        files={"benchmark-scorecard.json": card.to_json(), "benchmark-scorecard.md": benchmark_page(card)},
    )
