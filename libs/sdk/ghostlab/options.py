"""The keyword arguments that operations share. Each has the name and the meaning of a command's flag."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict

from pydantic import Field

from ghostlab_formats.agents import models
from ghostlab_formats.conversations import dataset
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.sandbox_backends import SandboxBackend

if TYPE_CHECKING:
    from ghostlab_client.events import Event
else:
    Event = Any  # Commands that reach no lab need not import gRPC.

LONGEST_TIMEOUT = 86_400
MOST_IN_FLIGHT = 1000
USUAL_CONCURRENCY = 4
MOST_GENERATED = dataset.MOST_GENERATED
MOST_REPEATS = 100
DIRECTORIES = ("claude-directory", "chatgpt")

AnyPath = str | Path
Names = list[str] | None
Seconds = Annotated[float, Field(gt=0, le=LONGEST_TIMEOUT)]
Repeat = Annotated[int, Field(ge=1, le=MOST_REPEATS)]
Concurrency = Annotated[int, Field(ge=1, le=MOST_IN_FLIGHT)]
HowMany = Annotated[int, Field(ge=1, le=MOST_GENERATED)]
RunProfile = Literal["smoke", "nightly", "release"]

Options = Mapping[str, Any]
"""Any of the groups below."""


def as_path(path: AnyPath | None) -> Path | None:
    return Path(path) if path else None


def approvals_in(options: Options) -> Approvals:
    return Approvals(
        mutations=bool(options.get("approve_mutations")),
        destructive=bool(options.get("approve_destructive")),
        tools=options.get("allow_tool") or [],
    )


class LabOptions(TypedDict, total=False):
    gateway: str | None
    token: str | None
    ca_file: AnyPath | None
    on_event: Callable[[Event], object] | None


class SandboxOptions(LabOptions, total=False):
    sandbox: SandboxBackend | None


class HistoryOptions(TypedDict, total=False):
    db: AnyPath | None


class ApprovalOptions(TypedDict, total=False):
    approve_mutations: bool
    approve_destructive: bool
    allow_tool: Names


class OAuthOptions(TypedDict, total=False):
    oauth_client_id: str | None
    oauth_issuer: str | None
    oauth_scope: Names


class ModelTimeOptions(SandboxOptions, total=False):
    model_timeout: Seconds | None


class BudgetOptions(ModelTimeOptions, total=False):
    max_cost: float | None
    max_tokens: int | None


class ModelChoiceOptions(ModelTimeOptions, total=False):
    llm_backend: models.ModelBackend | None
    model: str | None
    codex_bin: str | None


class ModelOptions(ModelChoiceOptions, BudgetOptions): ...


class RecordedModelOptions(ModelOptions, HistoryOptions): ...


class AgentOptions(ApprovalOptions, OAuthOptions, BudgetOptions, total=False):
    startup_timeout: Seconds | None


class ServerOptions(SandboxOptions, OAuthOptions, total=False):
    input: dict[str, str] | Names
    timeout: Seconds | None
    startup_timeout: Seconds | None


class CallOptions(ServerOptions, ApprovalOptions): ...


class JobOptions(CallOptions, total=False):
    skip_setup: bool


class VerdictOptions(LabOptions, total=False):
    waive: Names
    junit: AnyPath | None
    sarif: AnyPath | None
    summary: AnyPath | None


class UpstreamOptions(TypedDict, total=False):
    upstream_openapi: AnyPath | None
    upstream_stubs: AnyPath | None
    upstream_recording: AnyPath | None
    record: AnyPath | None


class CheckOptions(JobOptions, UpstreamOptions, VerdictOptions, HistoryOptions, total=False):
    profile: RunProfile | None
    suite: Names
    case: Names
    repeat: Repeat | None
    seed: int


class PlanRunOptions(CheckOptions, ModelOptions): ...


class SubjectOptions(JobOptions, ModelOptions, total=False):
    target: AnyPath | None
    server: str | None
    skill: AnyPath | None
    agent: AnyPath | None
    output_dir: AnyPath | None


class ConversationOptions(SubjectOptions, HistoryOptions, total=False):
    job: AnyPath | None
    aut_runner: AnyPath | None
    user_runner: AnyPath | None
    user_model: str | None
    task: AnyPath | None
    provider: Names
