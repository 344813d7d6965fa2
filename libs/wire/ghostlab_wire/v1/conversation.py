"""Generated from protos/ghostlab_wire/v1/conversation.proto, which explains each field. Do not edit."""

from typing import Literal

from pydantic import Field

import ghostlab_wire.v1.conversation_pb2
from ghostlab_wire.messages import Message, Request, Response
from ghostlab_formats.agents.artifact_record import ArtifactRecord
from ghostlab_formats.agents.models import ModelChoice
from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.agents.task_record import Export
from ghostlab_formats.agents.task_record import TaskRecord
from ghostlab_formats.agents.workspace import WorkspaceFilters
from ghostlab_formats.blob import Blob
from ghostlab_formats.conversations.conversation import Conversation
from ghostlab_formats.conversations.persona import Persona
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.document import JsonObject
from ghostlab_formats.jobs.prompts import Prompts
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.targets.target import Target
from ghostlab_formats.trials.task import Task


SubjectKind = Literal['mcp', 'skill', 'agent']


class AgentServer(Message):
    target: Target
    sandbox: SandboxConfig
    tools: list[str] | None = None


class Skill(Message):
    name: str = ''
    description: str = ''
    text: str = ''
    path: str = ''


class Subject(Message):
    id: str = ''
    kind: SubjectKind = 'mcp'
    servers: list[AgentServer] = Field(default_factory=list)
    skills: list[Skill] = Field(default_factory=list)
    instructions: str = ''
    definition: JsonObject = Field(default_factory=dict)


class Actor(Message):
    runner: Runner = Field(default_factory=Runner)
    model: ModelChoice | None = None
    sandbox: SandboxConfig | None = None
    cwd: str | None = None
    instructions: str = ''
    skills: list[Skill] = Field(default_factory=list)


class Participants(Message):
    subject: Subject
    agent: Actor
    user: Actor = Field(default_factory=Actor)
    prompts: Prompts = Field(default_factory=Prompts)
    request_timeout: float = 30.0
    approvals: Approvals = Field(default_factory=Approvals)
    apps_mode: bool = False
    task: Task | None = None


class ConverseResponse(Response):
    conversation: Conversation


class ConverseRequest(Request[ConverseResponse]):
    operation = 'conversation.converse'
    response_type = ConverseResponse
    participants: Participants
    scenario: Scenario
    persona: Persona | None = None
    run_id: str = ''


class PerformTaskResponse(Response):
    record: TaskRecord
    answer: str = ''


class PerformTaskRequest(Request[PerformTaskResponse]):
    operation = 'conversation.perform_task'
    response_type = PerformTaskResponse
    participants: Participants
    task: str = ''
    exports: list[Export] = Field(default_factory=list)
    agent_path: str = ''


class Workspace(Message):
    source: str = ''
    target: str = ''
    archives: list[Blob] = Field(default_factory=list)
    filters: WorkspaceFilters
    state_sha256: str = ''
    head: str | None = None
    left_out: list[str] = Field(default_factory=list)


class OutputContract(Message):
    source: str = ''
    sha256: str = ''
    json_schema: JsonObject
    target: str = ''


class RunArtifactResponse(Response):
    record: ArtifactRecord


class RunArtifactRequest(Request[RunArtifactResponse]):
    operation = 'conversation.run_artifact'
    response_type = RunArtifactResponse
    participants: Participants
    agent_config: str = ''
    agent_config_sha256: str = ''
    workspace: Workspace
    prompt: str = ''
    prompt_source: str = ''
    setup_commands: list[list[str]] = Field(default_factory=list)
    exports: list[Export] = Field(default_factory=list)
    optional_exports: list[Export] = Field(default_factory=list)
    archive: str | None = None
    contract: OutputContract | None = None
