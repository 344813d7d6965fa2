"""Generated from protos/ghostlab_wire/v1/submissions.proto, which explains each field. Do not edit."""

from typing import Literal

from pydantic import Field

import ghostlab_wire.v1.submissions_pb2
from ghostlab_wire.messages import Message, Request, Response
from ghostlab_formats.agents.models import Budget
from ghostlab_formats.security.approvals import Approvals
from ghostlab_wire.v1.common import Depth


Api = Literal['openai', 'anthropic']


class SubmittedTarget(Message):
    url: str = ''
    headers: dict[str, str] = Field(default_factory=dict)
    command: list[str] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict)
    cwd: str = ''
    image: str = ''
    network: bool = False
    approvals: Approvals = Field(default_factory=Approvals)
    timeout: float = Field(default=30.0, le=86400, gt=0)
    name: str = Field(default='server', min_length=1, max_length=100)


class Selection(Message):
    suites: list[str] = Field(default_factory=list)
    cases: list[str] = Field(default_factory=list)
    repeat: int = Field(default=1, ge=1, le=100)
    depth: Depth = 'default'
    seed: int = 0


class RunOptions(Message):
    run_id: str = ''
    label: str = ''
    secrets: dict[str, str] = Field(default_factory=dict)


class SubmitCheckRequest(Message):
    target: SubmittedTarget
    selection: Selection = Field(default_factory=Selection)
    waived_tools: list[str] = Field(default_factory=list)
    options: RunOptions = Field(default_factory=RunOptions)


class SubmittedModel(Message):
    api: Api
    name: str = Field(min_length=1)
    base_url: str = ''
    api_key: str = ''


class Speaker(Message):
    model: SubmittedModel | None = None
    script: str = ''


class Conversations(Message):
    agent: Speaker
    user: Speaker | None = None
    judge: SubmittedModel | None = None
    concurrency: int | None = Field(default=None, ge=1, le=1000)
    budget: Budget = Field(default_factory=Budget)


class SubmitTestRequest(Message):
    target: SubmittedTarget
    plan: str = Field(min_length=1)
    conversations: Conversations | None = None
    selection: Selection = Field(default_factory=Selection)
    review: str = ''
    options: RunOptions = Field(default_factory=RunOptions)
    files: dict[str, str] = Field(default_factory=dict)


class SubmittedCase(Message):
    scenario: str = Field(min_length=1)
    persona: str = ''
    id: str = ''


class SubmitDatasetRunRequest(Message):
    target: SubmittedTarget
    cases: list[SubmittedCase] = Field(min_length=1)
    conversations: Conversations
    name: str = Field(default='dataset', min_length=1)
    repeat: int = Field(default=1, ge=1, le=100)
    options: RunOptions = Field(default_factory=RunOptions)
