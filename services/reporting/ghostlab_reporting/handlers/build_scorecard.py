import asyncio
import json

from ghostlab_formats.reports.run_record import RunRecord
from ghostlab_reporting.pages.scorecards import scorecard_page
from ghostlab_reporting.scorecard import build_scorecard
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.reporting import BuildScorecardRequest, BuildScorecardResponse


async def handle(work: Work, request: BuildScorecardRequest) -> BuildScorecardResponse:
    record = RunRecord.model_validate(json.loads(await work.read_blob(request.record)))
    card = await asyncio.to_thread(build_scorecard, record, request.version, request.target)
    return BuildScorecardResponse(
        scorecard=card, files={"scorecard.json": card.to_json(), "scorecard.md": scorecard_page(card)}
    )
