"""Drives one run of a plan, from its assignments to its report."""

from collections.abc import Awaitable, Callable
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

Executor = Callable[[Work, RunPlanRequest, list[Assignment], RowStore], Awaitable[None]]


async def drive(work: Work, request: RunPlanRequest) -> ReportRunResponse:
    stored_basis = await work.put_blob(encode(request.basis, work.secret_markers))
    report = ReportRunRequest(
        stored_rows=await _run_cases(work, request),
        stored_basis=stored_basis,
        header=request.header.model_copy(update={"run_id": work.run_id}),
        exports=request.exports,
        earlier_runs=request.earlier_runs,
    )
    return await work.call(report, key="report")


async def _run_cases(work: Work, request: RunPlanRequest) -> Blob:
    """Returns the stored rows."""
    assignments = assign(request, work.settings.max_cases)
    in_batches = partial(batches.run, batches.size_for(request.basis.contract))
    request.basis = ReviewBasis()  # It is most of the request, and from here on only reporting reads it.
    # In this order, so that no conversation changes a shared server while the protocol cases watch it.
    executors: dict[str, Executor] = {
        "protocol": in_batches,
        "ui": in_batches,
        "conversational": conversations.run,
        NO_HOST: skips.run,
    }
    await start_from(work, (row.usage for row in (*request.kept, *request.superseded)))
    with RowStore(work) as rows:
        rows.add(*request.kept)
        due = [assignment for assignment in assignments if assignment.ref not in rows]
        await work.progress("planned", str(len(due)))
        for name, execute in executors.items():
            if own := [assignment for assignment in due if _executor_of(assignment) == name]:
                await execute(work, request, own, rows)
        return await rows.store(assignment.ref for assignment in assignments)


def _executor_of(assignment: Assignment) -> str:
    return NO_HOST if assignment.ref.host == NO_HOST else assignment.kind
