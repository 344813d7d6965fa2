"""A conversation's row follows the verdict in its folder, which `evaluate` may have written after the run."""

from pathlib import Path

from ghostlab._internal.records.conversations import stored_verdict
from ghostlab_formats.reports.outcome import UNGRADED, Owner
from ghostlab_formats.reports.results import CaseResult


def regraded(rows: list[CaseResult], folder: Path) -> list[CaseResult]:
    return [_regraded(row, folder) if _rests_on_its_verdict(row) else row for row in rows]


def _rests_on_its_verdict(row: CaseResult) -> bool:
    """No verdict makes up for a conversation that broke off, or for a fault of the server."""
    if row.kind != "conversational" or any(finding.severity == "error" for finding in row.findings):
        return False
    if row.conversation is None:
        return row.status in ("pass", "fail")
    return row.conversation.ran_its_course and row.status not in ("error", "skip")


def _regraded(row: CaseResult, folder: Path) -> CaseResult:
    recorded = row.conversation.verdict if row.conversation else None
    stored = stored_verdict(folder / row.artifacts["run_dir"]) if "run_dir" in row.artifacts else None
    if stored and stored.judge_model and row.conversation:
        talk = row.conversation.model_copy(update={"judge_model": stored.judge_model})
        row = row.model_copy(update={"conversation": talk})
    if stored and stored.verdict not in ("unscored", recorded):
        row = row.model_copy(deep=True)
        if row.conversation:
            row.conversation.verdict, row.conversation.gates = stored.verdict, stored.gates
            row.conversation.judge_error = stored.judge_error or ""
        return row if row.status == stored.verdict else _with_status(row, stored.verdict, stored.reason, stored.owner)
    # Ghostlab, and release 0.1.0 of this program, wrote `pass` for both of these.
    if row.status == "pass" and recorded == "partial":
        return _with_status(row, "partial", row.detail.removeprefix("partial: "))
    is_graded = recorded == "pass" or (row.conversation is None and "verdict" in row.artifacts)
    return _with_status(row, "ungraded", UNGRADED) if row.status == "pass" and not is_graded else row


def _with_status(row: CaseResult, status: str, detail: str, owner: Owner | None = None) -> CaseResult:
    owner = (owner or "undetermined") if status in ("partial", "fail") else None
    return row.model_copy(update={"status": status, "owner": owner, "detail": detail})
