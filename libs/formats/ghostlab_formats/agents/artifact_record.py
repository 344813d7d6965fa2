"""One turn of an agent on a workspace: `ghostlab artifact-run` and its `artifact-run.json`."""

from typing import Literal

from pydantic import Field

from ghostlab_formats.agents.models import UsageByRole
from ghostlab_formats.agents.task_record import TaskStatus
from ghostlab_formats.checks.findings import is_empty
from ghostlab_formats.document import Document, JsonObject, is_none
from ghostlab_formats.security.sandbox import SandboxRecord

ArtifactStatus = Literal[TaskStatus, "output_contract_failed"]

RECORD_FILE, EVENTS_FILE, EXPORT_FOLDER = "artifact-run.json", "events.jsonl", "workspace-export"
STATUS_FILE = f"{EXPORT_FOLDER}/status.json"
RESERVED_FILES = (
    *(RECORD_FILE, EVENTS_FILE, EXPORT_FOLDER),
    *("prompt.txt", "stdout.txt", "stderr.txt", "sandbox.log", "spans.jsonl"),
)


class Exported(Document):
    path: str
    source: str
    sha256: str
    bytes: int


class SetupResult(Document):
    argv: list[str]
    exit_code: int
    duration_ms: int


class WorkspaceExport(Document):
    archive: str
    state_sha256: str
    file_count: int
    total_bytes: int
    git: bool
    status: str = STATUS_FILE
    diff: str = f"{EXPORT_FOLDER}/diff.patch"
    untracked: str = f"{EXPORT_FOLDER}/untracked.json"


class ArtifactRecord(Document):
    schema_version: Literal["ghostlab-artifact-run-v1"] = "ghostlab-artifact-run-v1"
    status: ArtifactStatus = "completed"
    agent_id: str
    agent_config: str
    agent_config_sha256: str
    workspace: str
    workspace_input_sha256: str
    workspace_output_sha256: str = ""
    prompt_source: str
    prompt_sha256: str
    agent_prompt_sha256: str = ""
    runner: JsonObject
    model: str = ""
    setup_commands: list[list[str]] = Field(default_factory=list)
    setup_results: list[SetupResult] = Field(default_factory=list)
    started_at: str
    finished_at: str = ""
    exit_code: int | None = None
    timed_out: bool = False
    duration_ms: int = 0
    turn_ms: int = Field(default=0, description="The agent's own time, without the sandbox's and the setup's.")
    exports: list[Exported] = Field(default_factory=list)
    configured_exports: list[JsonObject] = Field(default_factory=list)
    workspace_archive_candidates: list[str] = Field(default_factory=list)
    events_path: str = EVENTS_FILE
    warnings: list[str] = Field(default_factory=list)
    tool_calls: int = 0
    usage: UsageByRole = Field(default_factory=dict)
    sandboxes: dict[str, SandboxRecord] = Field(default_factory=dict)
    error: str = Field(default="", exclude_if=is_empty)
    export_error: str = Field(default="", exclude_if=is_empty)
    contract_errors: list[str] = Field(default_factory=list, exclude_if=is_empty)
    output_contract: str | None = Field(default=None, exclude_if=is_none)
    output_contract_sha256: str | None = Field(default=None, exclude_if=is_none)
    workspace_export: WorkspaceExport | None = Field(default=None, exclude_if=is_none)

    @property
    def cause(self) -> str:
        return self.error or self.export_error or "; ".join(self.contract_errors)
