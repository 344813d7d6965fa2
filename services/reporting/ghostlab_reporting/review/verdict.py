"""Is the target ready, and why."""

from ghostlab_formats.document import now_iso
from ghostlab_formats.reports.readiness import Evidence, GateResult, Readiness, ReadinessVerdict
from ghostlab_formats.text.wording import count, some
from ghostlab_reporting.review import causes, scope
from ghostlab_reporting.review.evidence import RunEvidence
from ghostlab_reporting.review.feedback import mcp_feedback
from ghostlab_reporting.review.gates import evaluate_gates
from ghostlab_reporting.review.staleness import outdated
from ghostlab_reporting.review.tools import tool_coverage
from ghostlab_reporting.tally import pass_rate, pass_rate_interval, ungraded_note


def review(target_id: str, evidence: RunEvidence) -> Readiness:
    gates, tools, contract = evaluate_gates(evidence), tool_coverage(evidence), evidence.basis.contract
    blind_spots = [*scope.blind_spots(evidence, tools), *scope.missing_contract(evidence), *outdated(evidence)]
    blind_spots += scope.never_worked(tools.idle if tools else [])
    verdict, reasons = _verdict(evidence, gates, blind_spots)
    notes = [*(contract.notes if contract else []), *scope.scope_notes(evidence, tools)]
    standing = [finding for finding in evidence.findings if finding.accepted is None]
    conversations = [row.conversation for row in evidence.rows if row.conversation]
    return Readiness(
        id=target_id,
        generated_at=now_iso(),
        verdict=verdict,
        reasons=reasons,
        tools=tools,
        gates=gates,
        failures=causes.failure_clusters(evidence.counted),
        repairs=causes.repairs(standing),
        coverage_notes=[*blind_spots, *scope.plan_gaps(evidence), *_flaky(evidence)],
        scope_notes=[note for note in notes if note not in reasons],
        mcp_feedback=mcp_feedback([each.critique for each in conversations if each.critique]),
        evidence=_summary(evidence),
        findings=standing,
        accepted=[finding for finding in evidence.findings if finding.accepted is not None],
        host_support={tool.name: tool.hosts for tool in contract.tools if tool.hosts} if contract else {},
        checklists=contract.checklists if contract else [],
        upstream_hosts=scope.upstream_hosts(evidence),
        definition_tokens=contract.estimated_tokens if contract else 0,
    )


def _verdict(
    evidence: RunEvidence, gates: list[GateResult], blind_spots: list[str]
) -> tuple[ReadinessVerdict, list[str]]:
    """What is known against the target decides first: a mishap of the lab cannot excuse it."""
    faults = _faults(evidence)
    if failed := [f"The gate {gate.gate} failed. {gate.detail}" for gate in gates if gate.status == "fail"]:
        return "not-ready", failed + faults + blind_spots
    if faults:
        return "needs-work", faults + blind_spots
    if blind_spots:
        return "inconclusive", blind_spots
    if gaps := scope.plan_gaps(evidence):
        return "needs-work", [f"The plan has {count(len(gaps), 'gap')}. {gaps[0]}"]
    passed = f"{count(len({row.case for row in evidence.counted}), 'case')} passed and none failed"
    return "ready", [
        passed + (", the baseline aside." if any(row.failed for row in evidence.rows) else "."),
        *ungraded_note(evidence.rows),
    ]


def _faults(evidence: RunEvidence) -> list[str]:
    faults = []
    for status, words in (("fail", "failed"), ("error", "errored"), ("partial", "got the verdict `partial`")):
        if cases := {row.case: None for row in evidence.counted if row.status == status}:
            faults.append(f"{count(len(cases), 'case')} {words}: {some(cases, most=3)}.")
    if errors := [finding.kind for finding in evidence.findings if finding.blocks]:
        faults.append(f"{count(len(errors), 'finding')} of severity error: {some(errors, most=3)}.")
    return faults


def _flaky(evidence: RunEvidence) -> list[str]:
    variance = evidence.results.variance if evidence.results else None
    return [f"Flaky: {some(variance.flaky_cases, most=20)}."] if variance and variance.flaky_cases else []


def _summary(evidence: RunEvidence) -> Evidence:
    return Evidence(
        contract=evidence.basis.contract is not None,
        plan=evidence.basis.plan is not None,
        results=evidence.results is not None,
        pass_rate=pass_rate(evidence.rows),
        pass_rate_interval=pass_rate_interval(evidence.rows),
        executed=sum(row.executed for row in evidence.rows),
        harness_errors=sum(row.status == "harness_error" for row in evidence.rows),
        contract_findings=len(evidence.contract_findings),
    )
