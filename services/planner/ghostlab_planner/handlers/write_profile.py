from ghostlab_models import open_model
from ghostlab_planner.generation.profiles import write_profile
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.planner import WriteProfileRequest, WriteProfileResponse


async def handle(work: Work, request: WriteProfileRequest) -> WriteProfileResponse:
    async with open_model(work, request.model, "generator") as model:
        written = await write_profile(model, request)
        written.usage = model.usage
    return written
