from ghostlab_formats.errors import HarnessError
from ghostlab_models import open_model
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.planner import TryModelRequest, TryModelResponse


async def handle(work: Work, request: TryModelRequest) -> TryModelResponse:
    async with open_model(work, request.model, "generator") as model:
        if not (await model.text("Answer with the one word: ready")).strip():
            raise HarnessError(f"{request.model.label} answered with no text.")
    return TryModelResponse()
