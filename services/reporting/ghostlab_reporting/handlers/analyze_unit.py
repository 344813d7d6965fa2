from ghostlab_formats.agents.models import Usage
from ghostlab_formats.errors import GhostlabError, InterruptedWorkError
from ghostlab_models import open_model
from ghostlab_reporting.personas.analyst import analyze
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.reporting import AnalyzeUnitRequest, AnalyzeUnitResponse


async def handle(work: Work, request: AnalyzeUnitRequest) -> AnalyzeUnitResponse:
    model = None
    try:
        async with open_model(work, request.model, "judge") as model:
            unit = await analyze(model, request.unit)
    except InterruptedWorkError:
        raise
    except GhostlabError as error:
        unit = request.unit | {"status": "llm_failed", "error": work.scrub(str(error))}
    return AnalyzeUnitResponse(unit=unit, usage=model.usage if model else Usage())
