"""Has an agent do one task."""

from ghostlab_conversation.task import perform_task
from ghostlab_runtime.work import Work
from ghostlab_wire.messages import Conclusion
from ghostlab_wire.v1.conversation import PerformTaskRequest, PerformTaskResponse


async def handle(work: Work, request: PerformTaskRequest) -> PerformTaskResponse:
    return await perform_task(work, request)


def conclude(response: PerformTaskResponse) -> Conclusion:
    return Conclusion(response.record.status, passed=response.record.status == "completed")
