"""Cases that no host can run. Each is a skip that says why, and never silence."""

from ghostlab_formats.jobs.plan import Case
from ghostlab_formats.reports.results import SkipReason
from ghostlab_planner.driver.assignments import Assignment, announce
from ghostlab_runtime.stored_rows import RowStore
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.planner import RunPlanRequest


async def run(work: Work, request: RunPlanRequest, assignments: list[Assignment], rows: RowStore) -> None:
    for assignment in assignments:
        reason, detail = _why_not(assignment.case, request)
        rows.add(await announce(work, assignment.row("skip", skip_reason=reason, detail=detail)))


def _why_not(case: Case, request: RunPlanRequest) -> tuple[SkipReason, str]:
    if case.is_seed:
        return "no_model", "it has no scenario yet; `ghostlab plan --generate` writes scenarios with a model"
    if case.kind == "conversational" and not case.execution.scenario:
        return "unavailable", "its `execution` in the plan has no `scenario`"
    if request.header.filters.hosts:
        return "not_applicable", "none of the hosts that --hosts names can run it"
    if case.execution.host:
        return "unavailable", f"the spec has no host '{case.execution.host}' that can run it; run `ghostlab plan` again"
    if case.kind == "conversational":
        return "no_model", "there is no agent to talk to; add a runner to the spec's `hosts`"
    return "not_applicable", "it needs an MCP server"
