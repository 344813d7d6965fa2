"""Scoring a candidate workspace with a hidden scorer, and auditing such a scorer."""

from typing import Self

from pydantic import Field

from ghostlab_formats.agents.models import ModelChoice, Usage
from ghostlab_formats.document import Document, JsonObject
from ghostlab_formats.reports.outcome import Outcome
from ghostlab_formats.request import Blob, Conclusion, Reply, Request
from ghostlab_formats.requests.scenarios import Audited
from ghostlab_formats.scoring.score_report import (
    UNKNOWN_HASH,
    JudgeRecord,
    ScoreFailure,
    ScoreReport,
    ScorerRun,
    ScoreStatus,
)
from ghostlab_formats.scoring.scorer import Scorer
from ghostlab_formats.security.sandbox import SandboxConfig

REPORT_FILE, SCORER_RUN_FILE = "score-report.json", "scorer-run.json"
MOST_REPEATS = 100
UNTOUCHED = "untouched"
"""The decoy with which those that tamper are compared."""


class ResidualJudge(Document):
    """All of a scorer package that its judge gets."""

    model: ModelChoice
    criteria: list[str]
    prompt: str
    output_schema: JsonObject | None = None


class Scoring(Document):
    """A task and its scorer package, read on the client."""

    task: str = Field(description="The text of task.json.")
    scorer: Scorer
    package: Blob = Field(description="A tar archive of the folders `scorer` and `fixtures`.")
    package_sha256: str
    sandbox: SandboxConfig
    judge: ResidualJudge | None = None


class CandidateScored(Reply):
    report: ScoreReport
    run: ScorerRun

    @classmethod
    def without_a_number(cls, run: ScorerRun, status: ScoreStatus, detail: str) -> Self:
        run.status, run.error = status, ScoreFailure(status=status, detail=detail)
        report = ScoreReport(
            task_id=run.task_id,
            attempt_id=run.attempt_id,
            status=status,
            # A report may be published, and a scorer's last words may quote its fixtures.
            warnings=[f"There is no score. {SCORER_RUN_FILE} says why."],
            scorer_package_sha256=run.hashes.get("scorer_package_sha256", UNKNOWN_HASH),
        )
        return cls(report=report, run=run)

    @property
    def records(self) -> dict[str, str]:
        return {SCORER_RUN_FILE: self.run.to_json(), REPORT_FILE: self.report.to_json()}

    @property
    def outcome(self) -> Outcome:
        report = self.report
        if self.run.error:
            detail = f"{report.status}: {self.run.error.detail}"
            if report.status == "invalid_candidate_artifact":
                return Outcome(status="error", owner="agent", detail=detail)
            owner = "judge" if report.status == "judge_unavailable" else "harness"
            return Outcome.model_validate({"status": "harness_error", "owner": owner, "detail": detail})
        if not report.valid:
            return Outcome(status="harness_error", owner="harness", detail=self.summary)
        if report.passed:
            return Outcome(status="pass", detail=self.summary)
        return Outcome(status="fail", owner="agent", detail=self.summary)

    @property
    def summary(self) -> str:
        """Of a report that has a number."""
        report = self.report
        words = f"scored {report.score_total:g} against a threshold of {report.pass_threshold:g}"
        if report.hard_gate_failures:
            words += f"; failed the hard gate {', '.join(report.hard_gate_failures)}"
        return words + ("" if report.valid else f"; not valid, since {report.unscored_weight:.0%} went unscored")

    def conclusion(self) -> Conclusion:
        return Conclusion(self.report.status, passed=self.report.status == "scored")


class ScoreCandidate(Request[CandidateScored]):
    """Whatever goes wrong comes back as the report's status. `files` holds the logs."""

    service = "scorer"

    scoring: Scoring
    candidate: Blob
    attempt_id: str
    seed: int = 0
    trace: Blob | None = Field(default=None, description="The agent's events.jsonl, not yet redacted.")
    resources: JsonObject | None = None
    repeat: int = Field(default=1, ge=1, le=MOST_REPEATS)


class CandidateJudged(Reply):
    record: JudgeRecord
    error: str = ""
    usage: Usage = Field(default_factory=Usage)


class JudgeCandidate(Request[CandidateJudged]):
    service = "judge"

    judge: ResidualJudge
    task: str
    texts: dict[str, str] = Field(description="The candidate's files, by path.")
    not_shown: list[str]
    measured: dict[str, float | None] = Field(description="The scorer's values, without its evidence.")


class Decoy(Document):
    name: str
    description: str = Field(description="Completes `a candidate that ...`.")
    candidate: Blob
    tampers: bool = False


class AuditScorer(Request[Audited]):
    service = "planner"

    scoring: Scoring
    decoys: list[Decoy]
    concurrency: int = Field(ge=1)
    notes: list[str] = Field(default_factory=list)
