"""Why `test --strict` exits 1. It lets through only the failures that a `min_pass_rate` allows for."""

from collections.abc import Iterator

from ghostlab_formats.checks.finding_kinds.behaviour import SERVER_CRASHED, SERVER_UNSTABLE
from ghostlab_formats.reports.readiness import Readiness
from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.text.wording import count, some
from ghostlab_reporting.review import scope
from ghostlab_reporting.review.evidence import RunEvidence
from ghostlab_reporting.review.staleness import outdated
from ghostlab_reporting.tally import ungraded_note

_NOT_PLANNED = ("not_called", "rejected")
_CRASHES = (SERVER_CRASHED.name, SERVER_UNSTABLE.name)


def strict_failure(evidence: RunEvidence, readiness: Readiness) -> str | None:
    return next(_objections(evidence, readiness), None)


def _objections(evidence: RunEvidence, readiness: Readiness) -> Iterator[str]:
    for gate in readiness.gates:
        # That one is about the contract, and `discover --strict` checks it.
        if gate.status == "fail" and gate.gate != "no_tool_schema_errors":
            yield f"The gate {gate.gate} failed. {gate.detail}"
    failed = [row for row in evidence.counted if row.failed]
    has_no_gate = evidence.basis.gates.min_pass_rate is None
    never_allowed = {
        "The server crashed or stopped answering in {}": list(filter(_lost_the_server, failed)),
        "In the regression suite, {} did not pass": [row for row in failed if row.suite == "regression"],
        "With no `min_pass_rate` to allow for it, {} did not pass": failed if has_no_gate else [],
    }
    for sentence, rows in never_allowed.items():
        if cases := {row.case: None for row in rows}:
            yield f"{sentence.format(count(len(cases), 'case'))}: {some(cases, most=3)}."
    yield from scope.blind_spots(evidence, readiness.tools)
    yield from outdated(evidence)
    # A tool that the plan has no case for is a gap in the plan, which is for `review` to judge.
    yield from scope.never_worked([each for each in readiness.idle_tools if each.reason not in _NOT_PLANNED])
    yield from ungraded_note(evidence.rows)


def _lost_the_server(row: CaseResult) -> bool:
    return row.status == "error" or any(finding.blocks and finding.kind in _CRASHES for finding in row.findings)
