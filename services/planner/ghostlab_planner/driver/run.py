"""Drives one run of a plan, from its assignments to its report."""

from functools import partial

from ghostlab_formats.blob import Blob
from ghostlab_models.spending import start_from
from ghostlab_planner.driver import batches, conversations, skips
from ghostlab_planner.driver.assignments import NO_HOST, Assignment, assign
from ghostlab_runtime.stored_rows import RowStore
from ghostlab_runtime.work import Work
from ghostlab_wire.codec import encode
from ghostlab_wire.v1.planner import RunPlanRequest
from ghostlab_wire.v1.reporting import ReportRunRequest, ReportRunResponse, ReviewBasis


async def drive(work: Work, request: RunPlanRequest) -> ReportRunResponse:
    assignments = assign(request, work.settings.max_cases)
    in_batches = partial(batches.run, batches.size_for(request.basis.contract))
    # In this order, so that no conversation changes a shared server while the protocol cases watch it.
    executors = {"protocol": in_batches, "ui": in_batches, "conversational": conversations.run, NO_HOST: skips.run}
    stored_basis = await _put_away_basis(work, request)
    await start_from(work, (row.usage for row in (*request.kept, *request.superseded)))
    with RowStore(work) as rows:
        rows.add(*request.kept)
        due = [assignment for assignment in assignments if assignment.ref not in rows]
        await work.progress("planned", str(len(due)))
        for name, execute in executors.items():
            if own := [assignment for assignment in due if _executor_of(assignment) == name]:
                await execute(work, request, own, rows)
        stored_rows = await rows.store(assignment.ref for assignment in assignments)
    report = ReportRunRequest(
        header=request.header.model_copy(update={"run_id": work.run_id}),
        stored_rows=stored_rows,
        stored_basis=stored_basis,
        exports=request.exports,
        earlier_runs=request.earlier_runs,
    )
    return await work.call(report, key="report")


async def _put_away_basis(work: Work, request: RunPlanRequest) -> Blob:
    """The plan and the contract are most of a request, and from here on only reporting reads them."""
    basis, request.basis = request.basis, ReviewBasis()
    return await work.put_blob(encode(basis, work.secret_markers))


def _executor_of(assignment: Assignment) -> str:
    return NO_HOST if assignment.ref.host == NO_HOST else assignment.kind
