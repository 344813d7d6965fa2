"""Generated from protos/ghostlab_wire/v1/planner.proto, which explains each field. Do not edit."""

from typing import Literal

from pydantic import Field

import ghostlab_wire.v1.planner_pb2
from ghostlab_wire.messages import Message, Request, Response
from ghostlab_formats.agents.agent import Agent
from ghostlab_formats.agents.agent import AgentTest
from ghostlab_formats.agents.models import Budget
from ghostlab_formats.agents.models import ModelChoice
from ghostlab_formats.agents.models import Usage
from ghostlab_formats.blob import Blob
from ghostlab_formats.checks.findings import BaselineEntry
from ghostlab_formats.conversations.conversation import Conversation
from ghostlab_formats.conversations.dataset import Dataset
from ghostlab_formats.conversations.persona import Persona
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.document import JsonObject
from ghostlab_formats.jobs.plan import Plan
from ghostlab_formats.jobs.profile import AgentProfile
from ghostlab_formats.jobs.profile import Profile
from ghostlab_formats.jobs.prompts import Prompts
from ghostlab_formats.jobs.setup import Fixture
from ghostlab_formats.judging.audit import Audit
from ghostlab_formats.judging.calibration import Calibration
from ghostlab_formats.reports.history import RunPoint
from ghostlab_formats.reports.readiness import Gates
from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.reports.results import RunHeader
from ghostlab_formats.scoring.attempts import Attempt
from ghostlab_formats.scoring.attempts import BenchmarkScorecard
from ghostlab_formats.scoring.benchmark import BenchmarkAttempt
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.security.sandbox import SandboxRecord
from ghostlab_formats.targets.contract import Contract
from ghostlab_formats.targets.host_limits import HostLimits
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.targets.samples import Samples
from ghostlab_wire.v1.common import Depth
from ghostlab_wire.v1.conversation import Participants
from ghostlab_wire.v1.conversation import RunArtifactRequest
from ghostlab_wire.v1.discovery import Access
from ghostlab_wire.v1.discovery import CheckSkillsRequest
from ghostlab_wire.v1.discovery import ResetTargetRequest
from ghostlab_wire.v1.reporting import ExportFormat
from ghostlab_wire.v1.reporting import ReportRunResponse
from ghostlab_wire.v1.reporting import ReviewBasis
from ghostlab_wire.v1.reporting import ScoreBudget
from ghostlab_wire.v1.reporting import SummarizeDatasetResponse
from ghostlab_wire.v1.scorer import Scoring


Grade = Literal['pass', 'partial', 'fail']


class DatasetShape(Message):
    personas: int = Field(default=2, ge=1, le=50)
    scenarios_per_persona: int = Field(default=2, ge=1, le=50)
    seed: int = 0


class GenerationOrder(Message):
    folder: str = ''
    model: ModelChoice
    shape: DatasetShape
    prompts: Prompts = Field(default_factory=Prompts)


class Judging(Message):
    model: ModelChoice | None = None
    critique: bool = False
    tools: list[JsonObject] | None = None
    only_assertions: bool = False


class CheckConversations(Message):
    generation: GenerationOrder
    participants: Participants
    judging: Judging
    concurrency: int = Field(default=1, ge=1)


class CheckRequest(Request[ReportRunResponse]):
    operation = 'planner.check'
    response_type = ReportRunResponse
    header: RunHeader
    access: Access
    depth: Depth = 'default'
    seed: int = 0
    exports: list[ExportFormat] = Field(default_factory=list)
    earlier_runs: list[RunPoint] = Field(default_factory=list)
    gates: Gates | None = None
    baseline: list[BaselineEntry] = Field(default_factory=list)
    waived_tools: list[str] = Field(default_factory=list)
    host_limits: dict[str, HostLimits] = Field(default_factory=dict)
    curated: Plan | None = None
    spec_path: str = ''
    conversations: CheckConversations | None = None


class ReviewSkillsRequest(Request[ReportRunResponse]):
    operation = 'planner.review_skills'
    response_type = ReportRunResponse
    header: RunHeader
    check: CheckSkillsRequest
    exports: list[ExportFormat] = Field(default_factory=list)
    earlier_runs: list[RunPoint] = Field(default_factory=list)
    baseline: list[BaselineEntry] = Field(default_factory=list)


