from ghostlab_formats.requests.planning import PersonasWritten, WritePersonas
from ghostlab_models import open_model
from ghostlab_planner.generation.personas import write_personas
from ghostlab_runtime.work import Work


async def handle(work: Work, request: WritePersonas) -> PersonasWritten:
    async with open_model(work, request.model, "generator") as model:
        written = await write_personas(model, request)
        written.usage = model.usage
    return written
