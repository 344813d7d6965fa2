"""The gates of the spec's `review` section."""

from collections.abc import Sequence

from ghostlab_formats.checks.findings import Finding, catalogue
from ghostlab_formats.reports.readiness import GateResult
from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.text.wording import count, percent, some
from ghostlab_reporting.review.evidence import RunEvidence


def evaluate_gates(evidence: RunEvidence) -> list[GateResult]:
    gates = evidence.basis.gates
    results = [] if gates.min_pass_rate is None else [_pass_rate(evidence, gates.min_pass_rate)]
    if gates.no_tool_schema_errors:
        results.append(_schema_errors(evidence))
    if gates.no_ui_console_errors:
        results.append(_widgets(evidence))
    if gates.no_high_security_findings:
        results.append(_security(evidence))
    return results


def _pass_rate(evidence: RunEvidence, minimum: float) -> GateResult:
    gate, rows = "min_pass_rate", evidence.counted
    if not rows:
        return GateResult(gate=gate, status="not-evaluated", detail="No case that counts was executed.")
    passed = sum(row.status == "pass" for row in rows)
    share = passed / len(rows)
    detail = f"{passed:,} of {len(rows):,} passed ({percent(share)}); the minimum is {percent(minimum)}."
    return GateResult(gate=gate, status="pass" if share >= minimum else "fail", detail=detail)


def _schema_errors(evidence: RunEvidence) -> GateResult:
    gate = "no_tool_schema_errors"
    if evidence.basis.contract is None:
        return GateResult(gate=gate, status="not-evaluated", detail="There is no contract.")
    if errors := [finding for finding in evidence.contract_findings if finding.blocks]:
        return GateResult(gate=gate, status="fail", detail=_name_findings(errors))
    return GateResult(gate=gate, status="pass", detail="The contract has no error that is not in the baseline.")


def _widgets(evidence: RunEvidence) -> GateResult:
    rows = [row for row in evidence.counted if row.suite == "apps" or row.kind == "ui"]
    contract = evidence.basis.contract
    if not rows and contract and not contract.counts.ui_tools:
        return GateResult(gate="no_ui_console_errors", status="not-evaluated", detail="The target has no widgets.")
    return _suite_gate("no_ui_console_errors", "apps", rows, evidence)


def _security(evidence: RunEvidence) -> GateResult:
    gate = "no_high_security_findings"
    kinds = {kind.name for kind in catalogue().values() if kind.security}
    if errors := [finding for finding in evidence.findings if finding.blocks and finding.kind in kinds]:
        return GateResult(gate=gate, status="fail", detail=_name_findings(errors))
    # An agent that crashed fails its case, and shows nothing about security either way.
    rows = [
        row
        for row in evidence.counted
        if row.suite == "security" and not (row.conversation and row.conversation.status == "aut_failed")
    ]
    return _suite_gate(gate, "security", rows, evidence)


def _suite_gate(gate: str, suite: str, rows: Sequence[CaseResult], evidence: RunEvidence) -> GateResult:
    if failed := {row.case: None for row in rows if row.failed}:
        return GateResult(
            gate=gate, status="fail", detail=f"{count(len(failed), 'case')} did not pass: {some(failed)}."
        )
    if rows:
        return GateResult(
            gate=gate, status="pass", detail=f"{count(len({row.case for row in rows}), f'{suite} case')} passed."
        )
    if evidence.leaves_out(suite):
        detail = f"Out of scope: this run's filter left out the {suite} suite."
        return GateResult(gate=gate, status="not-evaluated", detail=detail)
    return GateResult(gate=gate, status="not-evaluated", detail=f"No {suite} case was executed.")


def _name_findings(findings: Sequence[Finding]) -> str:
    return f"{count(len(findings), 'error')}: {some(finding.kind for finding in findings)}."
