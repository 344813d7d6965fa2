"""What operations return. A target that fails is a result, and `require_pass` turns it into an error."""

from dataclasses import dataclass, field
from pathlib import Path

from ghostlab.jobs.job import Job
from ghostlab.options import RunProfile
from ghostlab_formats.agents.models import Usage
from ghostlab_formats.checks.findings import Finding, most_urgent_first
from ghostlab_formats.document import Document, JsonObject
from ghostlab_formats.errors import GhostlabError, HarnessError
from ghostlab_formats.jobs.plan import Plan
from ghostlab_formats.reports.comparison import Comparison
from ghostlab_formats.reports.readiness import Readiness, ReadinessVerdict
from ghostlab_formats.reports.results import CaseResult, Results
from ghostlab_formats.reports.scorecard import DatasetSummary
from ghostlab_formats.scoring.score_report import ScoreReport, ScorerRun
from ghostlab_formats.targets.contract import Contract
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.targets.samples import Samples
from ghostlab_formats.text.wording import count


@dataclass(frozen=True, kw_only=True)
class Discovery:
    run_dir: Path
    job: Job = field(repr=False)
    inventory: Inventory = field(repr=False)
    contract: Contract = field(repr=False)
    samples: Samples | None = field(repr=False)

    @property
    def findings(self) -> list[Finding]:
        """The worst first, without those that the baseline accepts."""
        return most_urgent_first(finding for finding in self.contract.findings if finding.accepted is None)

    def require_pass(self) -> None:
        errors = sum(finding.blocks for finding in self.findings)
        if errors and self.job.spec.review.gates.no_tool_schema_errors:
            raise GhostlabError(f"The gate no_tool_schema_errors failed: {count(errors, 'finding')} of severity error.")


@dataclass(frozen=True, kw_only=True)
class PlanReport:
    path: Path
    job: Job = field(repr=False)
    plan: Plan = field(repr=False)
    usage: Usage = field(repr=False, default_factory=Usage)

    @property
    def cases_by_suite(self) -> dict[str, int]:
        return {suite: counts["cases"] for suite, counts in self.plan.suites.items() if counts["cases"]}

    def require_scenarios(self) -> None:
        if not self.plan.has_semantic_cases:
            raise GhostlabError(
                "The plan has no semantic or security scenario to run. Have a model write some (--model openai:NAME or "
                "anthropic:NAME, or --llm-backend with an agent CLI), or write your own under `agent.tests` in the "
                "spec."
            )


@dataclass(frozen=True, kw_only=True, repr=False)
class Report:
    run_dir: Path
    job: Job
    readiness: Readiness
    dashboard: Path | None

    @property
    def verdict(self) -> ReadinessVerdict:
        return self.readiness.verdict

    @property
    def findings(self) -> list[Finding]:
        """The worst first, without those that the baseline accepts."""
        return self.readiness.findings

    def require_ready(self) -> None:
        if self.verdict != "ready":
            raise GhostlabError("\n  ".join([f"Verdict: {self.readiness.verdict_line}", *self.readiness.reasons]))

    def __repr__(self) -> str:
        return f"<{self.readiness.verdict_line}, {count(len(self.findings), 'finding')}: {self.run_dir}>"


@dataclass(frozen=True, kw_only=True, repr=False)
class RunReport(Report):
    results: Results
    strict_failure: str | None
    """Why `ghostlab test --strict` exits 1."""
    profile: RunProfile | None

    def require_pass(self, *, strict: bool | None = True, semantic: bool = False) -> None:
        """As `test` with `--strict` and `--require-semantic`. With None, only the profile `release` is strict.

        A run in which no case could run never passes.
        """
        if strict is None:
            strict = self.profile == "release"
        rows = self.results.results
        lost = [row for row in rows if row.status == "harness_error"]
        if lost and not any(row.took_place for row in rows):
            raise HarnessError(f"No case could be run: {lost[0].detail}")
        if semantic:
            self.require_conversation()
        if strict and self.strict_failure:
            raise GhostlabError(self.strict_failure)

    def require_conversation(self) -> None:
        suites = ("semantic", "security")
        rows = [row for row in self.results.results if row.kind == "conversational" and row.suite in suites]
        if not any(row.took_place and row.status != "error" and "run_dir" in row.artifacts for row in rows):
            why = f"'{rows[0].case}' was not: {rows[0].detail}" if rows else "The run has no such case."
            raise GhostlabError(f"No semantic or security conversation was held. {why}")


@dataclass(frozen=True, kw_only=True)
class DatasetReport:
    run_dir: Path
    summary: DatasetSummary = field(repr=False)
    results: Results = field(repr=False)
    has_task: bool = field(repr=False)
    """Whether its conversations are trials that `aggregate` sums up."""

    def require_pass(self, *, strict: bool = True) -> None:
        """Without `strict`, a verdict is only a result. A conversation that broke off is always an error.

        So is a run in which every conversation lacked an approval.
        """
        rows = self.results.results
        if broken := [row for row in rows if _broke_off(row)]:
            first = broken[0]
            raise GhostlabError(
                f"{count(len(broken), 'conversation')} did not run to the end. {first.case}: {first.detail}"
            )
        all_withheld = all(row.skip_reason == "needs_approval" for row in rows)
        if (strict or all_withheld) and (short := [row for row in rows if row.status != "pass"]):
            first = short[0]
            raise GhostlabError(
                f"{count(len(short), 'conversation')} did not pass. {first.case}: {first.labelled_detail}"
            )


def _broke_off(row: CaseResult) -> bool:
    has_ended = row.conversation and row.conversation.ran_its_course
    return not has_ended or row.status == "harness_error"


@dataclass(frozen=True, kw_only=True)
class Score:
    detail: str
    """The score in words, or why there is none."""
    report: ScoreReport = field(repr=False)
    run: ScorerRun = field(repr=False)

    @property
    def total(self) -> float | None:
        return self.report.score_total

    @property
    def passed(self) -> bool:
        return bool(self.report.valid and self.report.passed)


@dataclass(frozen=True, kw_only=True)
class ComparisonReport:
    passed: bool
    comparison: Comparison = field(repr=False)
    markdown: str = field(repr=False)


class Aggregation(Document):
    """The headlines of aggregation.json."""

    coverage: JsonObject
    reporting: JsonObject
    what_differs: JsonObject
    problems: list[str]
    failures: list[str]
    """Why the model's analyses failed."""
    usage: Usage

    @property
    def failure(self) -> str:
        """Blank unless the model failed at some."""
        if not self.failures:
            return ""
        return f"The model failed at {len(self.failures):,} of the analyses. {self.failures[0]}"
