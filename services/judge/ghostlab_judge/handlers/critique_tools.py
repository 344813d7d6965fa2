from ghostlab_formats.errors import BudgetExceededError
from ghostlab_formats.requests.judging import CritiqueTools, ToolsCritiqued
from ghostlab_judge.critic import critique
from ghostlab_judge.pages import critique_page
from ghostlab_models import ModelUnavailableError, UnreadableReplyError
from ghostlab_runtime.work import Work


async def handle(work: Work, request: CritiqueTools) -> ToolsCritiqued:
    try:
        result = await critique(work, request)
    except (ModelUnavailableError, UnreadableReplyError, BudgetExceededError) as error:
        return ToolsCritiqued(error=str(error))
    return ToolsCritiqued(
        critique=result, files={"critique.json": result.to_json(), "critique.md": critique_page(result)}
    )
