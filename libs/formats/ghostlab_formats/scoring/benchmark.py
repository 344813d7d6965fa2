"""A benchmark: each agent attempts each task with each seed, and a hidden scorer scores what it left."""

from typing import Annotated

from pydantic import Field

from ghostlab_formats.agents.artifact_record import ArtifactStatus
from ghostlab_formats.conversations.scenario import Text
from ghostlab_formats.scoring.attempts import Attempt
from ghostlab_formats.scoring.scorer import ScorerTask

CANDIDATE_FILE = "candidate-state.tar.zst"
SEED_VARIABLE = "GHOSTLAB_SEED"


class BenchmarkTask(ScorerTask):
    """What `ghostlab benchmark` reads in a task.json. Paths start at that file."""

    source_id: Text | None = None
    workspace: str = "workspace"
    sandbox_image: str | None = None
    setup_commands: list[Annotated[list[str], Field(min_length=1)]] = Field(default_factory=list)
    workspace_exclude: list[str] = Field(default_factory=list)
    workspace_retain: list[str] = Field(default_factory=list)


class BenchmarkAttempt(Attempt):
    """An `attempt.json` with what it takes to resume."""

    seed: int
    attempt_id: str
    detail: str = ""
    agent_status: ArtifactStatus | None = None
    inputs_sha256: str = Field(description="Of the agent's files, the prompt, the workspace and its setup.")
    scoring_sha256: str = Field(description="Of the task, the scorer package and the judge's model.")
    candidate_sha256: str | None = None

    @property
    def is_final(self) -> bool:
        """Whether it ended by the agent's own doing, so that to try again would give the agent a second chance."""
        return self.status == "invalid_candidate_artifact" or (self.status == "scored" and self.valid is not False)
