"""One task for an agent, with no user: `ghostlab exec` and its `exec.json`."""

from typing import Literal

from pydantic import Field

from ghostlab_formats.agents.models import UsageByRole
from ghostlab_formats.checks.findings import is_empty
from ghostlab_formats.conversations.conversation import ToolCall
from ghostlab_formats.document import Document, JsonObject, is_none
from ghostlab_formats.security.sandbox import SandboxRecord

TaskStatus = Literal[
    "completed",
    "needs_approval",
    "timed_out",
    "model_unavailable",
    "agent_error",
    "export_failed",
    "sandbox_error",
    "harness_error",
]
USUAL_TIMEOUT = 900
TASK_FILES = ("answer.md", "prompt.txt", "stdout.txt", "stderr.txt", "exec.json", "sandbox.log", "spans.jsonl")


class Export(Document):
    source: str = Field(description="In the sandbox. A relative path starts at the agent's working directory.")
    path: str = Field(default="", exclude_if=is_empty, description="Of the copy, in the run's folder.")
    error: str = Field(default="", exclude_if=is_empty)


class TaskRecord(Document):
    schema_version: Literal["ghostlab-exec-v1"] = "ghostlab-exec-v1"
    agent_id: str
    agent_path: str = ""
    backend: str = "runner"
    model: str = ""
    sandbox: str = "none"
    sandbox_name: str | None = Field(default=None, exclude_if=is_none)
    workspace: str | None = None
    mcps: list[str] = Field(default_factory=list)
    skills: list[str] = Field(default_factory=list)
    started_at: str
    finished_at: str = ""
    duration_seconds: float = 0
    status: TaskStatus = "completed"
    exit_code: int | None = None
    timed_out: bool = False
    error: str = ""
    exports: list[Export] = Field(default_factory=list)
    tool_calls: list[ToolCall] = Field(default_factory=list)
    builtin_calls: list[ToolCall] = Field(default_factory=list)
    tool_summary: JsonObject = Field(default_factory=dict)
    warnings: list[str] = Field(default_factory=list, exclude_if=is_empty)
    usage: UsageByRole = Field(default_factory=dict)
    sandboxes: dict[str, SandboxRecord] = Field(default_factory=dict)