class RunPlanRequest(Request[ReportRunResponse]):
    operation = 'planner.run_plan'
    response_type = ReportRunResponse
    header: RunHeader
    access: Access
    depth: Depth = 'default'
    seed: int = 0
    exports: list[ExportFormat] = Field(default_factory=list)
    earlier_runs: list[RunPoint] = Field(default_factory=list)
    basis: ReviewBasis
    direct_hosts: list[str] = Field(default_factory=list)
    participants_by_host: dict[str, Participants] = Field(default_factory=dict)
    judging: Judging = Field(default_factory=Judging)
    budget: Budget = Field(default_factory=Budget)
    concurrency: int = Field(default=1, ge=1)
    kept: list[CaseResult] = Field(default_factory=list)
    discover_first: bool = False
    superseded: list[CaseResult] = Field(default_factory=list)


class Episode(Message):
    id: str = ''
    scenario: Scenario
    persona: Persona | None = None
    suite: str = ''
    run_id: str = ''
    host: str = ''
    only_assertions: bool = False


class RunEpisodesRequest(Request[SummarizeDatasetResponse]):
    operation = 'planner.run_episodes'
    response_type = SummarizeDatasetResponse
    name: str = ''
    participants: Participants
    judging: Judging = Field(default_factory=Judging)
    episodes: list[Episode] = Field(default_factory=list)
    concurrency: int = Field(default=1, ge=1)
    budget: Budget = Field(default_factory=Budget)
    attempts: int = Field(default=1, ge=1)
    reset: ResetTargetRequest | None = None
    kept: list[CaseResult] = Field(default_factory=list)
    seed: int | None = None
    target: str = ''
    summary_folder: str = ''
    is_subset: bool = False
    participants_by_host: dict[str, Participants] = Field(default_factory=dict)
    superseded: list[CaseResult] = Field(default_factory=list)


class DueAttempt(Message):
    attempt: BenchmarkAttempt
    folder: str = ''
    candidate: Blob | None = None
    trace: Blob | None = None


class AgentOnTask(Message):
    run: RunArtifactRequest
    scoring: Scoring
    due: list[DueAttempt] = Field(default_factory=list)


class RunBenchmarkResponse(Response):
    scorecard: BenchmarkScorecard
    unfinished: int = 0


class RunBenchmarkRequest(Request[RunBenchmarkResponse]):
    operation = 'planner.run_benchmark'
    response_type = RunBenchmarkResponse
    pairings: list[AgentOnTask] = Field(default_factory=list)
    kept: list[Attempt] = Field(default_factory=list)
    concurrency: int = Field(ge=1)
    budget: Budget = Field(default_factory=Budget)
    score_budgets: list[ScoreBudget] = Field(default_factory=list)


class Generated(Message):
    folder: str = ''
    dataset: Dataset
    probes: dict[str, Scenario] = Field(default_factory=dict)


class BuildPlanResponse(Response):
    plan: Plan
    generated_dataset: str | None = None
    generation_error: str | None = None
    usage: Usage = Field(default_factory=Usage)


class BuildPlanRequest(Request[BuildPlanResponse]):
    operation = 'planner.build_plan'
    response_type = BuildPlanResponse
    id: str = ''
    target_type: str = 'mcp'
    inventory: Inventory = Field(default_factory=Inventory)
    contract: Contract | None = None
    contract_path: str = ''
    samples: Samples = Field(default_factory=Samples)
    fixtures: list[Fixture] = Field(default_factory=list)
    hosts: list[str] = Field(default_factory=list)
    direct_hosts: list[str] = ['direct-mcp']
    agent: Agent | None = None
    tests: list[AgentTest] = Field(default_factory=list)
    previous: Plan | None = None
    plan_file: str = 'test-plan.yaml'
    cached: Generated | None = None
    generation: GenerationOrder | None = None
    kept_dataset: str | None = None
    notes: list[str] = Field(default_factory=list)


