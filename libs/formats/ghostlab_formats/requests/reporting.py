"""Requests to the reporting service."""

from typing import Literal

from pydantic import Field

from ghostlab_formats.agents.models import Usage
from ghostlab_formats.checks.findings import BaselineEntry
from ghostlab_formats.conversations.conversation import Conversation
from ghostlab_formats.document import Document, JsonObject
from ghostlab_formats.jobs.plan import Plan
from ghostlab_formats.judging.critique import Critique
from ghostlab_formats.judging.verdict import Verdict
from ghostlab_formats.reports.comparison import Comparison
from ghostlab_formats.reports.history import RunPoint
from ghostlab_formats.reports.outcome import CaseRef, Outcome
from ghostlab_formats.reports.readiness import Gates, Readiness
from ghostlab_formats.reports.results import CaseResult, Results, RunHeader
from ghostlab_formats.reports.scorecard import DatasetSummary, Scorecard
from ghostlab_formats.request import Blob, Conclusion, Reply, ReplyT, Request
from ghostlab_formats.scoring.attempts import Attempt, BenchmarkScorecard, BudgetKind
from ghostlab_formats.targets.contract import Contract

Export = Literal["junit", "sarif", "summary"]


class ConversationRecorded(Reply):
    result: CaseResult


class RecordConversation(Request[ConversationRecorded]):
    """Turns a conversation and its verdict into the case's row. Call it inside the case's trace."""

    service = "reporting"

    ref: CaseRef
    title: str = ""
    conversation: Conversation
    verdict: Verdict | None = None
    critique: Critique | None = None
    outcome: Outcome | None = None
    """By default the conversation's breakdown, else the verdict's outcome, else whether it completed."""
    run_dir: str = ""
    """The conversation's folder, relative to the folder of the results."""
    usage: dict[str, Usage] = Field(default_factory=dict)
    """By role, beyond what the conversation, the verdict and the critique record."""
    sandbox: JsonObject | None = None
    scripted: bool = False
    """No model played the agent."""


class ReviewBasis(Document):
    """All that a verdict rests on beside the results."""

    contract: Contract | None = None
    schemas: str = ""
    """The contract's `schemas_fingerprint`, taken before any secret is scrubbed from it."""
    plan: Plan | None = None
    gates: Gates = Field(default_factory=Gates)
    baseline: list[BaselineEntry] = Field(default_factory=list)
    waived_tools: list[str] = Field(default_factory=list)
    outdated_by: list[str] = Field(default_factory=list)
    """What the client knows to have happened since the run, in sentences."""
    spec_path: str = ""
    """The file that SARIF results point to, relative to the user's repository."""


class RunReviewed(Reply):
    readiness: Readiness
    exports: dict[Export, str] = Field(default_factory=dict)

    def conclusion(self) -> Conclusion:
        return Conclusion(self.readiness.verdict, passed=self.readiness.verdict == "ready")


class RunReported(RunReviewed):
    results: Results
    strict_failure: str | None = None
    """Why `test --strict` exits 1."""


class RowsRequest(Request[ReplyT]):
    service = "reporting"

    rows: list[CaseResult] = Field(default_factory=list)
    stored_rows: Blob | None = None
    """More rows, one on each line."""


class ReportRun(RowsRequest[RunReported]):
    """Writes results, variance and readiness (each .json and .md) and dashboard.html."""

    header: RunHeader
    basis: ReviewBasis = Field(default_factory=ReviewBasis)
    partial: bool = False
    exports: list[Export] = Field(default_factory=list)
    earlier_runs: list[RunPoint] = Field(default_factory=list)
    """For the dashboard's trend."""


class ReviewRun(Request[RunReviewed]):
    """Writes readiness.json and readiness.md."""

    service = "reporting"

    id: str
    results: Results | None = None
    basis: ReviewBasis = Field(default_factory=ReviewBasis)
    exports: list[Export] = Field(default_factory=list)


class DatasetSummarized(Reply):
    summary: DatasetSummary

    def conclusion(self) -> Conclusion:
        totals = self.summary.totals
        passed = 0 < totals["pass"] == sum(totals.values())
        if 0 < totals.get("ungraded", 0) == sum(totals.values()) - totals["pass"]:
            return Conclusion("ungraded", passed=False)
        return Conclusion("passed" if passed else "failed", passed)


class SummarizeDataset(RowsRequest[DatasetSummarized]):
    """Writes results.json, summary.md and dashboard.html, and variance.json after repeats.

    Each row's `artifacts["run_dir"]` is relative to the summary's folder, such as `../<run>`.
    """

    dataset: str
    seed: int | None = None
    target: str = ""
    folder: str = ""
    """The summary's folder on the client, so that each row's own `run_dir` can be opened as it stands."""


class DashboardRendered(Reply):
    page: Blob


class RenderDashboard(Request[DashboardRendered]):
    service = "reporting"

    record: Blob
    """A `RunRecord` as JSON. With its spans and images it can be larger than a request may be."""


class ScorecardBuilt(Reply):
    scorecard: Scorecard


class BuildScorecard(Request[ScorecardBuilt]):
    """Writes scorecard.json and scorecard.md."""

    service = "reporting"

    record: Blob
    """A `RunRecord` as JSON."""
    version: str = ""
    target: str = ""


class AttemptsScored(Reply):
    scorecard: BenchmarkScorecard


class ScoreAttempts(Request[AttemptsScored]):
    """Writes benchmark-scorecard.json and benchmark-scorecard.md."""

    service = "reporting"

    attempts: list[Attempt]
    """Each with its report inline."""
    budgets: list[tuple[BudgetKind, int]] = Field(default_factory=list)


class RunsCompared(Reply):
    comparison: Comparison
    markdown: str

    def conclusion(self) -> Conclusion:
        return Conclusion("passed" if self.comparison.passed else "regressed", self.comparison.passed)


class CompareRuns(Request[RunsCompared]):
    service = "reporting"

    base_name: str
    base: list[CaseResult]
    candidate_name: str
    candidate: list[CaseResult]
