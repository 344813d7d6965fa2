from ghostlab_planner.episodes import run_episodes
from ghostlab_runtime.work import Work
from ghostlab_wire.conclusions import by_totals
from ghostlab_wire.v1.planner import RunEpisodesRequest
from ghostlab_wire.v1.reporting import SummarizeDatasetResponse

conclude = by_totals


async def handle(work: Work, request: RunEpisodesRequest) -> SummarizeDatasetResponse:
    return await run_episodes(work, request)
