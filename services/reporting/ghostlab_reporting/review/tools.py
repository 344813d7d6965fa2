"""Which tools did their work, and why the others did not."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ghostlab_formats.jobs.spec import DIRECT
from ghostlab_formats.reports.outcome import NO_HOST
from ghostlab_formats.reports.readiness import IdleTool, ToolCoverage
from ghostlab_formats.reports.results import CaseCall, CaseResult
from ghostlab_formats.security.approvals import is_named
from ghostlab_formats.text.wording import gist
from ghostlab_reporting.review.evidence import RunEvidence

_FIXTURE_ADVICE = "Give it real arguments under `setup.fixtures`."


def tool_coverage(evidence: RunEvidence) -> ToolCoverage | None:
    """None where there is nothing to count: no results, or a target with no tools."""
    offered = evidence.tools
    if evidence.results is None or not offered:
        return None
    rows_of = _rows_that_try(evidence)
    refusing = {tool for tool, rows in rows_of.items() if _serves_no_ordinary_call(rows)}
    telling = [row for row in evidence.rows if not (evidence.tool_of(row) in refusing and _explores(row, evidence))]
    worked = {tool for row in telling for tool in _shown_to_work(row, evidence)}
    worked = worked.intersection(offered) - {tool for tool, rows in rows_of.items() if _fails_its_own_call(rows)}
    due = set(offered) if _covers_every_tool(evidence) else {*worked, *rows_of}
    if not worked:
        due |= _called_in_vain(evidence)
    idle = [tool for tool in offered if tool in due and tool not in worked]
    waivers = evidence.basis.waived_tools
    return ToolCoverage(
        worked=[tool for tool in offered if tool in worked],
        idle=[_explained(tool, rows_of.get(tool, []), evidence) for tool in idle if not is_named(tool, waivers)],
        waived=[tool for tool in idle if is_named(tool, waivers)],
        outside_filter=[tool for tool in offered if tool not in due],
    )


def _shown_to_work(row: CaseResult, evidence: RunEvidence) -> Iterator[str]:
    subject = evidence.tool_of(row)
    for call in _own_calls(row, evidence):
        if not call.failed and not (call.tool == subject and _is_fault(row)):
            yield call.tool
    # Ghostlab's own rows hold no calls.
    case = evidence.cases.get(row.case)
    if row.status == "pass" and not row.calls and case and case.execution.expect and case.execution.expect.no_error:
        yield subject


def _own_calls(row: CaseResult, evidence: RunEvidence) -> Iterator[CaseCall]:
    """Without those to an agent's other servers, and those whose answer the lab put in place of the server's."""
    server = evidence.basis.contract.target_id if evidence.basis.contract else ""
    return (call for call in row.calls if call.server in ("", server) and not call.is_injected)


def _is_fault(row: CaseResult) -> bool:
    return row.failed and row.accepted is None


def _fails_its_own_call(rows: Sequence[CaseResult]) -> bool:
    """A reply that another case took for a success does not outweigh the case that examined it."""
    executed = [row for row in _smoke_calls(rows) if row.executed]
    return bool(executed) and all(map(_is_fault, executed))


def _serves_no_ordinary_call(rows: Sequence[CaseResult]) -> bool:
    """Such a tool may still answer odd input, such as an empty query, before it gets to its work."""
    return {row.status for row in _smoke_calls(rows)} == {"skip"}


def _smoke_calls(rows: Sequence[CaseResult]) -> list[CaseResult]:
    return [row for row in rows if row.suite == "smoke" and row.kind == "protocol"]


def _explores(row: CaseResult, evidence: RunEvidence) -> bool:
    return (case := evidence.cases.get(row.case)) is not None and case.execution.type == "explore"


def _covers_every_tool(evidence: RunEvidence) -> bool:
    """The smoke suite calls each tool, so a filter that keeps all of it leaves none out."""
    filters, hosts = evidence.filters, evidence.results.hosts if evidence.results else []
    has_direct_host = not filters.hosts or any(host.get("kind") == DIRECT for host in hosts)
    return has_direct_host and not (filters.cases or filters.approved_only or evidence.leaves_out("smoke"))


def _rows_that_try(evidence: RunEvidence) -> dict[str, list[CaseResult]]:
    """By tool, the rows of the cases that are there to make it work."""
    rows_of = defaultdict(list)
    for row in evidence.rows:
        is_filtered_out = row.host == NO_HOST and evidence.filters.hosts
        if (tool := evidence.tool_of(row)) and not is_filtered_out and not _seeks_refusals(row, evidence):
            rows_of[tool].append(row)
    return dict(rows_of)


def _called_in_vain(evidence: RunEvidence) -> set[str]:
    rows = (row for row in evidence.rows if not _seeks_refusals(row, evidence))
    return {call.tool for row in rows for call in _own_calls(row, evidence)}


def _seeks_refusals(row: CaseResult, evidence: RunEvidence) -> bool:
    """Such a case passes with no call that succeeds. A sequence says for itself what each step owes."""
    if (case := evidence.cases.get(row.case)) is None:
        return False
    execution = case.execution
    expects_one = execution.expect is not None and execution.expect.graceful_error
    return expects_one or execution.input == "invalid" or execution.type in ("sequence", "conformance")


def _explained(tool: str, rows: Sequence[CaseResult], evidence: RunEvidence) -> IdleTool:
    telling = [row for row in rows if row.status != "pass"]
    if row := min(telling, key=lambda row: (not _is_fault(row), row.suite != "smoke", not row.advice), default=None):
        return _ended_by(tool, row)
    if failed := evidence.failed_calls.get(tool):
        return IdleTool(tool=tool, reason="needs_fixture", detail=gist(failed.result), advice=_FIXTURE_ADVICE)
    if rejected := evidence.rejected_cases.get(tool):
        return IdleTool(tool=tool, reason="rejected", advice=f"Run `ghostlab plan --approve {rejected}`.")
    return IdleTool(tool=tool, reason="not_called", advice="Run `ghostlab plan` and `ghostlab test`.")


def _ended_by(tool: str, row: CaseResult) -> IdleTool:
    detail = gist(row.detail.removesuffix(row.advice))
    if _is_fault(row):
        return IdleTool(tool=tool, reason="failed", detail=detail, advice=f"Fix what the case {row.case} found.")
    if row.failed:
        return IdleTool(tool=tool, reason="accepted_failure", detail=detail, advice="Fix what the baseline accepts.")
    if row.status == "harness_error":
        return IdleTool(tool=tool, reason="unavailable", detail=detail, advice="Run it again.")
    return IdleTool(tool=tool, reason=row.skip_reason or "not_called", detail=detail, advice=row.advice)
