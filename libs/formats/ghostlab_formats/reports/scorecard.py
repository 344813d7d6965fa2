"""A dataset run's summary (its results.json), and scorecard.json, which rolls up that run's folders."""

from pydantic import Field

from ghostlab_formats.agents.models import Usage
from ghostlab_formats.checks.findings import is_empty
from ghostlab_formats.conversations.conversation import Conversation
from ghostlab_formats.document import Document, is_none
from ghostlab_formats.judging.critique import Critique
from ghostlab_formats.judging.verdict import CaseVerdict
from ghostlab_formats.reports.outcome import Status
from ghostlab_formats.reports.results import (
    CaseFilters,
    CaseResult,
    ConversationSummary,
    Results,
    RunCoverage,
    Variance,
)
from ghostlab_formats.reports.statistics import Interval


class DatasetRow(Document):
    case: str
    persona: str | None = ""
    scenario: str = ""
    intent: str = ""
    status: str
    """How the conversation ended, such as `completed`."""
    turns: int = 0
    run_dir: str = ""
    verdict: str | None = Field(default=None, exclude_if=is_none)
    gates: list[str] | None = Field(default=None, exclude_if=is_none)
    attempt: int = 1
    result: CaseResult | None = Field(default=None, exclude_if=is_none)

    def to_result(self) -> CaseResult:
        """Ghostlab's own rows have no `result`, so one is worked out from the status and the verdict."""
        if self.result:
            return self.result
        by_verdict: dict[str | None, Status] = {"pass": "pass", "partial": "partial"}
        is_ungraded = not self.verdict and self.status == "completed"
        lab_failed = self.status in ("backend_unavailable", "user_emulator_failed")
        return CaseResult(
            case=self.case,
            kind="conversational",
            status="harness_error"
            if lab_failed
            else "ungraded"
            if is_ungraded
            else by_verdict.get(self.verdict, "fail"),
            owner="harness" if lab_failed else None,
            attempt=self.attempt,
            detail=", ".join([self.status, *(self.gates or [])]),
            artifacts={"run_dir": self.run_dir} if self.run_dir else {},
            conversation=ConversationSummary(status=self.status, turns=self.turns, verdict=self.verdict),
        )


class DatasetSummary(Document):
    dataset: str
    seed: int | None = None
    version: str = ""
    target: str = ""
    created: str = ""
    is_subset: bool = Field(default=False, exclude_if=is_empty)
    """The dataset has cases that the run left out."""
    totals: dict[str, int] = Field(default_factory=dict)
    pass_rate: float | None = None
    pass_rate_interval: Interval | None = None
    coverage: RunCoverage = Field(default_factory=RunCoverage)
    usage: dict[str, Usage] = Field(default_factory=dict, exclude_if=is_empty)
    variance: Variance | None = Field(default=None, exclude_if=is_none)
    results: list[DatasetRow]

    def to_results(self) -> Results:
        figures = ("totals", "pass_rate", "pass_rate_interval", "coverage", "usage", "variance")
        return Results(
            id=self.dataset,
            generated_at=self.created,
            filters=CaseFilters(cases=sorted({row.case for row in self.results}) if self.is_subset else []),
            executed=self.coverage.executed,
            results=[row.to_result() for row in self.results],
            **{name: getattr(self, name) for name in figures},
        )


class RunContents(Document):
    """What a conversation's run folder holds."""

    conversation: Conversation
    verdict: CaseVerdict | None = None
    critique: Critique | None = None


class ScorecardTotals(Document):
    cases: int
    by_status: dict[str, int]
    by_verdict: dict[str, int]


class CallEfficiency(Document):
    total_calls: int
    redundant_calls: int
    avg_calls_per_case: float | None


class ToolReliability(Document):
    tool: str
    calls: int
    failures: int
    failure_rate: float
    failure_rate_interval: Interval | None = None
    p50_ms: float | None = None
    p95_ms: float | None = None


class Scorecard(Document):
    dataset: str
    version: str
    target: str
    missing_runs: int
    totals: ScorecardTotals
    pass_rate: float | None
    pass_rate_interval: Interval | None
    coverage: RunCoverage
    avg_coverage: float | None
    avg_tool_ergonomics: float | None
    hallucinated_tools: dict[str, int]
    golden_mismatches: int
    efficiency: CallEfficiency
    per_tool: list[ToolReliability]
    weak_tools: dict[str, int]
    recommendations: dict[str, int]
    variance: Variance | None = Field(default=None, exclude_if=is_none)
    usage: dict[str, Usage] = Field(default_factory=dict, exclude_if=is_empty)
