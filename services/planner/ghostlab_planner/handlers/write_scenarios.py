from ghostlab_models import open_model
from ghostlab_planner.generation.scenarios import write_scenarios
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.planner import WriteScenariosRequest, WriteScenariosResponse


async def handle(work: Work, request: WriteScenariosRequest) -> WriteScenariosResponse:
    async with open_model(work, request.model, "generator") as model:
        written = await write_scenarios(model, request)
        written.usage = model.usage
    return written
