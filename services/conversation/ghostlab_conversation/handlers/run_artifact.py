"""Has an agent work once on a workspace."""

from ghostlab_conversation.artifact_run import ArtifactRun
from ghostlab_runtime.work import Work
from ghostlab_wire.messages import Conclusion
from ghostlab_wire.v1.conversation import RunArtifactRequest, RunArtifactResponse


async def handle(work: Work, request: RunArtifactRequest) -> RunArtifactResponse:
    return await ArtifactRun(work, request).perform()


def conclude(response: RunArtifactResponse) -> Conclusion:
    return Conclusion(response.record.status, passed=response.record.status == "completed")
