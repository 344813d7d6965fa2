import asyncio

from ghostlab_formats.requests.reporting import AttemptsScored, ScoreAttempts
from ghostlab_reporting.attempts import score_attempts
from ghostlab_reporting.pages.scorecards import benchmark_page
from ghostlab_runtime.work import Work


async def handle(work: Work, request: ScoreAttempts) -> AttemptsScored:
    card = await asyncio.to_thread(score_attempts, request.attempts, request.budgets)
    return AttemptsScored(
        scorecard=card,
        files={"benchmark-scorecard.json": card.to_json(), "benchmark-scorecard.md": benchmark_page(card)},
    )
