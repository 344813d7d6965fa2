"""Which host executes which case, and how often."""

from typing import Any, NamedTuple

from ghostlab_formats.blob import Files
from ghostlab_formats.document import json_bytes, json_data
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.plan import Case, CaseKind
from ghostlab_formats.jobs.selection import selected_cases
from ghostlab_formats.reports.outcome import CaseRef, Status
from ghostlab_formats.reports.results import CaseResult
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.planner import RunPlanRequest

NO_HOST = "-"


class Assignment(NamedTuple):
    ref: CaseRef
    kind: CaseKind
    case_json: bytes
    """As documents, the cases that wait would take ten times the memory."""

    @property
    def case(self) -> Case:
        return Case.model_validate(json_data(self.case_json))

    def row(self, status: Status, **fields: Any) -> CaseResult:
        return CaseResult.of(self.ref, status, kind=self.kind, title=self.case.title, **fields)


def assign(request: RunPlanRequest, most: int) -> list[Assignment]:
    """Attempt by attempt, in the plan's order. A case that no host can run is assigned to NO_HOST."""
    cases = selected_cases(request.basis.plan, request.header.filters) if request.basis.plan else []
    pairs = [(case, host) for case in cases for host in _capable_hosts(case, request) or [NO_HOST]]
    if (count := len(pairs) * request.header.attempts) > most:
        raise UsageError(f"The run would have {count:,} results, and the limit is {most:,}. Narrow it with --suite.")
    return [
        Assignment(CaseRef(case=case.id, suite=case.suite, host=host, attempt=attempt), case.kind, json_bytes(case))
        for attempt in range(1, request.header.attempts + 1)
        for case, host in pairs
    ]


async def announce(work: Work, row: CaseResult, files: Files | None = None) -> CaseResult:
    await work.case_finished(row.ref, row.outcome, document=row, files=files)
    return row


def _capable_hosts(case: Case, request: RunPlanRequest) -> list[str]:
    if case.kind != "conversational":
        hosts = request.direct_hosts
    else:
        hosts = list(request.participants_by_host) if case.execution.scenario else []
    return [host for host in hosts if case.execution.host in ("", host)]
