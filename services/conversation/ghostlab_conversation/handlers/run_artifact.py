"""Has an agent work once on a workspace."""

from ghostlab_conversation.artifact_run import ArtifactRun
from ghostlab_formats.requests.artifacts import ArtifactProduced, RunArtifact
from ghostlab_runtime.work import Work


async def handle(work: Work, request: RunArtifact) -> ArtifactProduced:
    return await ArtifactRun(work, request).perform()
