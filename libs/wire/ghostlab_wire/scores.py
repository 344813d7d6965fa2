"""What a scorer's response means, for the scorer, the planner and the client alike."""

from ghostlab_formats.reports.outcome import Outcome
from ghostlab_formats.scoring.score_report import (
    REPORT_FILE,
    SCORER_RUN_FILE,
    UNKNOWN_HASH,
    ScoreFailure,
    ScoreReport,
    ScorerRun,
    ScoreStatus,
)
from ghostlab_wire.v1.scorer import ScoreCandidateResponse


def without_a_number(run: ScorerRun, status: ScoreStatus, detail: str) -> ScoreCandidateResponse:
    run.status, run.error = status, ScoreFailure(status=status, detail=detail)
    report = ScoreReport(
        task_id=run.task_id,
        attempt_id=run.attempt_id,
        status=status,
        # A report may be published, and a scorer's last words may quote its fixtures.
        warnings=[f"There is no score. {SCORER_RUN_FILE} says why."],
        scorer_package_sha256=run.hashes.get("scorer_package_sha256", UNKNOWN_HASH),
    )
    return ScoreCandidateResponse(report=report, run=run)


def records_of(scored: ScoreCandidateResponse) -> dict[str, str]:
    return {SCORER_RUN_FILE: scored.run.to_json(), REPORT_FILE: scored.report.to_json()}


def outcome_of(scored: ScoreCandidateResponse) -> Outcome:
    report = scored.report
    if scored.run.error:
        detail = f"{report.status}: {scored.run.error.detail}"
        if report.status == "invalid_candidate_artifact":
            return Outcome(status="error", owner="agent", detail=detail)
        owner = "judge" if report.status == "judge_unavailable" else "harness"
        return Outcome.model_validate({"status": "harness_error", "owner": owner, "detail": detail})
    if not report.valid:
        return Outcome(status="harness_error", owner="harness", detail=summary_of(report))
    if report.passed:
        return Outcome(status="pass", detail=summary_of(report))
    return Outcome(status="fail", owner="agent", detail=summary_of(report))


def summary_of(report: ScoreReport) -> str:
    """Of a report that has a number."""
    words = f"scored {report.score_total:g} against a threshold of {report.pass_threshold:g}"
    if report.hard_gate_failures:
        words += f"; failed the hard gate {', '.join(report.hard_gate_failures)}"
    return words + ("" if report.valid else f"; not valid, since {report.unscored_weight:.0%} went unscored")
