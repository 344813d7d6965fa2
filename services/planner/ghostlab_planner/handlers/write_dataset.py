from ghostlab_formats.agents.models import total_usage
from ghostlab_models import run_usage
from ghostlab_planner.generation.datasets import write_dataset
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.planner import WriteDatasetRequest, WriteDatasetResponse


async def handle(work: Work, request: WriteDatasetRequest) -> WriteDatasetResponse:
    written = await write_dataset(work, request)
    written.usage = total_usage(await run_usage(work))
    return written