class WriteProfileResponse(Response):
    notes: list[str] = Field(default_factory=list)
    usage: Usage = Field(default_factory=Usage)
    profile: Profile
    agent_profile: AgentProfile | None = None


class WriteProfileRequest(Request[WriteProfileResponse]):
    operation = 'planner.write_profile'
    response_type = WriteProfileResponse
    model: ModelChoice
    prompts: Prompts = Field(default_factory=Prompts)
    inventory: Inventory
    agent: Agent | None = None


class WritePersonasResponse(Response):
    notes: list[str] = Field(default_factory=list)
    usage: Usage = Field(default_factory=Usage)
    personas: list[Persona] = Field(default_factory=list)


class WritePersonasRequest(Request[WritePersonasResponse]):
    operation = 'planner.write_personas'
    response_type = WritePersonasResponse
    model: ModelChoice
    prompts: Prompts = Field(default_factory=Prompts)
    profile: Profile
    count: int = Field(ge=1, le=50)


class WriteScenariosResponse(Response):
    notes: list[str] = Field(default_factory=list)
    usage: Usage = Field(default_factory=Usage)
    scenarios: list[Scenario] = Field(default_factory=list)


class WriteScenariosRequest(Request[WriteScenariosResponse]):
    operation = 'planner.write_scenarios'
    response_type = WriteScenariosResponse
    model: ModelChoice
    prompts: Prompts = Field(default_factory=Prompts)
    profile: Profile
    count: int = Field(ge=1, le=50)
    persona: Persona | None = None
    unlike: list[Scenario] = Field(default_factory=list)
    briefs: list[str] = Field(default_factory=list)


class WriteDatasetResponse(Response):
    notes: list[str] = Field(default_factory=list)
    usage: Usage = Field(default_factory=Usage)
    dataset: Dataset


class WriteDatasetRequest(Request[WriteDatasetResponse]):
    operation = 'planner.write_dataset'
    response_type = WriteDatasetResponse
    model: ModelChoice
    prompts: Prompts = Field(default_factory=Prompts)
    profile: Profile
    name: str = ''
    shape: DatasetShape


class AuditEpisodesResponse(Response):
    audit: Audit


class AuditEpisodesRequest(Request[AuditEpisodesResponse]):
    operation = 'planner.audit_episodes'
    response_type = AuditEpisodesResponse
    name: str = ''
    participants: Participants
    judging: Judging = Field(default_factory=Judging)
    episodes: list[Episode] = Field(default_factory=list)
    concurrency: int = Field(default=1, ge=1)
    budget: Budget = Field(default_factory=Budget)
    known: Audit


class Decoy(Message):
    name: str = ''
    description: str = ''
    candidate: Blob
    tampers: bool = False


class AuditScorerResponse(Response):
    audit: Audit


class AuditScorerRequest(Request[AuditScorerResponse]):
    operation = 'planner.audit_scorer'
    response_type = AuditScorerResponse
    scoring: Scoring
    decoys: list[Decoy] = Field(default_factory=list)
    concurrency: int = Field(ge=1)
    notes: list[str] = Field(default_factory=list)


class OriginalConversation(Message):
    name: str = ''
    conversation: Conversation
    label: Grade | None = None
    passed_before: bool | None = None


class CalibrateJudgeResponse(Response):
    calibration: Calibration


class CalibrateJudgeRequest(Request[CalibrateJudgeResponse]):
    operation = 'planner.calibrate_judge'
    response_type = CalibrateJudgeResponse
    originals: list[OriginalConversation] = Field(default_factory=list)
    model: ModelChoice
    prompt: str = ''
    repeat: int = Field(default=2, ge=1, le=100)
    concurrency: int = Field(default=4, ge=1)


class TrySandboxResponse(Response):
    record: SandboxRecord


class TrySandboxRequest(Request[TrySandboxResponse]):
    operation = 'planner.try_sandbox'
    response_type = TrySandboxResponse
    sandbox: SandboxConfig


class TryModelResponse(Response):
    flaws: dict[str, str] = Field(default_factory=dict)


class TryModelRequest(Request[TryModelResponse]):
    operation = 'planner.try_model'
    response_type = TryModelResponse
    model: ModelChoice
