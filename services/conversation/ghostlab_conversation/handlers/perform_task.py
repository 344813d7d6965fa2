"""Has an agent do one task."""

from ghostlab_conversation.task import perform_task
from ghostlab_formats.requests.tasks import PerformTask, TaskPerformed
from ghostlab_runtime.work import Work


async def handle(work: Work, request: PerformTask) -> TaskPerformed:
    return await perform_task(work, request)
