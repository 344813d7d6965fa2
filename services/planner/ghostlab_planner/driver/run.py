"""Drives one run of a plan, from its assignments to its report."""

from ghostlab_models.spending import start_from
from ghostlab_planner.driver import batches, conversations, skips
from ghostlab_planner.driver.assignments import NO_HOST, Assignment, assign
from ghostlab_runtime.stored_rows import RowStore
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.planner import RunPlanRequest
from ghostlab_wire.v1.reporting import ReportRunRequest, ReportRunResponse

# In this order, so that no conversation changes a shared server while the protocol cases watch it.
_EXECUTORS = {"protocol": batches.run, "ui": batches.run, "conversational": conversations.run, NO_HOST: skips.run}


async def drive(work: Work, request: RunPlanRequest) -> ReportRunResponse:
    assignments = assign(request, work.settings.max_cases)
    await start_from(work, (row.usage for row in (*request.kept, *request.superseded)))
    rows = RowStore(work)
    rows.add(*request.kept)
    due = [assignment for assignment in assignments if assignment.ref not in rows]
    await work.progress("planned", str(len(due)))
    for name, execute in _EXECUTORS.items():
        if own := [assignment for assignment in due if _executor_of(assignment) == name]:
            await execute(work, request, own, rows)
    report = ReportRunRequest(
        header=request.header.model_copy(update={"run_id": work.run_id}),
        stored_rows=await rows.store(assignment.ref for assignment in assignments),
        basis=request.basis,
        exports=request.exports,
        earlier_runs=request.earlier_runs,
    )
    return await work.call(report, key="report")


def _executor_of(assignment: Assignment) -> str:
    return NO_HOST if assignment.ref.host == NO_HOST else assignment.case.kind
