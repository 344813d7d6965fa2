"""Generated from protos/ghostlab_wire/v1/reporting.proto, which explains each field. Do not edit."""

from typing import Literal

from pydantic import Field

import ghostlab_wire.v1.reporting_pb2
from ghostlab_wire.messages import Message, Request, Response
from ghostlab_formats.agents.models import ModelChoice
from ghostlab_formats.agents.models import Usage
from ghostlab_formats.blob import Blob
from ghostlab_formats.checks.findings import BaselineEntry
from ghostlab_formats.conversations.conversation import Conversation
from ghostlab_formats.document import JsonObject
from ghostlab_formats.jobs.plan import Plan
from ghostlab_formats.judging.critique import Critique
from ghostlab_formats.judging.verdict import CaseVerdict
from ghostlab_formats.reports.comparison import Comparison
from ghostlab_formats.reports.history import RunPoint
from ghostlab_formats.reports.outcome import CaseRef
from ghostlab_formats.reports.outcome import Outcome
from ghostlab_formats.reports.readiness import Gates
from ghostlab_formats.reports.readiness import Readiness
from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.reports.results import Results
from ghostlab_formats.reports.results import RunHeader
from ghostlab_formats.reports.scorecard import DatasetSummary
from ghostlab_formats.reports.scorecard import Scorecard
from ghostlab_formats.scoring.attempts import Attempt
from ghostlab_formats.scoring.attempts import BenchmarkScorecard
from ghostlab_formats.targets.contract import Contract


ExportFormat = Literal['junit', 'sarif', 'summary']


BudgetKind = Literal['tokens', 'wall_time_ms']


class RecordConversationResponse(Response):
    result: CaseResult


class RecordConversationRequest(Request[RecordConversationResponse]):
    operation = 'reporting.record_conversation'
    response_type = RecordConversationResponse
    ref: CaseRef
    title: str = ''
    conversation: Conversation
    verdict: CaseVerdict | None = None
    critique: Critique | None = None
    outcome: Outcome | None = None
    run_dir: str = ''
    usage: dict[str, Usage] = Field(default_factory=dict)
    sandbox: JsonObject | None = None
    scripted: bool = False


class ReviewBasis(Message):
    contract: Contract | None = None
    schemas: str = ''
    plan: Plan | None = None
    gates: Gates = Field(default_factory=Gates)
    baseline: list[BaselineEntry] = Field(default_factory=list)
    waived_tools: list[str] = Field(default_factory=list)
    outdated_by: list[str] = Field(default_factory=list)
    spec_path: str = ''


class ReportRunResponse(Response):
    readiness: Readiness
    exports: dict[ExportFormat, str] = Field(default_factory=dict)
    results: Results
    strict_failure: str | None = None


class ReportRunRequest(Request[ReportRunResponse]):
    operation = 'reporting.report_run'
    response_type = ReportRunResponse
    header: RunHeader
    rows: list[CaseResult] = Field(default_factory=list)
    stored_rows: Blob | None = None
    basis: ReviewBasis = Field(default_factory=ReviewBasis)
    partial: bool = False
    exports: list[ExportFormat] = Field(default_factory=list)
    earlier_runs: list[RunPoint] = Field(default_factory=list)
    stored_basis: Blob | None = None


class ReviewRunResponse(Response):
    readiness: Readiness
    exports: dict[ExportFormat, str] = Field(default_factory=dict)


class ReviewRunRequest(Request[ReviewRunResponse]):
    operation = 'reporting.review_run'
    response_type = ReviewRunResponse
    id: str = ''
    results: Results | None = None
    basis: ReviewBasis = Field(default_factory=ReviewBasis)
    exports: list[ExportFormat] = Field(default_factory=list)


class SummarizeDatasetResponse(Response):
    summary: DatasetSummary


class SummarizeDatasetRequest(Request[SummarizeDatasetResponse]):
    operation = 'reporting.summarize_dataset'
    response_type = SummarizeDatasetResponse
    dataset: str = ''
    rows: list[CaseResult] = Field(default_factory=list)
    stored_rows: Blob | None = None
    seed: int | None = None
    target: str = ''
    folder: str = ''
    is_subset: bool = False


class RenderDashboardResponse(Response):
    page: Blob


class RenderDashboardRequest(Request[RenderDashboardResponse]):
    operation = 'reporting.render_dashboard'
    response_type = RenderDashboardResponse
    record: Blob


class BuildScorecardResponse(Response):
    scorecard: Scorecard


class BuildScorecardRequest(Request[BuildScorecardResponse]):
    operation = 'reporting.build_scorecard'
    response_type = BuildScorecardResponse
    record: Blob
    version: str = ''
    target: str = ''


class ScoreBudget(Message):
    kind: BudgetKind
    limit: int = 0


class ScoreAttemptsResponse(Response):
    scorecard: BenchmarkScorecard


class ScoreAttemptsRequest(Request[ScoreAttemptsResponse]):
    operation = 'reporting.score_attempts'
    response_type = ScoreAttemptsResponse
    attempts: list[Attempt] = Field(default_factory=list)
    budgets: list[ScoreBudget] = Field(default_factory=list)


class CompareRunsResponse(Response):
    comparison: Comparison
    markdown: str = ''


class CompareRunsRequest(Request[CompareRunsResponse]):
    operation = 'reporting.compare_runs'
    response_type = CompareRunsResponse
    base_name: str = ''
    base: list[CaseResult] = Field(default_factory=list)
    candidate_name: str = ''
    candidate: list[CaseResult] = Field(default_factory=list)


class AggregateJobResponse(Response):
    coverage: JsonObject
    reporting: JsonObject
    what_differs: JsonObject
    problems: list[str] = Field(default_factory=list)
    failures: list[str] = Field(default_factory=list)
    usage: Usage = Field(default_factory=Usage)


class AggregateJobRequest(Request[AggregateJobResponse]):
    operation = 'reporting.aggregate_job'
    response_type = AggregateJobResponse
    job: Blob
    model: ModelChoice | None = None


class AnalyzeUnitResponse(Response):
    unit: JsonObject
    usage: Usage = Field(default_factory=Usage)


class AnalyzeUnitRequest(Request[AnalyzeUnitResponse]):
    operation = 'reporting.analyze_unit'
    response_type = AnalyzeUnitResponse
    unit: JsonObject
    model: ModelChoice
