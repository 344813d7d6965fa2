"""A spec (`ghostlab.yaml`, `job.yaml`): what is evaluated, how, and what counts as ready."""

import warnings
from collections import Counter
from typing import Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from ghostlab_formats.agents.agent import Agent
from ghostlab_formats.agents.endpoint import ModelEndpoint
from ghostlab_formats.agents.models import ModelBackend
from ghostlab_formats.agents.runner import Runner, RunnerKind
from ghostlab_formats.agents.runtime import AgentRuntime
from ghostlab_formats.checks.findings import BaselineEntry, is_empty
from ghostlab_formats.conversations.conversation import SubjectKind
from ghostlab_formats.document import Document, JsonObject, is_none
from ghostlab_formats.jobs.plan import Suite
from ghostlab_formats.jobs.prompts import Prompts
from ghostlab_formats.jobs.setup import Setup
from ghostlab_formats.parsing.validation import InputWarning
from ghostlab_formats.reports.readiness import Gates
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.targets.host_limits import HostLimits
from ghostlab_formats.targets.target import Connection, Target

SCHEMA_VERSION = 1
DIRECT = "direct-mcp"
MOST_ATTEMPTS = 100


def _is_placeholder(value: object) -> bool:
    """Ghostlab writes `{}` for a section with nothing in it, and the backend `custom` beside a hand-made runner."""
    return isinstance(value, dict) and (not value or value.get("backend") == "custom")


class SpecTarget(Target):
    id: str = Field(default="", exclude_if=is_empty, description="By default the spec's id.")
    kind: SubjectKind = "mcp"
    connection: Connection = Field(default_factory=Connection)


class Host(Document):
    """Who runs cases: `direct-mcp` the protocol and widget cases, a runner the conversations."""

    id: str = Field(min_length=1)
    kind: str = Field(description="`direct-mcp`, or a kind of runner.")
    config_ref: str = Field(default="", exclude_if=is_empty, description="A runner file, relative to the spec.")
    roles: list[str] = Field(default_factory=list, exclude_if=is_empty, description="Labels only.")

    @model_validator(mode="after")
    def _warn_of_an_unknown_kind(self) -> Self:
        if self.kind not in (kinds := (DIRECT, *get_args(RunnerKind))):
            message = f"The host '{self.id}' runs nothing: its kind '{self.kind}' is none of {', '.join(kinds)}."
            warnings.warn(message, InputWarning, stacklevel=1)
        return self


class Generation(Document):
    personas: int = Field(default=2, ge=1)
    scenarios_per_persona: int = Field(default=2, ge=1)
    backend: ModelBackend | Literal[""] = ""
    model: str = ""
    endpoint: ModelEndpoint | None = Field(default=None, exclude_if=is_none)
    codex_bin: str = ""
    regenerate: bool = False

    @property
    def size(self) -> dict[str, int]:
        return {"personas": self.personas, "scenarios_per_persona": self.scenarios_per_persona}


class RunSettings(Document):
    """The `test` section: defaults for the flags of `ghostlab test`."""

    suites: list[Suite] = Field(default_factory=list)
    judge: bool = True
    apps_mode: bool = False
    repeat: int = Field(default=1, ge=1, le=MOST_ATTEMPTS)
    timeout: float = Field(default=30.0, gt=0, allow_inf_nan=False)
    concurrency: int | None = Field(default=None, ge=1)
    user_runner: str | Runner | None = None
    user_runtime: AgentRuntime | None = None
    user_model: str = ""
    judge_model: str = ""
    judge_endpoint: ModelEndpoint | None = Field(default=None, exclude_if=is_none)
    task: str = Field(default="", exclude_if=is_empty, description="A folder with a self-report, verifier or signals.")
    approved_only: bool = False
    approve_mutations: bool = Field(default=False, exclude_if=is_empty)
    approve_destructive: bool = Field(default=False, exclude_if=is_empty)
    allow_tools: list[str] = Field(default_factory=list, exclude_if=is_empty, description="Names or globs.")

    @property
    def approvals(self) -> Approvals:
        return Approvals(mutations=self.approve_mutations, destructive=self.approve_destructive, tools=self.allow_tools)

    @field_validator("user_runner", "user_runtime", mode="before")
    @classmethod
    def _a_placeholder_is_absent(cls, value: object) -> object:
        return None if _is_placeholder(value) else value


class Review(Document):
    gates: Gates = Field(default_factory=Gates)
    baseline: list[BaselineEntry] = Field(default_factory=list)
    waived_tools: list[str] = Field(
        default_factory=list, description="Names or globs of the tools that need not work for a `ready` verdict."
    )


class PlanSummary(Document):
    """The `test_plan` section, which `ghostlab plan` writes."""

    plan_file: str = ""
    generated_at: str = ""
    cases: int = 0
    suites: dict[str, int] = Field(default_factory=dict)
    generated_dataset: str = Field(default="", exclude_if=is_empty)
    generated_for: dict[str, int] = Field(
        default_factory=dict, exclude_if=is_empty, description="The numbers under `generation` at that time."
    )


class Spec(Document):
    schema_version: int = SCHEMA_VERSION
    id: str = Field(min_length=1)
    name: str = ""
    source_target: str = ""
    workspace: str = Field(default=".ghostlab", description="Where results go, relative to the spec.")
    target: SpecTarget | None = None
    agent: Agent | None = None
    sandbox: SandboxConfig = Field(default_factory=SandboxConfig)
    setup: Setup = Field(default_factory=Setup)
    hosts: list[Host] = Field(default_factory=list)
    host_limits: dict[str, HostLimits] = Field(default_factory=dict, exclude_if=is_empty)
    generation: Generation = Field(default_factory=Generation)
    test: RunSettings = Field(default_factory=RunSettings)
    prompts: Prompts = Field(default_factory=Prompts)
    review: Review = Field(default_factory=Review)
    capabilities: JsonObject = Field(default_factory=dict, description="Written by `ghostlab discover`.")
    test_plan: PlanSummary = Field(default_factory=PlanSummary)

    @property
    def asks_for_other_scenarios(self) -> bool:
        """The numbers under `generation` were edited after the scenarios were written."""
        return self.test_plan.generated_for not in ({}, self.generation.size)

    @field_validator("target", "agent", mode="before")
    @classmethod
    def _a_placeholder_is_absent(cls, value: object) -> object:
        if isinstance(value, dict) and _is_placeholder(value.get("runtime")):
            return value | {"runtime": None}
        return None if _is_placeholder(value) else value

    @field_validator("schema_version")
    @classmethod
    def _is_not_from_the_future(cls, version: int) -> int:
        if version > SCHEMA_VERSION:
            raise ValueError(f"this program reads version {SCHEMA_VERSION} only. Upgrade it to read version {version}")
        return version

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.target is None and self.agent is None:
            raise ValueError("it has neither `target` nor `agent`. `ghostlab init --target FILE` writes a whole spec")
        for host, count in Counter(host.id for host in self.hosts).most_common(1):
            if count > 1:
                raise ValueError(f"{count} `hosts` have the id '{host}'. Give each its own")
        return self
