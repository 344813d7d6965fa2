from ghostlab_models import open_model
from ghostlab_planner.generation.personas import write_personas
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.planner import WritePersonasRequest, WritePersonasResponse


async def handle(work: Work, request: WritePersonasRequest) -> WritePersonasResponse:
    async with open_model(work, request.model, "generator") as model:
        written = await write_personas(model, request)
        written.usage = model.usage
    return written
