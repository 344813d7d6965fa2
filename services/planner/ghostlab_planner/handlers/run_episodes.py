from ghostlab_formats.requests.reporting import DatasetSummarized
from ghostlab_formats.requests.scenarios import RunEpisodes
from ghostlab_planner.episodes import run_episodes
from ghostlab_runtime.work import Work


async def handle(work: Work, request: RunEpisodes) -> DatasetSummarized:
    return await run_episodes(work, request)
