from ghostlab_formats.errors import HarnessError
from ghostlab_formats.request import Reply
from ghostlab_formats.requests.doctor import TryModel
from ghostlab_models import open_model
from ghostlab_runtime.work import Work


async def handle(work: Work, request: TryModel) -> Reply:
    async with open_model(work, request.model, "generator") as model:
        if not (await model.text("Answer with the one word: ready")).strip():
            raise HarnessError(f"{request.model.label} answered with no text.")
    return Reply()
