from ghostlab_formats.errors import BudgetExceededError
from ghostlab_judge.critic import critique
from ghostlab_judge.pages import critique_page
from ghostlab_models import ModelUnavailableError, UnreadableReplyError
from ghostlab_runtime.work import Work
from ghostlab_wire.messages import Conclusion
from ghostlab_wire.v1.judge import CritiqueToolsRequest, CritiqueToolsResponse


async def handle(work: Work, request: CritiqueToolsRequest) -> CritiqueToolsResponse:
    try:
        result = await critique(work, request)
    except (ModelUnavailableError, UnreadableReplyError, BudgetExceededError) as error:
        return CritiqueToolsResponse(error=str(error))
    return CritiqueToolsResponse(
        critique=result, files={"critique.json": result.to_json(), "critique.md": critique_page(result)}
    )


def conclude(response: CritiqueToolsResponse) -> Conclusion:
    return Conclusion("unscored" if response.error else "completed", passed=not response.error)
